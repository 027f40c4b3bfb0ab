#include "planner/batches.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "planner/sliding.hpp"

namespace lanefold::detail {
namespace {

using Key = std::vector<std::int64_t>;

/// A longer pass gains more from a kernel of its own than it loses by starting one.
constexpr std::int64_t longest_member = 1 << 24;
constexpr std::int64_t longest_scan = 1 << 22;

bool suits_batch(const Pass& pass) {
  if (is_simple(pass)) return true;
  if (pass.ordering || pass.grouping || sliding_of(pass) || pass.gather ||
      (pass.prefix && pass.prefix->selects))
    return false;
  return pass.count() <= (pass.prefix ? longest_scan : longest_member);
}

/// Equal for passes that can share a batch, and empty for one that must run alone.
Key key_of(const Pass& pass) {
  if (!suits_batch(pass)) return {};
  Key key;
  const auto add = [&key](auto... fields) {
    key.insert(key.end(), {static_cast<std::int64_t>(fields)...});
  };
  const bool has_fixed_strides = is_simple(pass);
  add(has_fixed_strides, pass.count() > 1, pass.phases, pass.folds.size(), pass.tables.size(),
      pass.prefix ? pass.prefix->targets.size() : 0);
  for (const Fold& fold : pass.folds)
    add(fold.kind, fold.value, fold.second, fold.indexed, fold.digits, fold.phase);
  for (const Table& table : pass.tables)
    add(table.kind, table.value, table.parameters[0], table.parameters[1], table.target, table.row);
  if (const std::optional<Prefix>& scan = pass.prefix) {
    add(scan->op, scan->exclusive, scan->term, scan->init);
    for (const Target& target : scan->targets) add(target.operand.type);
  }
  std::unordered_map<std::uint64_t, std::size_t> scalars;
  for (const Stage* stage : {&pass.body, &pass.epilogue}) {
    add(stage->operands.size(), stage->code.size(), stage->stores.size());
    for (const Operand& operand : stage->operands)
      add(operand.type, has_fixed_strides && operand.strides.rank() > 0 ? operand.strides[0] : 0);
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
  Levels(const Request& request, const PiecedMemory& pieced)
      : pieced_(pieced), overlaps_(request.slots.size()) {
    for (const Hazard& hazard : request.hazards)
      overlaps_[request.outputs[hazard.output].slot].push_back(
          name_of({false, static_cast<std::size_t>(hazard.slot), {}, {}}));
  }

  int next(const Pass& pass) {
    std::vector<std::size_t> reads;
    std::vector<std::size_t> writes;
    std::vector<std::size_t> pieces;
    const auto write = [&](const Operand& operand) {
      writes.push_back(name_of(operand));
      if (operand.is_temporary) return;
      writes.insert(writes.end(), overlaps_[operand.index].begin(), overlaps_[operand.index].end());
    };
    for (const Stage* stage : {&pass.body, &pass.epilogue}) {
      std::vector<bool> is_piece(stage->operands.size());
      for (const Store& store : stage->stores) {
        const Operand& operand = stage->operands[store.operand];
        is_piece[store.operand] = pieced_.contains({operand.is_temporary, operand.index});
        is_piece[store.operand] ? pieces.push_back(name_of(operand)) : write(operand);
      }
      for (std::size_t i = 0; i < is_piece.size(); ++i) {
        if (!is_piece[i]) reads.push_back(name_of(stage->operands[i]));
      }
    }
    for (const Table& table : pass.tables) write(pass.body.operands[table.target]);
    for (std::size_t i = 0; pass.grouping && i < pass.folds.size(); ++i)
      write(pass.epilogue.operands[pass.grouping->states[i].operand]);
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
    for (const std::size_t name : pieces)
      uses_[name].written = std::max(uses_[name].written, level);
    return level;
  }

 private:
  /// The highest levels so far.
  struct Use {
    int written = 0;
    int used = 0;
  };

  static std::size_t name_of(const Operand& operand) {
    return 2 * operand.index + (operand.is_temporary ? 1 : 0);
  }

  const PiecedMemory& pieced_;
  std::vector<std::vector<std::size_t>> overlaps_;  ///< the inputs, for each output's slot
  std::unordered_map<std::size_t, Use> uses_;
};

}  // namespace

bool is_simple(const Pass& pass) {
  return pass.shape.rank() == 1 && !pass.prefix && !pass.ordering && !pass.grouping &&
         pass.tables.empty() && std::ranges::all_of(pass.folds, is_described, &Fold::kind);
}

void form_batches(const Request& request, std::vector<Pass>& passes, const PiecedMemory& pieced) {
  if (passes.size() < 2) return;
  Levels levels(request, pieced);
  std::map<Key, std::size_t> first_with;
  std::map<std::pair<int, std::size_t>, std::vector<std::size_t>> batches;
  for (std::size_t index = 0; index < passes.size(); ++index) {
    Key key = key_of(passes[index]);
    const std::size_t kind =
        key.empty() ? index : first_with.try_emplace(std::move(key), index).first->second;
    batches[{levels.next(passes[index]), kind}].push_back(index);
  }
  const auto runs_together = [&passes](const std::vector<std::size_t>& members) {
    return std::ssize(members) >= (is_simple(passes[members.front()]) ? 2 : many_arrays);
  };
  // The planner's own order keeps fewer temporaries alive.
  if (std::ranges::none_of(batches, runs_together, &decltype(batches)::value_type::second)) return;
  std::vector<Pass> ordered;
  ordered.reserve(passes.size());
  for (const auto& [place, members] : batches) {
    if (runs_together(members)) passes[members.front()].batch = members.size();
    for (const std::size_t member : members) ordered.push_back(std::move(passes[member]));
  }
  passes = std::move(ordered);
}

}  // namespace lanefold::detail
