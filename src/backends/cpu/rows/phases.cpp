#include "backends/cpu/rows/phases.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "backends/cpu/run/access.hpp"
#include "backends/cpu/run/prefetch_plan.hpp"
#include "planner/axes.hpp"
#include "planner/epilogue_phases.hpp"
#include "planner/stage_writer.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Operand;
using detail::Pass;
using detail::Prim;
using detail::StageWriter;

/// Copies to each sweep what its folds or stores need.
class Splitter {
 public:
  Splitter(const Pass& pass, BlockMemory& memory)
      : pass_(pass),
        memory_(memory),
        ready_(epilogue_phases(pass)),
        kept_(pass.body.code.size()),
        handed_on_(pass.epilogue.code.size()) {
    for (const Instruction& step : pass.body.code) {
      bool varies = has_operand(step) && access_of(step).step() != 0;
      for (std::size_t i = 0; i < step.arity(); ++i) varies = varies || varies_[step.args[i]];
      varies_.push_back(varies);
    }
    for (int phase = 0; phase < pass.phases; ++phase) {
      drafts_.push_back({{.shape = pass.shape,
                          .segment_rank = pass.segment_rank,
                          .body = {},
                          .folds = {},
                          .tables = {},
                          .prefix = {},
                          .epilogue = {}},
                         std::vector(pass.body.code.size(), -1),
                         std::vector(pass.epilogue.code.size(), -1),
                         std::vector(pass.epilogue.code.size(), -1)});
    }
  }

  std::vector<Pass> split() && {
    const int last = pass_.phases - 1;
    places_.resize(pass_.folds.size());
    for (int phase = 0; phase <= last; ++phase) {
      for (std::size_t i = 0; i < pass_.folds.size(); ++i) {
        detail::Fold fold = pass_.folds[i];
        if (std::exchange(fold.phase, 0) != phase) continue;
        fold.value = element(phase, fold.value);
        fold.second = element(phase, fold.second);
        places_[i] = drafts_[phase].pass.folds.size();
        drafts_[phase].pass.folds.push_back(fold);
      }
    }
    Pass& final = drafts_[last].pass;
    for (const auto& [operand, values] : pass_.body.stores) {
      StageWriter(final.body)
          .store(pass_.body.operands[operand],
                 {element(last, values[0]), element(last, values[1])});
    }
    for (const auto& [operand, values] : pass_.epilogue.stores) {
      StageWriter(final.epilogue)
          .store(pass_.epilogue.operands[operand],
                 {result(last, values[0]), result(last, values[1])});
    }
    final.in_place = pass_.in_place;
    std::vector<Pass> passes;
    for (Draft& draft : drafts_) {
      if (!draft.pass.folds.empty() || &draft.pass == &final)
        passes.push_back(std::move(draft.pass));
    }
    return passes;
  }

 private:
  /// A sweep, and its numbers for the values of the whole pass; -1 for those that it lacks.
  struct Draft {
    Pass pass;
    std::vector<int> elements;
    std::vector<int> results;
    std::vector<int> results_in_body;
  };

  [[nodiscard]] OperandAccess access_of(const Instruction& load) const {
    return {pass_.shape, pass_.body.operands[load.immediate],
            pass_.shape.rank() - pass_.segment_rank};
  }

  /// Whether a value of the body costs more to compute again than to keep. A widened value is kept
  /// as it was before.
  [[nodiscard]] bool is_worth_keeping(int root) const {
    const std::vector<Instruction>& code = pass_.body.code;
    if (code[root].prim == Prim::cast &&
        itemsize(code[root].type) >= itemsize(code[code[root].args[0]].type))
      return false;
    std::size_t cost = 0;
    for (std::set needed{root}; !needed.empty() && cost < tuning::kept_cost;) {
      const int value = needed.extract(std::prev(needed.end())).value();
      const Instruction& step = code[value];
      if (!varies_[value]) continue;
      if (kept_[value] || has_operand(step)) {
        cost += kept_[value] || access_of(step).has_adjacent_rows() ? 1 : tuning::kept_cost;
      } else {
        cost += cost_of(step.prim);
        needed.insert(step.args.begin(), step.args.begin() + step.arity());
      }
    }
    return cost >= tuning::kept_cost;
  }

  /// Has a sweep before this one store a value of the body, if one computes it and that pays.
  void keep_if_worth_it(int phase, int value) {
    const std::span before = std::span(drafts_).first(phase);
    const auto earlier = std::ranges::find_if(
        before, [value](const Draft& draft) { return draft.elements[value] >= 0; });
    if (kept_[value] || earlier == before.end() || !is_worth_keeping(value)) return;
    const DType type = pass_.body.code[value].type;
    const Operand buffer{false, memory_.add_buffer(pass_.segment_length() * itemsize(type)), type,
                         detail::Layout::row_major(pass_.shape).strides};
    StageWriter(earlier->pass.body).store(buffer, {earlier->elements[value], -1});
    kept_[value] = buffer;
  }

  /// A value of the body, in the body of a sweep.
  int element(int phase, int root) {
    StageWriter body(drafts_[phase].pass.body);
    const auto stand_in = [&](int value) {
      const Instruction& step = pass_.body.code[value];
      if (step.prim == Prim::segment_value)
        return result_in_body(phase, static_cast<int>(step.immediate));
      keep_if_worth_it(phase, value);
      const std::optional<Operand>& buffer = kept_[value];
      return buffer ? body.load(*buffer) : -1;
    };
    return body.copy(pass_.body, root, drafts_[phase].elements, stand_in, std::identity());
  }

  /// A value of the epilogue, in the body of a sweep.
  int result_in_body(int phase, int root) {
    StageWriter body(drafts_[phase].pass.body);
    const auto adapt = [this](const Operand& operand) { return in_body(pass_, operand); };
    const auto stand_in = [&](int value) {
      return ready_[value] >= 0 ? body.load(adapt(handed_on(value))) : -1;
    };
    return body.copy(pass_.epilogue, root, drafts_[phase].results_in_body, stand_in, adapt);
  }

  /// A value of the epilogue, in the epilogue of a sweep.
  int result(int phase, int root) {
    StageWriter epilogue(drafts_[phase].pass.epilogue);
    const auto stand_in = [&](int value) {
      if (ready_[value] >= 0 && ready_[value] < phase) return epilogue.load(handed_on(value));
      Instruction step = pass_.epilogue.code[value];
      if (!is_fold_result(step.prim)) return -1;
      step.immediate = places_[step.immediate];
      return epilogue.add(step);
    };
    return epilogue.copy(pass_.epilogue, root, drafts_[phase].results, stand_in, std::identity());
  }

  /// The buffer that the earliest possible sweep stores a value of the epilogue to.
  Operand handed_on(int value) {
    if (const std::optional<Operand>& known = handed_on_[value]) return *known;
    const Operand buffer = segment_buffer(pass_, pass_.epilogue.code[value].type, memory_);
    StageWriter(drafts_[ready_[value]].pass.epilogue)
        .store(buffer, {result(ready_[value], value), -1});
    handed_on_[value] = buffer;
    return buffer;
  }

  const Pass& pass_;
  BlockMemory& memory_;
  std::vector<Draft> drafts_;        ///< by phase
  std::vector<int> ready_;           ///< see `epilogue_phases`
  std::vector<std::size_t> places_;  ///< of each fold, among those of its sweep
  std::vector<std::optional<Operand>> kept_;
  std::vector<std::optional<Operand>> handed_on_;
  std::vector<bool> varies_;  ///< of each value of the body: whether it does within a segment
};

std::size_t cost_of_sweep(const Pass& pass) {
  std::size_t cost = 2 * (pass.folds.size() + pass.body.stores.size());
  for (const Instruction& step : pass.body.code) cost += step.arity() > 0 ? cost_of(step.prim) : 0;
  return cost;
}

/// Has each sweep prefetch a share of the next block, by its cost. Gives false if it cannot.
bool share_prefetches(const Pass& pass, std::vector<Sweep>& sweeps, BlockMemory& memory) {
  std::vector<const Operand*> arrays;
  std::vector<std::size_t> sizes;
  for (int i = 0; i < std::ssize(pass.body.operands); ++i) {
    const Operand& operand = pass.body.operands[i];
    if (operand.strides[pass.segment_rank - 1] == 0 ||
        operand.strides[pass.shape.rank() - 1] == 0 ||
        (pass.body.writes(i) && sweeps.back().tiling.past_cache))
      continue;
    if (!is_contiguous(pass, operand)) return false;
    if (std::ranges::any_of(arrays, [&](const Operand* known) { return *known == operand; }))
      continue;
    arrays.push_back(&operand);
    sizes.push_back(itemsize(operand.type));
  }
  std::vector<Carrier> carriers;
  carriers.reserve(sweeps.size());
  for (const Sweep& sweep : sweeps)
    carriers.push_back({cost_of_sweep(sweep.pass), std::vector(sizes.size(), ~std::size_t{0})});
  for (Prefetch share : plan_prefetches(carriers, sizes)) {
    auto& [own, tiling] = sweeps[share.carrier];
    // A share is an operand whose elements have the size of its rate.
    for (std::size_t size = 0; share.rate > 0; share.rate -= size, share.start += size) {
      size = std::min<std::size_t>(std::bit_floor(share.rate), 8);
      tiling.prefetched.push_back(own.body.operands.size());
      own.body.operands.push_back(
          {false,
           memory.add_share(*arrays[share.array], static_cast<std::int64_t>(share.start),
                            static_cast<std::int64_t>(size),
                            static_cast<std::int64_t>(tiling.ahead)),
           detail::integer_of(false, size), detail::Layout::row_major(pass.shape).strides});
    }
  }
  return true;
}

}  // namespace

Operand segment_buffer(const Pass& pass, DType type, BlockMemory& memory) {
  return {false, memory.add_buffer(itemsize(type)), type,
          detail::Layout::row_major(pass.segment_shape()).strides};
}

Operand in_body(const Pass& pass, Operand operand) {
  while (operand.strides.rank() < pass.shape.rank()) operand.strides.push_back(0);
  return operand;
}

std::vector<Sweep> split_phases(const Pass& pass, BlockMemory& memory) {
  Tiling tiling = tiling_of(pass);
  tiling.first_copy = memory.first_buffer();
  std::vector<Sweep> sweeps;
  for (Pass& each : Splitter(pass, memory).split()) sweeps.push_back({std::move(each), tiling});
  const bool shares =
      sweeps.size() > 1 && tiling.ahead > 0 && share_prefetches(pass, sweeps, memory);
  for (Sweep& sweep : sweeps) {
    if (&sweep != &sweeps.back()) sweep.tiling.past_cache = false;
    if (shares && sweep.tiling.prefetched.empty()) sweep.tiling.ahead = 0;
  }
  return sweeps;
}

}  // namespace lanefold::cpu
