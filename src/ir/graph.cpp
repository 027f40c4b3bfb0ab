#include "ir/graph.hpp"

#include <unordered_map>
#include <vector>

#include "ir/fail.hpp"
#include "ir/recycler.hpp"

namespace lanefold::detail {
namespace {

bool drop_reference(const Node* node) {
  // A sole owner needs no atomic update, and most nodes have one.
  return node->references.load(std::memory_order_acquire) == 1 ||
         node->references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

template <class T>
T* new_node() {
  return ::new (Recycler<T>::allocate()) T;
}

template <class T>
void delete_node(const T* node) {
  node->~T();
  Recycler<T>::deallocate(const_cast<T*>(node));
}

void destroy(const Node* node) {
  if (node->prim == Prim::array || node->prim == Prim::iota) {
    delete_node(&as_array(*node));
  } else if (is_leaf(node->prim)) {
    delete_node(&as_scalar(*node));
  } else {
    delete_node(node);
  }
}

ArrayNode* new_array(Prim prim, DType type, const Layout& layout) {
  auto* node = new_node<ArrayNode>();
  node->prim = prim;
  node->type = type;
  node->shape = layout.shape;
  node->layout = {layout.shape, layout.strides};
  return node;
}

/// Whether the node's elements can be had in another order only from memory.
bool is_source(const Node& node) {
  return is_leaf(node.prim) || is_in_memory(node.prim) || is_fold_result(node.prim) ||
         node.args[0]->type == wide_type;
}

/// `x` over other sources: `change` of each. What has rank 0 is the same at every element, and
/// stays.
template <class Change>
Ref rebuild(const Ref& x, const Change& change) {
  std::unordered_map<const Node*, Ref> rebuilt;
  std::vector<const Node*> pending{x.get()};
  while (!pending.empty()) {
    const Node* node = pending.back();
    Ref result;
    if (node->shape.rank() == 0) {
      result = share(node);
    } else if (is_source(*node)) {
      result = change(share(node));
    } else {
      std::array<Ref, 3> args;
      for (std::size_t i = 0; i < node->arity; ++i) {
        args[i] = rebuilt[node->args[i]];
        if (!args[i]) pending.push_back(node->args[i]);
      }
      if (pending.back() != node) continue;
      result = make(node->prim, node->type, args[0], args[1], args[2]);
    }
    rebuilt[node] = result;
    while (!pending.empty() && rebuilt[pending.back()]) pending.pop_back();
  }
  return rebuilt[x.get()];
}

}  // namespace

void retain(const Node* node) noexcept { node->references.fetch_add(1, std::memory_order_relaxed); }

void release(const Node* node) noexcept {
  if (!drop_reference(node)) return;
  // Dead nodes wait in a list, linked through `place`, so that a long chain needs no deep stack.
  const auto link = [](const Node* dead, const Node* next) {
    const_cast<Node*>(dead)->place = reinterpret_cast<Place*>(const_cast<Node*>(next));
    return dead;
  };
  for (const Node* list = link(node, nullptr); list != nullptr;) {
    const Node* dead = std::exchange(list, reinterpret_cast<const Node*>(list->place));
    for (const Node* arg : dead->args) {
      if (arg != nullptr && drop_reference(arg)) list = link(arg, list);
    }
    destroy(dead);
  }
}

std::array<std::uint64_t, 2> scalar_bits(const Number& value, DType type) {
  std::array<std::uint64_t, 2> bits{};
  if (is_pair(type)) {
    value.real().store(part_of(type), &bits[0]);
    value.imag().store(part_of(type), &bits[1]);
  } else {
    value.store(type, bits.data());
  }
  return bits;
}

Ref make_weak(const Number& value) {
  auto* node = new_node<ScalarNode>();
  node->prim = Prim::constant;
  node->type = value.is_complex()   ? DType::complex128
               : value.is_bool()    ? DType::bool_
               : value.is_integer() ? DType::int64
                                    : DType::float64;
  node->weak = true;
  node->number = value;
  return Ref(node);
}

Ref make_scalar(Prim prim, DType type, std::array<std::uint64_t, 2> bits) {
  auto* node = new_node<ScalarNode>();
  node->prim = prim;
  node->type = type;
  node->bits = bits;
  return Ref(node);
}

Ref make_constant(const Number& value, DType type) {
  return make_scalar(Prim::constant, type, scalar_bits(value, type));
}

Ref make_literal(const Number& value, DType type) {
  return make_scalar(Prim::literal, type, scalar_bits(value, type));
}

Ref make_iota(const Shape& shape) {
  check_shape("iota", shape);
  return Ref(new_array(Prim::iota, DType::int64, Layout::row_major(shape)));
}

Ref make_array(Place* place, DType type, void* data, const Layout& layout, bool writable,
               Buffer* buffer, std::shared_ptr<const void> owner) {
  ArrayNode* node = new_array(Prim::array, type, layout);
  node->place = place;
  node->data = static_cast<std::byte*>(data);
  node->writable = writable;
  node->buffer = buffer;
  node->owner = std::move(owner);
  return Ref(node);
}

Ref make_view(const Ref& array, const Layout& layout, bool writable) {
  const ArrayNode& base = as_array(*array);
  ArrayNode* node = new_array(base.prim, base.type, layout);
  node->args[0] = Ref(array).detach();
  node->place = base.place;
  node->data = base.data + layout.offset * static_cast<std::int64_t>(itemsize(base.type));
  node->writable = writable;
  node->buffer = base.buffer;
  return Ref(node);
}

Ref make(Prim prim, DType type, const Ref& a, const Ref& b, const Ref& c) {
  Shape shape;
  for (const Node* arg : {a.get(), b.get(), c.get()}) {
    if (arg == nullptr) break;
    if (arg->shape.rank() == 0 || arg->shape == shape) continue;
    shape = shape.rank() == 0 ? arg->shape : *broadcast(shape, arg->shape);
  }
  return make_shaped(prim, type, shape, a, b, c);
}

Ref make_shaped(Prim prim, DType type, const Shape& shape, const Ref& a, const Ref& b, const Ref& c,
                ReductionAxes along) {
  auto* node = new_node<Node>();
  node->along = along;
  node->prim = prim;
  node->type = type;
  node->shape = shape;
  for (const Node* arg : {a.get(), b.get(), c.get()}) {
    if (arg == nullptr) break;
    retain(arg);
    node->args[node->arity++] = arg;
    if (arg->place != nullptr) node->place = arg->place;
    node->reads_reshaped |= arg->reads_reshaped && category(prim) != Category::sink;
  }
  return Ref(node);
}

Ref with_note(Ref fresh, Note note, Ref b, Ref c) {
  Node& node = const_cast<Node&>(*fresh);
  node.note = note;
  node.reads_reshaped |= note == Note::reshaped;
  if (b) node.args[1] = b.detach();
  if (c) node.args[2] = c.detach();
  return fresh;
}

Ref with_origin(Ref fresh, std::optional<Stat> origin) {
  const_cast<Node&>(*fresh).origin = origin;
  return fresh;
}

Ref expand(const Ref& x, const Shape& shape) {
  return x->shape == shape ? x : make(Prim::expand, x->type, x, make_iota(shape));
}

const Place* common_place(std::string_view caller, const Place* place, const Node& operand) {
  if (operand.place == nullptr) return place;
  if (place != nullptr && place != operand.place) {
    fail(ErrorCode::device_mismatch, caller, ": operands are on ", place->name, " and ",
         operand.place->name, "; copy one first");
  }
  return operand.place;
}

Shape check_together(std::string_view caller, std::span<const Ref> operands) {
  Shape shape = operands.front()->shape;
  const Place* place = nullptr;
  for (const Ref& operand : operands) {
    place = common_place(caller, place, *operand);
    if (operand->shape.rank() == 0 || operand->shape == shape) continue;
    const std::optional<Shape> both = broadcast(shape, operand->shape);
    if (!both) {
      fail(ErrorCode::shape, caller, ": shapes ", shape, " and ", operand->shape,
           " do not broadcast");
    }
    shape = *both;
    check_shape(caller, shape);
  }
  return shape;
}

Ref reload(const Ref& x, const Layout& layout) {
  return make_shaped(Prim::reload, x->type, layout.shape, x,
                     Ref(new_array(Prim::iota, DType::int64, layout)),
                     layout.offset != 0 ? make_literal(layout.offset, DType::int64) : Ref{});
}

Ref previous(const Ref& x, ReductionAxes along) {
  const Shape& shape = x->shape;
  return rebuild(x, [&](const Ref& source) {
    if (!is_leaf(source->prim)) {
      const Ref memory =
          source->prim == Prim::reload ? source : reload(source, Layout::row_major(source->shape));
      return make_shaped(Prim::previous, source->type, shape, memory, make_iota(shape), {}, along);
    }
    const Layout whole = as_array(*source).layout.broadcast_to(shape);
    const Ref memory = source->shape == shape ? source : make_view(source, whole, false);
    return make_shaped(Prim::previous, source->type, shape, memory, {}, {}, along);
  });
}

}  // namespace lanefold::detail
