#include "planner/batches.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace lanefold::detail {
namespace {

using Key = std::vector<std::int64_t>;

/// Equal for passes that can share a batch, and empty for one that must run alone.
Key key_of(const Pass& pass) {
  if (pass.shape.rank() > 1 || pass.prefix || pass.ordering || !pass.tables.empty() ||
      !std::ranges::all_of(pass.folds, is_described, &Fold::kind))
    return {};
  Key key;
  const auto add = [&key](auto... fields) {
    key.insert(key.end(), {static_cast<std::int64_t>(fields)...});
  };
  add(pass.count() > 1, pass.folds.size());
  for (const Fold& fold : pass.folds) add(fold.kind, fold.value, fold.second, fold.indexed);
  std::unordered_map<std::uint64_t, std::size_t> scalars;
  for (const Stage* stage : {&pass.body, &pass.epilogue}) {
    add(stage->operands.size(), stage->code.size(), stage->stores.size());
    for (const Operand& operand : stage->operands)
      add(operand.type, operand.strides.rank() > 0 ? operand.strides[0] : 0);
    for (const Instruction& step : stage->code) {
      add(step.prim, step.type, step.part, step.lagging, step.args[0], step.args[1], step.args[2],
          step.prim == Prim::constant
              ? scalars.try_emplace(step.immediate, scalars.size()).first->second
              : step.immediate);
    }
    for (const Store& store : stage->stores) add(store.operand, store.values[0], store.values[1]);
  }
  return key;
}

/// Gives each pass in turn the lowest level that is above those of the passes that it must follow.
class Levels {
 public:
  explicit Levels(const Request& request) : slots_(request.slots.size()), overlaps_(slots_) {
    for (const Hazard& hazard : request.hazards)
      overlaps_[request.outputs[hazard.output].slot].push_back(hazard.slot);
  }

  int next(const Pass& pass) {
    std::vector<std::size_t> reads;
    std::vector<std::size_t> writes;
    const auto write = [&](const Operand& operand) {
      writes.push_back(name_of(operand));
      if (operand.is_temporary) return;
      writes.insert(writes.end(), overlaps_[operand.index].begin(), overlaps_[operand.index].end());
    };
    for (const Stage* stage : {&pass.body, &pass.epilogue}) {
      for (const Operand& operand : stage->operands) reads.push_back(name_of(operand));
      for (const Store& store : stage->stores) write(stage->operands[store.operand]);
    }
    for (const Table& table : pass.tables) write(pass.body.operands[table.target]);
    if (pass.ordering) {
      for (const ListTarget& target : {pass.ordering->values, pass.ordering->indices}) {
        if (target.operand >= 0) write(pass.epilogue.operands[target.operand]);
      }
    }
    for (const Fold& fold : pass.folds) {
      if (fold.digits >= 0) write(pass.epilogue.operands[fold.digits]);
    }
    for (std::size_t i = 0; pass.prefix && i < pass.prefix->targets.size(); ++i)
      write(pass.prefix->targets[i].operand);

    int level = 0;
    for (const std::size_t name : reads) level = std::max(level, uses_[name].written);
    for (const std::size_t name : writes) level = std::max(level, uses_[name].used);
    ++level;
    for (const std::size_t name : reads) uses_[name].used = std::max(uses_[name].used, level);
    for (const std::size_t name : writes) uses_[name] = {level, level};
    return level;
  }

 private:
  /// The highest levels so far.
  struct Use {
    int written = 0;
    int used = 0;
  };

  [[nodiscard]] std::size_t name_of(const Operand& operand) const {
    return operand.index + (operand.is_temporary ? slots_ : 0);
  }

  std::size_t slots_;
  std::vector<std::vector<std::size_t>> overlaps_;  ///< the inputs, for each output's slot
  std::unordered_map<std::size_t, Use> uses_;
};

}  // namespace

void form_batches(const Request& request, std::vector<Pass>& passes) {
  if (passes.size() < 2) return;
  Levels levels(request);
  std::map<Key, std::size_t> first_with;
  std::map<std::pair<int, std::size_t>, std::vector<std::size_t>> batches;
  for (std::size_t index = 0; index < passes.size(); ++index) {
    Key key = key_of(passes[index]);
    const std::size_t kind =
        key.empty() ? index : first_with.try_emplace(std::move(key), index).first->second;
    batches[{levels.next(passes[index]), kind}].push_back(index);
  }
  // The planner's own order keeps fewer temporaries alive.
  if (batches.size() == passes.size()) return;
  std::vector<Pass> ordered;
  ordered.reserve(passes.size());
  for (const auto& [place, members] : batches) {
    passes[members.front()].batch = members.size();
    for (const std::size_t member : members) ordered.push_back(std::move(passes[member]));
  }
  passes = std::move(ordered);
}

}  // namespace lanefold::detail
