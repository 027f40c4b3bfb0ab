#include "runtime/repeated_update.hpp"

#include <algorithm>
#include <bit>
#include <utility>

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

}  // namespace

LastUpdate& LastUpdate::operator=(const LastUpdate& other) {
  if (this != &other) put(nullptr);
  return *this;
}
LastUpdate::~LastUpdate() { delete update_.load(); }
void LastUpdate::put(std::unique_ptr<RepeatedUpdate> update) {
  delete update_.exchange(update.release());
}
std::unique_ptr<RepeatedUpdate> LastUpdate::take() const {
  return std::unique_ptr<RepeatedUpdate>(update_.exchange(nullptr));
}

std::unique_ptr<RepeatedUpdate> RepeatedUpdate::of(const Update& update, const Accumulation& before,
                                                   const Accumulation& after,
                                                   std::span<const Ref> formulas) {
  const Flattened* operands = Flattened::of(update);
  if (operands == nullptr || before.place != after.place) return nullptr;
  auto made = std::make_unique<RepeatedUpdate>();
  std::vector<const Node*> old_words;
  if (!made->pair_states(before, after, formulas, old_words) ||
      !made->trace_slots(operands->request, old_words))
    return nullptr;
  made->signature_ = operands->signature;
  made->executable_ = Executable::find(made->request_, *static_cast<Backend*>(after.place));
  return made;
}

/// False unless every state had elements, and has gained some.
bool RepeatedUpdate::pair_states(const Accumulation& before, const Accumulation& after,
                                 std::span<const Ref> formulas,
                                 std::vector<const Node*>& old_words) {
  for (std::size_t result = 0; result < after.partials.size(); ++result) {
    const std::map<int, Carried>& earlier = before.partials[result].states();
    for (const auto& [step, state] : after.partials[result].states()) {
      const auto old = earlier.find(step);
      if (old == earlier.end() || old->second.length == 0 || old->second.length == state.length)
        return false;
      Length& length = lengths_.emplace_back(Length{state.length - old->second.length, -1});
      for (std::size_t i = 0; i < state.words.size(); ++i) {
        const Node& formula = *formulas[old_words.size()];
        const ArrayNode& target = as_array(*state.words[i]);
        if (formula.prim == Prim::array) return false;
        request_.add("update", formula, {target.type, &target.layout, &target}, target.data);
        old_words.push_back(old->second.words[i].get());
        if (const Node* offset = Carried::offset_in(formula)) {
          length.scalar = static_cast<int>(std::ranges::find(request_.scalar_nodes, offset) -
                                           request_.scalar_nodes.begin());
        }
      }
    }
  }
  return !old_words.empty();
}

/// False unless each array that is read is just one thing: a word, or one of the operands' arrays.
bool RepeatedUpdate::trace_slots(const Request& operands, std::span<const Node* const> old_words) {
  sources_.assign(old_words.size(), -1);
  for (const Step& step : request_.steps) {
    if (step.prim != Prim::array) continue;
    const ArrayNode& array = *request_.slots[step.immediate].node;
    int matches = 0;
    for (std::size_t word = 0; word < old_words.size(); ++word) {
      if (old_words[word] != &array) continue;
      sources_[word] = static_cast<int>(step.immediate);
      ++matches;
    }
    for (std::size_t slot = 0; slot < operands.slots.size(); ++slot) {
      const ArrayNode* given = operands.slots[slot].node;
      if (given == nullptr || !is_same_view(*given, array) || given->buffer != array.buffer)
        continue;
      borrowed_.emplace_back(step.immediate, slot);
      ++matches;
    }
    if (matches != 1) return false;
  }
  return std::ranges::count(request_.steps, Prim::address, &Step::prim) == 0;
}

void RepeatedUpdate::point(std::size_t slot, const ArrayNode& array) {
  request_.slots[slot].node = &array;
  request_.addresses[slot] = array.data;
}

/// Has the request read `current`, and write to the spare. A copy of the accumulator, or a result,
/// may still refer to that or to one of its words, which is then replaced.
void RepeatedUpdate::point_at_states(const Accumulation& current, StreamState& stream) {
  // Taking a reference orders this thread after those that have dropped theirs.
  if (std::shared_ptr(spare_).use_count() != 2) spare_ = std::make_shared<Accumulation>(current);
  std::size_t word = 0;
  auto length = lengths_.begin();
  for (std::size_t result = 0; result < current.partials.size(); ++result) {
    auto next = spare_->partials[result].states().begin();
    for (const auto& [step, state] : current.partials[result].states()) {
      Carried& target = (next++)->second;
      target.length = state.length + length->step;
      if (length->scalar >= 0) request_.scalars[length->scalar] = state.length;
      ++length;
      for (std::size_t i = 0; i < state.words.size(); ++i, ++word) {
        Ref& spare = target.words[i];
        if (spare->references.load(std::memory_order_acquire) > 1)
          spare = stream.new_array(spare->type, spare->shape);
        point(request_.outputs[word].slot, as_array(*spare));
        if (sources_[word] >= 0) point(sources_[word], as_array(*state.words[i]));
      }
    }
  }
}

std::shared_ptr<Accumulation> RepeatedUpdate::repeat(
    const Update& update, const std::shared_ptr<const Accumulation>& current) {
  const Flattened* operands = Flattened::of(update);
  if (operands == nullptr || operands->signature != signature_) return nullptr;
  StreamState& stream = choose_stream("update", update.stream, operands->request.place);
  for (const auto& [slot, operands_slot] : borrowed_)
    point(slot, *operands->request.slots[operands_slot].node);
  point_at_states(*current, stream);
  executable_->run(request_, stream);
  return std::exchange(spare_, std::const_pointer_cast<Accumulation>(current));
}

}  // namespace lanefold::detail
