#include "backends/cpu/run/steps.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "backends/cpu/tuning.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Prim;
using Kind = TileStep::Kind;
using InputForm = jit::Source::Input::Form;

/// A loop does all that it can, so it ends only where a kernel needs one of its values. The steps
/// come in rounds: kernels, as early as they can run, and then one loop, whose work waits as long
/// as it can.
class Cutter {
 public:
  Cutter(const detail::Stage& stage, std::vector<OperandAccess>& accesses, bool columns,
         const Purpose& purpose, Steps& steps)
      : stage_(stage), accesses_(accesses), columns_(columns), purpose_(purpose), steps_(steps) {}

  void cut(bool is_single) {
    classify(is_single);
    for (const int value : purpose_.readers.values) keep(value);
    for (const detail::Store& store : stage_.stores) add_store(store);
    for (const jit::Reduction& reduction : purpose_.reductions) {
      need_in_loop(reduction.value, at_the_end);
      need_in_loop(reduction.factor, at_the_end);
    }
    for (int value = count(); value-- > 0;) pass_on_needs(value);
    for (int value = 0; value < count(); ++value) {
      if (facts_[value].is_needed) last_round_ = std::max(last_round_, facts_[value].ready);
      if (facts_[value].has_tile && !facts_[value].varies) steps_.uniform.push_back(value);
    }
    for (int round = 0; round <= last_round_; ++round) {
      add_kernels(round);
      if (purpose_.target) add_loop(round);
    }
  }

 private:
  static constexpr int at_the_end = std::numeric_limits<int>::max();

  struct Facts {
    bool varies = false;
    bool is_inline = false;
    int ready = 0;  ///< the first round in which it could be computed
    bool is_needed = false;
    bool has_tile = false;
    int first_loop = at_the_end;  ///< the rounds of the loops that need it
    int last_loop = -1;
  };

  [[nodiscard]] int count() const { return static_cast<int>(stage_.code.size()); }
  [[nodiscard]] bool is_parameter(int value) const {
    return std::ranges::count(purpose_.parameters, value) > 0;
  }
  [[nodiscard]] bool is_guard(int value) const {
    return purpose_.is_usual && facts_[value].varies && stage_.code[value].prim == Prim::mostly;
  }
  [[nodiscard]] std::optional<RowFetch> rows_of(int value) const {
    return facts_[value].varies ? RowFetch::of(stage_, stage_.code[value]) : std::nullopt;
  }
  [[nodiscard]] std::span<const int> operands(int value) const {
    const Instruction& step = stage_.code[value];
    if (rows_of(value)) return std::span(step.args).subspan(1, 1);
    return std::span(step.args).first(is_guard(value) ? 2 : step.arity());
  }
  /// Whether loops take the operand's pairs apart, or put them together.
  [[nodiscard]] bool moves_whole_pairs(std::size_t operand) const {
    return purpose_.target && detail::is_pair(stage_.operands[operand].type) &&
           accesses_[operand].has_adjacent_rows();
  }
  /// Whether loops pick the load's elements out of memory that has others between them.
  [[nodiscard]] bool is_spaced(const Instruction& load) const {
    const std::int64_t step = accesses_[load.immediate].step().value_or(0);
    return step > 1 && step <= tuning::longest_record && !load.lagging &&
           stage_.operands[load.immediate].type == load.type && itemsize(load.type) <= 8;
  }
  [[nodiscard]] bool is_column(const Instruction& load) const {
    return columns_ && accesses_[load.immediate].step() == 0 && !load.lagging &&
           stage_.operands[load.immediate].type == load.type && itemsize(load.type) <= 8;
  }
  /// Whether it only copies rows with gaps between them. A loop does that with no tile in between.
  [[nodiscard]] bool copies_rows(const detail::Store& store) const {
    const Instruction& load = stage_.code[store.values[0]];
    if (!purpose_.target || purpose_.by_segments || load.prim != Prim::array || load.lagging ||
        store.values[1] >= 0 || itemsize(load.type) > 8)
      return false;
    const OperandAccess& from = accesses_[load.immediate];
    const OperandAccess& to = accesses_[store.operand];
    return from.operand().type == load.type && from.has_adjacent_rows() && to.has_adjacent_rows() &&
           !(from.is_contiguous() && to.is_contiguous());
  }
  [[nodiscard]] int round_of(int loop) const { return std::min(loop, last_round_); }

  void classify(bool is_single) {
    facts_.resize(stage_.code.size());
    for (int value = 0; value < count(); ++value) {
      const Instruction& step = stage_.code[value];
      Facts& own = facts_[value];
      steps_.sizes.push_back(itemsize(step.type));
      own.varies = step.prim == Prim::array || step.prim == Prim::iota
                       ? !is_uniform(stage_.operands[step.immediate])
                       : is_parameter(value) || (is_fold_result(step.prim) && !is_single);
      for (std::size_t i = 0; i < step.arity(); ++i)
        own.varies = own.varies || facts_[step.args[i]].varies;
      // A guard with no other side must be checked even if it is the same for every element.
      own.varies |= purpose_.is_usual && step.prim == Prim::mostly && step.args[1] == step.args[2];
      own.is_inline = own.varies && purpose_.target &&
                      (step.prim == Prim::array
                           ? moves_whole_pairs(step.immediate) || is_spaced(step) || is_column(step)
                           : jit::can_inline(stage_.code, step));
      for (const int arg : operands(value)) {
        const int wait = facts_[arg].is_inline && !own.is_inline ? 1 : 0;
        own.ready = std::max(own.ready, facts_[arg].ready + wait);
      }
    }
  }

  void keep(int value) {
    if (value < 0) return;
    steps_.kept.push_back(value);
    facts_[value].is_needed = facts_[value].has_tile = true;
  }

  void need_in_loop(int value, int round) {
    if (value < 0) return;
    Facts& own = facts_[value];
    own.is_needed = true;
    own.has_tile = own.has_tile || (!own.is_inline && stage_.code[value].prim != Prim::literal);
    own.first_loop = std::min(own.first_loop, round);
    own.last_loop = std::max(own.last_loop, round);
  }

  int add_tile(std::size_t access) {
    steps_.sizes.push_back(accesses_[access].element_bytes());
    return static_cast<int>(steps_.sizes.size()) - 1;
  }

  void add_store(const detail::Store& store) {
    if (!(moves_whole_pairs(store.operand) || copies_rows(store)) ||
        is_uniform(stage_.operands[store.operand])) {
      for (const int value : store.values) keep(value);
      steps_.stores.push_back(store);
      return;
    }
    const int tile = add_tile(store.operand);
    for (const int value : store.values) need_in_loop(value, at_the_end);
    loop_stores_.emplace_back(tile, store.values);
    steps_.kept.push_back(tile);
    steps_.stores.push_back({store.operand, {tile, -1}});
  }

  void pass_on_needs(int value) {
    const Facts& own = facts_[value];
    if (!own.is_needed) return;
    for (const int arg : operands(value)) {
      if (own.is_inline) {
        need_in_loop(arg, own.first_loop);
        continue;
      }
      facts_[arg].is_needed = facts_[arg].has_tile = true;
      if (facts_[arg].is_inline) need_in_loop(arg, own.ready - 1);
    }
  }

  void add_kernels(int round) {
    for (int value = 0; value < count(); ++value) {
      const Instruction& step = stage_.code[value];
      const Facts& own = facts_[value];
      if (!own.is_needed || !own.varies || own.is_inline || own.ready != round ||
          is_parameter(value))
        continue;
      const Kind kind = is_guard(value)             ? Kind::guard
                        : rows_of(value)            ? Kind::load
                        : step.arity() > 0          ? Kind::kernel
                        : is_fold_result(step.prim) ? Kind::result
                                                    : Kind::load;
      steps_.varying.push_back(
          {kind, &step, {operands(value).begin(), operands(value).end()}, {value}, step.immediate});
      steps_.varying.back().rows = rows_of(value);
    }
  }

  void add_loop(int round) {
    TileStep loop{Kind::loop, nullptr, {}, {}};
    loop.source.isa = *purpose_.target;
    local_.assign(stage_.code.size(), -1);
    std::vector<jit::Reduction> guards;
    for (int value = 0; value < count(); ++value) {
      const Facts& own = facts_[value];
      if (!own.is_needed || !own.is_inline || round_of(own.first_loop) != round) continue;
      Instruction step = stage_.code[value];
      if (step.prim == Prim::array) {
        step = inline_load(loop, stage_.code[value]);
      } else {
        for (std::size_t i = 0; i < operands(value).size(); ++i)
          step.args[i] = local(loop, step.args[i]);
      }
      if (is_guard(value)) guards.push_back({jit::Reduction::Kind::total, step.args[0]});
      local_[value] = is_guard(value) ? step.args[1] : append(loop, value, step);
      if (own.has_tile || round_of(own.last_loop) > round) {
        loop.writes.push_back(value);
        loop.source.outputs.push_back({{local_[value], -1}, false});
      }
    }
    if (round == last_round_) add_ends(loop);
    loop.guards = guards.size();
    loop.source.reductions.insert(loop.source.reductions.end(), guards.begin(), guards.end());
    if (!loop.source.code.empty()) steps_.varying.push_back(std::move(loop));
  }

  void add_ends(TileStep& loop) {
    loop.source.reduces_rows = purpose_.by_segments && !purpose_.reductions.empty();
    for (const auto& [tile, values] : loop_stores_) {
      loop.writes.push_back(tile);
      loop.source.outputs.push_back(
          {{local(loop, values[0]), values[1] < 0 ? -1 : local(loop, values[1])}, false});
    }
    for (const auto [kind, value, factor] : purpose_.reductions) {
      loop.source.reductions.push_back(
          {kind, local(loop, value), factor < 0 ? -1 : local(loop, factor)});
    }
  }

  /// The operands that make records with this one, by their offsets. They lie in one array.
  [[nodiscard]] std::map<std::int64_t, std::size_t> record_of(std::size_t operand) const {
    const detail::Operand& own = stage_.operands[operand];
    std::map<std::int64_t, std::size_t> all;
    for (const Instruction& step : stage_.code) {
      if (step.prim != Prim::array) continue;
      detail::Operand other = stage_.operands[step.immediate];
      const std::int64_t offset = std::exchange(other.offset, own.offset);
      if (other == own) all.emplace(offset, step.immediate);
    }
    const std::int64_t spacing = accesses_[operand].step().value_or(1);
    const std::int64_t first = own.offset - (own.offset - all.begin()->first) % spacing;
    return {all.lower_bound(first), all.lower_bound(first + spacing)};
  }

  /// The load as the loop has it. `load` is an instruction of the stage.
  Instruction inline_load(TileStep& loop, const Instruction& load) {
    Instruction step = load;
    jit::Source::Input form{InputForm::records, load.type, 2, 2};
    if (is_column(load)) form = {InputForm::column, load.type};
    if (is_spaced(load)) {
      const auto record = record_of(load.immediate);
      const auto [first, operand] = *record.begin();
      step.immediate = operand;
      step.part = static_cast<std::uint8_t>(stage_.operands[load.immediate].offset - first);
      form.spacing = static_cast<int>(accesses_[operand].step().value_or(1));
      form.parts = static_cast<int>(record.rbegin()->first - first + 1);
    }
    const auto [entry, is_new] = inline_loads_.try_emplace({step.immediate, step.lagging});
    if (is_new) {
      if (is_spaced(load)) accesses_.push_back(accesses_[step.immediate].as_records(form.parts));
      const std::size_t access = is_spaced(load) ? accesses_.size() - 1 : step.immediate;
      entry->second = add_tile(access);
      steps_.varying.push_back({Kind::load, &load, {}, {entry->second}, access, is_column(load)});
    }
    step.immediate = input(loop, entry->second, form);
    return step;
  }

  static std::size_t input(TileStep& loop, int tile, jit::Source::Input form) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(loop.reads, tile) - loop.reads.begin());
    if (index == loop.reads.size()) {
      loop.reads.push_back(tile);
      loop.source.inputs.push_back(form);
    }
    return index;
  }

  int append(TileStep& loop, int value, const Instruction& step) const {
    loop.source.code.push_back(
        {step.prim, step.type, step.part, false, {}, step.args, step.immediate});
    loop.source.finite.push_back(value < std::ssize(purpose_.finite) && purpose_.finite[value]);
    return static_cast<int>(loop.source.code.size()) - 1;
  }

  /// A value's number within the loop. What the loop does not compute, it reads.
  int local(TileStep& loop, int value) {
    if (local_[value] >= 0) return local_[value];
    Instruction step = stage_.code[value];
    if (step.prim != Prim::literal) {
      const bool is_tile = facts_[value].varies && !is_parameter(value);
      step = {.prim = Prim::array,
              .type = step.type,
              .immediate =
                  input(loop, value, {is_tile ? InputForm::tile : InputForm::scalar, step.type})};
    }
    return local_[value] = append(loop, value, step);
  }

  const detail::Stage& stage_;
  std::vector<OperandAccess>& accesses_;
  bool columns_;
  const Purpose& purpose_;
  Steps& steps_;
  std::vector<Facts> facts_;
  int last_round_ = 0;
  std::vector<std::pair<int, std::array<int, 2>>> loop_stores_;  ///< a tile, and its value or parts
  std::map<std::pair<std::uint64_t, bool>, int> inline_loads_;   ///< by operand and lag
  std::vector<int> local_;
};

}  // namespace

Steps::Steps(const detail::Stage& stage, std::vector<OperandAccess>& accesses, bool is_single,
             bool columns, const Purpose& purpose) {
  Cutter(stage, accesses, columns, purpose, *this).cut(is_single);
}

}  // namespace lanefold::cpu
