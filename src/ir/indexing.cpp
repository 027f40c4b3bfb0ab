#include "ir/indexing.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "ir/convert.hpp"
#include "ir/lower.hpp"
#include "ir/ranges.hpp"
#include "ir/views.hpp"

namespace lanefold::detail {
namespace {

/// Half the width is twice the speed, on a GPU and in a vector.
DType type_for(std::int64_t largest) {
  return largest <= highest(DType::int32) / 2 ? DType::int32 : DType::int64;
}

Ref address_of(const Ref& memory) { return make_shaped(Prim::address, DType::uint64, {}, memory); }

/// Zeros that need no element of `x`, but are on its device.
Ref zeros(const Ref& x, DType type, const Shape& shape) {
  const Ref zero = convert(make_literal(0, DType::int8), type);
  if (is_pair(type)) {
    const Ref part = zeros(x, part_of(type), shape);
    return pair(type, part, part);
  }
  return make(Prim::expand, type, expand(zero, shape), address_of(x));
}

/// Where a layout has the elements that are wanted.
using OffsetsIn = std::function<Ref(const Layout&)>;

/// Those elements of `memory`, as a `Pick` has it.
Ref fetch(const Ref& memory, Layout layout, const OffsetsIn& offsets_in) {
  const DType type = memory->type;
  const auto from = [&](const Ref& own, DType element) {
    return make(Prim::fetch, element, offsets_in(layout), address_of(own));
  };
  if (memory->prim == Prim::iota) return convert(offsets_in(layout), type);
  if (type == DType::bool_) return truth(from(memory, DType::uint8));
  if (!is_pair(type)) return from(memory, type);
  if (memory->prim != Prim::array) {
    const Parts parts = split(memory);
    return pair(type, from(expand(parts.re, memory->shape), part_of(type)),
                from(expand(parts.im, memory->shape), part_of(type)));
  }
  for (int axis = 0; axis < layout.shape.rank(); ++axis)
    layout.strides[axis] *= layout.shape[axis] > 1 ? 2 : 0;
  const Ref re = from(memory, part_of(type));
  ++layout.offset;
  return pair(type, re, from(memory, part_of(type)));
}

Ref gather(const Ref& x, const Shape& shape, const OffsetsIn& offsets_in) {
  const auto pick = [&](const Ref& memory, const Layout& layout) {
    return fetch(memory, layout, offsets_in);
  };
  return expand(picked(x, element_count(shape), pick), shape);
}

/// Adds up offsets within a layout. Strides are arguments of a kernel, and no part of it.
class Offsets {
 public:
  explicit Offsets(const Layout& layout) : start_(layout.offset) {
    std::int64_t reach = layout.offset;
    for (int axis = 0; axis < layout.shape.rank(); ++axis)
      reach += std::abs(layout.strides[axis]) * (layout.shape[axis] - 1);
    type_ = type_for(reach);
  }

  void add(const Ref& positions, std::int64_t stride = 1) {
    const Ref term =
        stride == 1 ? positions : call(Op::mul, convert(positions, type_), constant(stride));
    if (!sum_ && start_ != 0) sum_ = constant(start_);
    sum_ = sum_ ? call(Op::add, convert(sum_, type_), convert(term, type_)) : term;
  }

  [[nodiscard]] const Ref& total() const { return sum_; }

 private:
  /// The stride of an axis of length 1 may be anything, and is multiplied by 0.
  [[nodiscard]] Ref constant(std::int64_t value) const {
    return make_constant(type_ == DType::int32 ? static_cast<std::int32_t>(value) : value, type_);
  }

  std::int64_t start_;
  DType type_;
  Ref sum_;
};

/// Indices into an axis, as positions from 0 to below its length.
Ref positions_of(const Ref& indices, std::int64_t length) {
  const DType given = indices->type;
  const DType type = highest(given) <= highest(DType::int32) ? type_for(length) : DType::int64;
  Ref value = convert(indices, type);
  if (is_signed(given)) {
    value = call(Op::where, call(Op::signbit, value),
                 call(Op::add, value, make_constant(length, type)), value);
  }
  if (highest(given) < length) return value;
  return checked(value, length, given == DType::uint64 ? Fault::unsigned_index : Fault::index);
}

/// Of the elements with these row-major positions in a layout.
Ref flat_offsets(const Layout& layout, const Ref& positions) {
  Offsets offsets(layout);
  if (const std::optional<Layout> line = layout.try_reshape({element_count(layout.shape)})) {
    offsets.add(positions, line->strides[0]);
    return offsets.total();
  }
  // The positions are in range, so they need only the table's width, whatever the indices' is.
  const DType whole = type_for(element_count(layout.shape));
  const DType natural = integer_of(false, itemsize(whole));
  Ref rest = convert(positions, natural);
  for (int axis = layout.shape.rank() - 1; axis > 0; --axis) {
    const Ref length = make_constant(layout.shape[axis], natural);
    const Ref outer = make(Prim::div_whole, natural, rest, length);
    offsets.add(convert(call(Op::sub, rest, call(Op::mul, outer, length)), whole),
                layout.strides[axis]);
    rest = outer;
  }
  offsets.add(convert(rest, whole), layout.strides[0]);
  return offsets.total();
}

/// Of a list, at positions that are known to be in range.
Ref element_at(const Ref& list, const Ref& position) {
  return fetch(list, is_leaf(list->prim) ? as_array(*list).layout : Layout::row_major(list->shape),
               [&](const Layout& own) { return flat_offsets(own, position); });
}

/// Whether an element comes before a value, where NaN is last; with `or_ties`, or equals it.
Ref precedes(const Ref& element, const Ref& value, bool or_ties) {
  Ref plain = call(or_ties ? Op::lte : Op::lt, element, value);
  if (!is_float(value->type)) return plain;
  Ref is_last = call(Op::isnan, value);
  if (!or_ties && is_float(element->type))
    is_last = call(Op::logical_and, is_last, call(Op::eq, element, element));
  return call(Op::logical_or, plain, is_last);
}

bool is_joined_along(const Ref& x, int axis) {
  return x->prim == Prim::concat && std::cmp_equal(as_scalar(*x->args[2]).bits[0], axis);
}

/// The pieces of `part`, if it is itself joined along the axis.
void add_pieces(std::vector<Ref>& pieces, const Ref& part, int axis) {
  if (!is_joined_along(part, axis)) {
    if (element_count(part->shape) > 0) pieces.push_back(part);
    return;
  }
  const auto before = std::ssize(pieces);
  for (const Node* piece = part->args[0]; piece != nullptr; piece = piece->args[1])
    pieces.push_back(share(piece->args[0]));
  std::reverse(pieces.begin() + before, pieces.end());
}

}  // namespace

Ref checked(const Ref& value, std::int64_t bound, Fault fault) {
  return make(Prim::checked, value->type, value, make_constant(bound, value->type),
              make_literal(static_cast<int>(fault), DType::int32));
}

Ref take_flat(const Ref& x, const Ref& indices) {
  if (element_count(indices->shape) == 0)
    return zeros(x->place != nullptr ? x : indices, x->type, indices->shape);
  const Ref positions = positions_of(indices, element_count(x->shape));
  return gather(x, indices->shape,
                [&](const Layout& layout) { return flat_offsets(layout, positions); });
}

Ref take_along(const Ref& x, const Ref& indices, int axis, const Shape& shape) {
  if (element_count(shape) == 0) return zeros(x->place != nullptr ? x : indices, x->type, shape);
  const Ref positions = positions_of(indices, x->shape[axis]);
  const auto offsets_in = [&](const Layout& layout) {
    Offsets offsets(layout);
    offsets.add(positions, layout.strides[axis]);
    Layout lines = Layout{}.broadcast_to(shape);
    for (int own = 0; own < x->shape.rank(); ++own) {
      if (own != axis && x->shape[own] > 1)
        lines.strides[own < axis ? own : own + shape.rank() - x->shape.rank()] =
            layout.strides[own];
    }
    for (int each = 0; each < shape.rank(); ++each) {
      if (lines.strides[each] == 0) lines.shape[each] = 1;
    }
    // This term comes last, which is where `CostModel::shortest_fetched_row` looks for it.
    if (element_count(lines.shape) > 1)
      offsets.add(make_view(make_iota(lines.shape), lines, false));
    return offsets.total();
  };
  return gather(x, shape, offsets_in);
}

// Each step halves the stretch that is left, whatever the values, so the search has no branch.
Ref search_sorted(const Ref& sorted, const Ref& values, bool after_equals) {
  const std::int64_t length = sorted->shape[0];
  if (length == 0)
    return zeros(sorted->place != nullptr ? sorted : values, DType::int64, values->shape);
  const DType type = type_for(length);
  const auto passes = [&](const Ref& position) {
    return precedes(element_at(sorted, position), values, after_equals);
  };
  Ref first = make_literal(0, type);
  for (std::int64_t left = length; left > 1; left -= left / 2) {
    const Ref middle = call(Op::add, first, make_constant(left / 2, type));
    first = call(Op::where, passes(middle), middle, first);
  }
  return convert(call(Op::add, first, passes(first)), DType::int64);
}

Ref search_near(const Ref& sorted, const Ref& values, const Ref& places) {
  const DType type = type_for(sorted->shape[0]);
  const auto inside = [&](const Ref& position) {
    return call(Op::clip, position, make_literal(0, type),
                make_constant(sorted->shape[0] - 1, type));
  };
  const auto passes = [&](const Ref& position) {
    return call(Op::lte, element_at(sorted, position), values);
  };
  const Ref nearest = inside(convert(call(Op::add, places, make_weak(0.5)), type));
  const Ref is_after = passes(nearest);
  // The neighbour on the value's side must lie beyond it, if there is one.
  const Ref other = inside(call(
      Op::add, nearest, call(Op::where, is_after, make_literal(1, type), make_literal(-1, type))));
  const Ref is_between =
      call(Op::logical_or, call(Op::ne, passes(other), is_after), call(Op::eq, other, nearest));
  return convert(mostly(is_between, call(Op::add, nearest, is_after),
                        convert(search_sorted(sorted, values, true), type)),
                 DType::int64);
}

Ref concat(std::span<const Ref> parts, int axis, const Shape& shape) {
  const DType type = parts.front()->type;
  if (is_pair(type)) {
    std::vector<Ref> re;
    std::vector<Ref> im;
    for (const Ref& part : parts) {
      const Parts both = split(part);
      re.push_back(expand(both.re, part->shape));
      im.push_back(expand(both.im, part->shape));
    }
    return pair(type, concat(re, axis, shape), concat(im, axis, shape));
  }
  const auto placed = std::ranges::find_if(parts, [](const Ref& x) { return x->place != nullptr; });
  const Ref& anchor = placed != parts.end() ? *placed : parts.front();
  std::vector<Ref> pieces;
  // Appending shares the list of pieces, so that a loop of appends takes linear time.
  const bool appends = is_joined_along(parts.front(), axis);
  for (const Ref& part : parts.subspan(appends ? 1 : 0)) add_pieces(pieces, part, axis);
  if (pieces.empty() && !appends) return zeros(anchor, type, shape);
  Ref last = appends ? share(parts.front()->args[0]) : Ref{};
  for (const Ref& each : pieces) last = make_shaped(Prim::piece, type, {}, each, last);
  // Even one piece is wrapped, so that the result is never an array that could be written to.
  const Ref whole = pieces.size() == 1 && !appends
                        ? make(Prim::expand, type, pieces.front(), make_iota(shape))
                        : make_shaped(Prim::concat, type, shape, last, make_iota(shape),
                                      make_literal(axis, DType::int32));
  return whole->place == anchor->place ? whole
                                       : make(Prim::expand, type, whole, address_of(anchor));
}

}  // namespace lanefold::detail
