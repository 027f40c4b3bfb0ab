#include "runtime/repeated_update.hpp"

#include <algorithm>
#include <bit>

#include "ir/interrupt.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

/// An update's operands, flattened.
struct Flattened {
  /// Null for operands that the full update must take, or refuse.
  static const Flattened* of(const Update& update) {
    static constexpr Layout no_axes;
    Flattened& own = per_call<Flattened>();
    own.request.clear();
    try {
      for (const AnyExpr& operand : update.operands) {
        const Node& node = *Access::node(operand);
        if (node.weak) return nullptr;
        own.request.add("update", node, {node.type, &no_axes, nullptr}, nullptr);
      }
    } catch (const Error&) {
      return nullptr;
    }
    Place* place = own.request.place;
    if (place == nullptr || !static_cast<Backend*>(place)->is_host() ||
        (update.stream != nullptr && &Access::backend(update.stream->device()) != place))
      return nullptr;
    own.signature.assign({static_cast<std::uint64_t>(update.subject),
                          std::bit_cast<std::uint64_t>(update.tolerances[0]),
                          std::bit_cast<std::uint64_t>(update.tolerances[1])});
    for (const AnyExpr& operand : update.operands) {
      const std::optional<Stat> origin = Access::node(operand)->origin;
      own.signature.push_back(origin ? 1 + static_cast<std::uint64_t>(*origin) : 0);
    }
    own.request.write_signature(own.signature);
    own.signature.insert(own.signature.end(), own.request.scalars.begin(),
                         own.request.scalars.end());
    return &own;
  }

  RequestBuilder request;
  std::vector<std::uint64_t> signature;
};

bool is_same_array(const ArrayNode& a, const ArrayNode& b) {
  return a.data == b.data && a.type == b.type && a.buffer == b.buffer &&
         same_steps(a.layout, b.layout);
}

}  // namespace

std::unique_ptr<RepeatedUpdate> RepeatedUpdate::of(const Update& update, const Accumulation& before,
                                                   Accumulation& after,
                                                   std::span<const Ref> formulas) {
  const Flattened* operands = Flattened::of(update);
  if (operands == nullptr || before.place != after.place) return nullptr;
  auto made = std::make_unique<RepeatedUpdate>();
  if (!made->pair_states(before, after, formulas) || !made->trace_slots(operands->request))
    return nullptr;
  made->signature_ = operands->signature;
  made->executable_ = Executable::find(made->request_, *static_cast<Backend*>(after.place));
  return made;
}

/// False unless every state had elements, and has gained some.
bool RepeatedUpdate::pair_states(const Accumulation& before, Accumulation& after,
                                 std::span<const Ref> formulas) {
  for (std::size_t result = 0; result < after.partials.size(); ++result) {
    const std::map<int, Carried>& earlier = before.partials[result].states();
    for (auto& [step, state] : after.partials[result].states()) {
      const auto old = earlier.find(step);
      if (old == earlier.end() || old->second.length == 0 || old->second.length == state.length)
        return false;
      Length& length =
          lengths_.emplace_back(Length{&state.length, state.length - old->second.length, -1});
      for (std::size_t i = 0; i < state.words.size(); ++i) {
        const Node& formula = *formulas[words_.size()];
        const ArrayNode& target = as_array(*state.words[i]);
        if (formula.prim == Prim::array) return false;
        request_.add("update", formula, {target.type, &target.layout, &target}, target.data);
        words_.push_back({&state.words[i], old->second.words[i]});
        if (const Node* offset = Carried::offset_in(formula)) {
          length.scalar = static_cast<int>(std::ranges::find(request_.scalar_nodes, offset) -
                                           request_.scalar_nodes.begin());
        }
      }
    }
  }
  return !words_.empty();
}

/// False unless each array that is read is just one thing: a word, or one of the operands' arrays.
bool RepeatedUpdate::trace_slots(const Request& operands) {
  for (const Step& step : request_.steps) {
    if (step.prim != Prim::array) continue;
    const ArrayNode& array = *request_.slots[step.immediate].node;
    int matches = 0;
    for (Word& word : words_) {
      if (word.spare.get() != &array) continue;
      word.source = static_cast<int>(step.immediate);
      ++matches;
    }
    for (std::size_t slot = 0; slot < operands.slots.size(); ++slot) {
      const ArrayNode* given = operands.slots[slot].node;
      if (given == nullptr || !is_same_array(*given, array)) continue;
      borrowed_.emplace_back(step.immediate, slot);
      ++matches;
    }
    if (matches != 1) return false;
  }
  return std::ranges::count(request_.steps, Prim::address, &Step::prim) == 0;
}

bool RepeatedUpdate::repeat(const Update& update) {
  const Flattened* operands = Flattened::of(update);
  if (operands == nullptr || operands->signature != signature_) return false;
  StreamState& stream = choose_stream("update", update.stream, operands->request.place);
  const auto point = [this](std::size_t slot, const ArrayNode& array) {
    request_.slots[slot].node = &array;
    request_.addresses[slot] = array.data;
  };
  for (const auto& [slot, operands_slot] : borrowed_)
    point(slot, *operands->request.slots[operands_slot].node);
  for (std::size_t i = 0; i < words_.size(); ++i) {
    Ref& spare = words_[i].spare;
    // A snapshot or a result may still refer to it.
    if (spare->references.load(std::memory_order_acquire) > 1)
      spare = stream.new_array(spare->type, spare->shape);
    point(request_.outputs[i].slot, as_array(*spare));
    if (words_[i].source >= 0) point(words_[i].source, as_array(**words_[i].current));
  }
  for (const Length& length : lengths_) {
    if (length.scalar >= 0) request_.scalars[length.scalar] = *length.value;
  }
  executable_->run(request_, stream);
  for (Word& word : words_) std::swap(*word.current, word.spare);
  for (const Length& length : lengths_) *length.value += length.step;
  return true;
}

}  // namespace lanefold::detail
