// The planner's last step: the passes' programs, and the temporaries between them.
#include "planner/planner.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ir/fail.hpp"
#include "ir/faults.hpp"
#include "planner/axes.hpp"
#include "planner/batches.hpp"
#include "planner/checks.hpp"
#include "planner/costs.hpp"
#include "planner/groupings.hpp"
#include "planner/orderings.hpp"
#include "planner/pieces.hpp"
#include "planner/placement.hpp"
#include "planner/row_selection.hpp"
#include "planner/stage_writer.hpp"
#include "planner/temporaries.hpp"

namespace lanefold::detail {
namespace {

/// A stage's load from one of the request's arrays.
struct Load {
  Placement stage;
  bool in_step;  ///< whether each element takes the array's element of the same index
  bool by_index = false;
};

/// What one stage delivers.
struct StageOutputs {
  std::vector<int> folds;
  std::vector<int> outputs;
  std::vector<Piece> pieces;
  std::set<int> exports;         ///< items that later passes load
  std::set<int> segment_values;  ///< items of an epilogue that its own body reads
};

class Emitter {
 public:
  Emitter(const Request& request, const CostModel& model)
      : request_(request),
        model_(model),
        graph_(simplify(request, model)),
        placement_(place(request, graph_, model)),
        loads_(request.slots.size()) {}

  Schedule run() {
    passes().resize(placement_.domains.size());
    stage_outputs_.resize(passes().size());
    for (int item = 0; item < static_cast<int>(graph_.items.size()); ++item) {
      if (!graph_.items[item].live) continue;
      if (is_fold(graph_.items[item].prim))
        stage_outputs(placement_.items[item]).folds.push_back(item);
      if (graph_.items[item].prim != Prim::concat) continue;
      for (const Piece& piece : pieces_of(graph_, placement_, item))
        stage_outputs(piece.stage).pieces.push_back(piece);
    }
    for (int output = 0; output < static_cast<int>(graph_.outputs.size()); ++output) {
      const int value = graph_.outputs[output][0];
      if (graph_.items[value].prim == Prim::concat && fills_directly(request_, graph_, output)) {
        concat_targets_.add(value,
                            {false, static_cast<std::size_t>(request_.outputs[output].slot)});
      } else {
        stage_outputs(placement_.outputs[output]).outputs.push_back(output);
      }
    }
    // Backwards, so that a pass knows which of its items later ones load.
    for (int pass = static_cast<int>(passes().size()); pass-- > 0;) {
      passes()[pass].shape = placement_.domains[pass].shape;
      passes()[pass].phases = placement_.domains[pass].phases;
      const std::vector<int> of_body = members({pass, false});
      for (const int item : of_body) {
        if (is_segment_value(item, {pass, false}))
          stage_outputs({pass, true}).segment_values.insert(item);
      }
      emit({pass, false}, of_body, emit({pass, true}, members({pass, true}), {}));
    }
    const std::size_t preludes = resolve_hazards();
    std::vector<Pass> merged;
    for (std::size_t index = 0; index < passes().size(); ++index) {
      const IterationDomain domain{passes()[index].shape, along_of(index - preludes)};
      if (element_count(domain.results()) == 0) continue;
      Pass& pass = merged.emplace_back(std::move(passes()[index]));
      // A table finds its rows by itself, and a flat pass is faster.
      const bool needs_segments = pass.tables.empty() || !pass.folds.empty() || pass.body.lags();
      merge_axes(pass, needs_segments ? domain.along : ReductionAxes{});
    }
    passes() = std::move(merged);
    if (model_.gathers_rows && request_.hazards.empty())
      split_row_selections(passes(), temporaries_);
    form_batches(request_, passes(), concat_targets_.memory());
    schedule_.temporary_bytes = lay_out_temporaries(passes(), temporaries_);
    return std::move(schedule_);
  }

 private:
  std::vector<Pass>& passes() { return schedule_.passes; }
  StageOutputs& stage_outputs(Placement placement) {
    return stage_outputs_[placement.pass][placement.in_epilogue ? 1 : 0];
  }
  Stage& stage(Placement placement) {
    return placement.in_epilogue ? passes()[placement.pass].epilogue
                                 : passes()[placement.pass].body;
  }

  /// Of a placed pass; the copies around those are flat.
  [[nodiscard]] ReductionAxes along_of(std::size_t pass) const {
    return pass < placement_.domains.size() ? placement_.domains[pass].along : ReductionAxes{};
  }
  Shape shape_of(Placement placement) {
    return placement.in_epilogue ? placement_.domains[placement.pass].results()
                                 : passes()[placement.pass].shape;
  }

  /// `index` is that of a view. Until `lay_out_temporaries`, a temporary's is into `temporaries_`.
  int operand(Placement placement, bool is_temporary, std::size_t index) {
    const Layout& layout = is_temporary ? temporaries_[index].layout : graph_.views[index].layout;
    if (!is_temporary) index = graph_.views[index].slot;
    const DType type = is_temporary ? temporaries_[index].type : request_.slots[index].type;
    return operand(placement, {is_temporary, index, type,
                               layout.broadcast_to(shape_of(placement)).strides, layout.offset});
  }
  int operand(Placement placement, const Operand& wanted) {
    return index_of(stage(placement).operands, wanted);
  }

  std::size_t new_temporary(DType type, const Shape& shape) {
    check_shape("a temporary", shape, static_cast<std::int64_t>(2 * itemsize(type)));
    temporaries_.push_back({type, Layout::row_major(shape)});
    return temporaries_.size() - 1;
  }

  [[nodiscard]] bool is_loaded(int item, Placement placement) const {
    const int pass = placement_.items[item].pass;
    return pass >= 0 && pass < placement.pass;
  }

  [[nodiscard]] bool is_segment_value(int item, Placement placement) const {
    const Placement& own = placement_.items[item];
    return !placement.in_epilogue && own.in_epilogue && own.pass == placement.pass;
  }

  [[nodiscard]] bool is_prefix_pass(int output) const {
    return is_direct(graph_, graph_.outputs[output],
                     request_.slots[request_.outputs[output].slot].layout->shape);
  }

  /// The temporary in which an earlier pass leaves the item for this one.
  std::size_t import(int item) {
    const auto [entry, is_new] = temporary_of_.try_emplace(item);
    if (!is_new) return entry->second;
    entry->second = new_temporary(graph_.items[item].type, graph_.items[item].shape);
    if (graph_.items[item].prim == Prim::concat) {
      concat_targets_.add(item, {true, entry->second});
    } else {
      stage_outputs(placement_.items[item]).exports.insert(item);
    }
    return entry->second;
  }

  Operand addressed_by(Placement placement, const Item& item) {
    const Strides none = Layout{}.broadcast_to(shape_of(placement)).strides;
    if (reads_temporary(item)) return {true, import(item.args[0]), DType::uint8, none};
    const auto report = static_cast<std::int64_t>(item.part * sizeof(FaultReport));
    if (item.immediate < loads_.size()) loads_[item.immediate].push_back({placement, false, true});
    return {false, item.immediate, DType::uint8, none, report};
  }

  [[nodiscard]] Target target(Placement placement, bool is_temporary, std::size_t index, DType type,
                              const Layout& given, std::array<int, 2> values) const {
    const bool flattens = given.is_contiguous() && along_of(placement.pass).is_flat();
    const Layout layout = flattens ? Layout::row_major({element_count(given.shape)}) : given;
    return {{is_temporary, index, type, layout.strides}, layout.shape, values};
  }

  void add_to_prefix(Placement placement, const Item& item, std::unordered_map<int, int>& code_of,
                     bool is_temporary, std::size_t index) {
    std::optional<Prefix>& prefix = passes()[placement.pass].prefix;
    const bool selects = item.prim == Prim::select;
    if (!prefix) prefix = Prefix{.selects = selects, .term = code_of[item.args[0]]};
    if (!selects) {
      prefix->op = static_cast<Op>(item.immediate / 2);
      prefix->exclusive = item.immediate % 2 != 0;
      prefix->init = code_of[item.args[1]];
    }
    const Layout& layout =
        is_temporary ? temporaries_[index].layout : *request_.slots[index].layout;
    prefix->targets.push_back(target(placement, is_temporary, index, item.type, layout,
                                     {code_of[item.args[1]], code_of[item.args[2]]}));
  }

  void add_table(Placement placement, const Item& item, std::unordered_map<int, int>& code_of,
                 bool is_temporary, std::size_t index) {
    Stage& body = stage(placement);
    const Strides rows = Layout::row_major(item.shape).broadcast_to(item.shape).strides;
    Strides strides;
    for (int axis = 0, next = 0; axis < shape_of(placement).rank(); ++axis)
      strides.push_back(item.along.numbers_segments(axis) ? rows[next++] : 0);
    const Table& table = passes()[placement.pass].tables.emplace_back(
        Table{item.prim,
              code_of[item.args[0]],
              {code_of[item.args[1]], code_of[item.args[2]]},
              static_cast<int>(body.operands.size()),
              item.along.is_flat() ? -1 : static_cast<int>(body.code.size()),
              static_cast<std::int64_t>(item.immediate),
              element_count(item.shape)});
    body.operands.push_back({is_temporary, index, item.type, strides});
    if (table.row >= 0)
      body.code.push_back({.prim = Prim::iota,
                           .type = DType::int64,
                           .immediate = static_cast<std::uint64_t>(table.target)});
  }

  /// An epilogue has one element of everything else, but a row of these.
  void export_digits(Placement placement, int item) {
    const Item& digits = graph_.items[item];
    Strides strides =
        Layout::row_major(shape_of(placement)).broadcast_to(shape_of(placement)).strides;
    for (int axis = 0; axis < strides.rank(); ++axis) strides[axis] *= digits.shape[1];
    digits_of_[digits.args[0]] = static_cast<int>(stage(placement).operands.size());
    stage(placement).operands.push_back({true, temporary_of_[item], digits.type, strides});
  }

  /// For a table or a result of an ordering, which work in the memory that they fill.
  void add_filled(Placement placement, const Item& item, std::unordered_map<int, int>& code_of,
                  bool is_temporary, std::size_t index) {
    if (is_table(item.prim)) return add_table(placement, item, code_of, is_temporary, index);
    Pass& pass = passes()[placement.pass];
    const Item own = ordering_of(graph_, item);
    if (!pass.ordering) {
      const auto [value, mask, none] = body_operands(graph_, own);
      start_ordering(pass, own, code_of[value], code_of[mask],
                     own.prim == Prim::ranked ? std::optional(import(own.args[1])) : std::nullopt);
    }
    const Layout& layout =
        is_temporary ? temporaries_[index].layout : *request_.slots[index].layout;
    add_list_target(pass, own, item, {is_temporary, index, item.type, layout.strides});
  }

  /// The items that a stage computes or loads, in order.
  std::vector<int> members(Placement placement) {
    const StageOutputs& own = stage_outputs(placement);
    std::vector<int> pending(own.exports.begin(), own.exports.end());
    pending.insert(pending.end(), own.segment_values.begin(), own.segment_values.end());
    const auto need = [&pending](const auto& items) {
      std::copy_if(items.begin(), items.end(), std::back_inserter(pending),
                   [](int i) { return i >= 0; });
    };
    for (const Piece& piece : own.pieces) pending.push_back(piece.item);
    for (const int fold : own.folds) need(graph_.items[fold].args);
    for (const int output : own.outputs) {
      if (is_prefix_pass(output) || fills_directly(request_, graph_, output)) {
        need(body_operands(graph_, graph_.items[graph_.outputs[output][0]]));
      } else {
        need(graph_.outputs[output]);
      }
    }
    // Depth first, so that the order follows from the formula alone.
    std::vector<int> found;
    std::unordered_map<int, bool> is_done;
    std::ranges::reverse(pending);
    while (!pending.empty()) {
      const int index = pending.back();
      const Item& item = graph_.items[index];
      const auto [entry, is_new] = is_done.try_emplace(index, false);
      if (!is_new) {
        pending.pop_back();
        if (!std::exchange(entry->second, true)) found.push_back(index);
      } else if (!is_loaded(index, placement) && !is_segment_value(index, placement) &&
                 !is_fold_result(item.prim) && !reads_temporary(item)) {
        const std::array<int, 3> args = body_operands(graph_, item);
        need(std::array{args[2], args[1], args[0]});
      }
    }
    // Only the passes of a batch must look alike. The others keep the order that the user wrote.
    if (placement_.domains[placement.pass].cluster == 0) std::ranges::sort(found);
    return found;
  }

  /// Gives the value of each item. A body is given those of its epilogue.
  std::unordered_map<int, int> emit(Placement placement, const std::vector<int>& members,
                                    const std::unordered_map<int, int>& of_epilogue) {
    Stage& own = stage(placement);
    std::unordered_map<int, int> code_of{{-1, -1}};
    for (const int index : members) {
      const Item& item = graph_.items[index];
      Instruction instruction = item;
      if (is_loaded(index, placement)) {
        instruction = {.prim = Prim::array, .type = item.type};
        instruction.immediate = operand(placement, true, import(index));
      } else if (is_segment_value(index, placement)) {
        instruction = {.prim = Prim::segment_value, .type = item.type};
        instruction.immediate = of_epilogue.at(index);
      } else if (item.prim == Prim::reload) {
        // A view of the operand's temporary, with the layout of the item's iota.
        const Layout layout =
            graph_.views[graph_.items[item.immediate].immediate].layout.broadcast_to(
                shape_of(placement));
        const auto offset =
            static_cast<std::int64_t>(item.args[1] < 0 ? 0 : graph_.items[item.args[1]].immediate);
        instruction = {.prim = Prim::array,
                       .type = item.type,
                       .lagging = item.lagging,
                       .immediate = own.operands.size()};
        own.operands.push_back({true, import(item.args[0]), item.type, layout.strides, offset});
      } else if (item.prim == Prim::scan || item.prim == Prim::digits || is_table(item.prim) ||
                 is_ordered(item.prim) || item.prim == Prim::grouping ||
                 item.prim == Prim::group_states) {
        continue;
      } else if (item.prim == Prim::address) {
        instruction = {.prim = item.prim, .type = item.type, .immediate = own.operands.size()};
        own.operands.push_back(addressed_by(placement, item));
      } else if (item.prim == Prim::expand) {
        code_of[index] = code_of[item.args[0]];
        continue;
      } else if (item.prim == Prim::array || item.prim == Prim::iota) {
        instruction.immediate = operand(placement, false, item.immediate);
        const std::size_t slot = graph_.views[item.immediate].slot;
        loads_[slot].push_back({placement, !item.lagging && slot == item.immediate});
      } else if (is_fold_result(item.prim)) {
        const std::vector<int>& folds = stage_outputs({placement.pass, false}).folds;
        instruction.immediate = std::find(folds.begin(), folds.end(), item.args[0]) - folds.begin();
        instruction.args[0] = -1;
      } else {
        for (int& arg : instruction.args) arg = code_of[arg];
      }
      code_of[index] = static_cast<int>(own.code.size());
      own.code.push_back(instruction);
    }
    for (const int index : stage_outputs(placement).folds) {
      const Item& item = graph_.items[index];
      Fold fold{item.prim, code_of[item.args[0]], code_of[item.args[1]], item.indexed};
      fold.phase = placement_.items[index].phase;
      if (digits_of_.contains(index)) fold.digits = digits_of_[index];
      passes()[placement.pass].folds.push_back(fold);
    }
    for (const int output : stage_outputs(placement).outputs) {
      const std::array<int, 2>& values = graph_.outputs[output];
      if (is_prefix_pass(output)) {
        add_to_prefix(placement, graph_.items[values[0]], code_of, false,
                      request_.outputs[output].slot);
        continue;
      }
      if (fills_directly(request_, graph_, output)) {
        add_filled(placement, graph_.items[values[0]], code_of, false,
                   request_.outputs[output].slot);
        continue;
      }
      own.stores.push_back({operand(placement, false, request_.outputs[output].slot),
                            {code_of[values[0]], code_of[values[1]]}});
    }
    for (const Piece& piece : stage_outputs(placement).pieces) {
      for (const Operand& memory :
           concat_targets_.slices(graph_, temporaries_, piece, shape_of(placement)))
        own.stores.push_back({operand(placement, memory), {code_of[piece.item], -1}});
    }
    for (const int item : stage_outputs(placement).exports) {
      if (graph_.items[item].prim == Prim::scan) {
        add_to_prefix(placement, graph_.items[item], code_of, true, temporary_of_[item]);
      } else if (is_table(graph_.items[item].prim) || is_ordered(graph_.items[item].prim)) {
        add_filled(placement, graph_.items[item], code_of, true, temporary_of_[item]);
      } else if (graph_.items[item].prim == Prim::group_states) {
        add_group_states(passes()[placement.pass], graph_, graph_.items[item], code_of,
                         temporary_of_[item], [this](int of) { return import(of); });
      } else if (graph_.items[item].prim == Prim::digits) {
        export_digits(placement, item);
      } else {
        // The item's shape may differ from the stage's in axes of length 1.
        const Shape shape = shape_of(placement);
        const Operand memory{true, temporary_of_[item], graph_.items[item].type,
                             Layout::row_major(shape).broadcast_to(shape).strides};
        own.stores.push_back({operand(placement, memory), {code_of[item], -1}});
      }
    }
    return code_of;
  }

  /// Whether the output would be written before some element of the input is read.
  bool spoils(const Hazard& hazard) {
    const Placement placement = placement_.outputs[hazard.output];
    // A prefix operation's output need not have the shape of its pass.
    const bool in_step = hazard.overlap == Overlap::identical &&
                         element_count(request_.slots[hazard.slot].layout->shape) ==
                             passes()[placement.pass].count();
    return std::ranges::any_of(loads_[hazard.slot], [&](const Load& load) {
      if (load.stage.pass != placement.pass) return load.stage.pass > placement.pass;
      // A GPU's spare threads take some segments again, and would check what has been stored.
      if (load.by_index ||
          (!along_of(placement.pass).is_flat() && has_checks(passes()[placement.pass].body)))
        return true;
      // One segment is finished while others are still to be read.
      if (placement.in_epilogue) return !along_of(placement.pass).is_flat();
      return load.stage.in_epilogue || !in_step || !load.in_step;
    });
  }

  /// Outputs that would spoil an input go to a temporary, and are copied at the end. Gives how many
  /// passes it has put in front.
  std::size_t resolve_hazards() {
    std::set<int> staged;
    for (const Hazard& hazard : request_.hazards) {
      if (spoils(hazard)) staged.insert(hazard.output);
    }
    for (const Hazard& hazard : request_.hazards) {
      const Placement placement = placement_.outputs[hazard.output];
      if (!placement.in_epilogue && !staged.contains(hazard.output))
        passes()[placement.pass].in_place = true;
    }
    std::size_t preludes = 0;
    for (const int output : staged) {
      const Placement placement = placement_.outputs[output];
      const std::size_t slot = request_.outputs[output].slot;
      const DType type = request_.slots[slot].type;
      const Layout dense = Layout::row_major(request_.slots[slot].layout->shape);
      const std::size_t temporary = new_temporary(type, dense.shape);
      if (is_prefix_pass(output)) {
        for (Target& own : passes()[placement.pass].prefix->targets) {
          if (!own.operand.is_temporary && own.operand.index == slot)
            own = target(placement, true, temporary, type, dense, own.values);
        }
      } else {
        stage(placement).operands[operand(placement, false, slot)] = {true, temporary, type,
                                                                      dense.strides};
      }
      add_copy(slot, temporary, false);
      // What a selection does not fill must keep its values.
      if (graph_.items[graph_.outputs[output][0]].prim != Prim::select) continue;
      add_copy(slot, temporary, true);
      std::rotate(passes().begin() + std::ssize(stage_outputs_), passes().end() - 1,
                  passes().end());
      ++preludes;
    }
    const auto own_passes = passes().begin() + std::ssize(stage_outputs_);
    std::rotate(passes().begin(), own_passes, own_passes + static_cast<std::ptrdiff_t>(preludes));
    return preludes;
  }

  /// Appends a pass that copies a temporary to an output, or the other way.
  void add_copy(std::size_t slot, std::size_t temporary, bool to_temporary) {
    const DType type = request_.slots[slot].type;
    const Placement copy{static_cast<int>(passes().size()), false};
    passes().emplace_back().shape = request_.slots[slot].layout->shape;
    Instruction load{.prim = Prim::array, .type = part_of(type)};
    load.immediate = operand(copy, !to_temporary, to_temporary ? slot : temporary);
    const std::uint8_t parts = is_pair(type) ? 2 : 1;
    for (; load.part < parts; ++load.part) stage(copy).code.push_back(load);
    stage(copy).stores.push_back({operand(copy, to_temporary, to_temporary ? temporary : slot),
                                  {0, is_pair(type) ? 1 : -1}});
  }

  const Request& request_;
  const CostModel& model_;
  Simplified graph_;
  PassAssignment placement_;
  std::vector<std::array<StageOutputs, 2>> stage_outputs_;
  std::vector<std::vector<Load>> loads_;  ///< of each slot
  std::vector<Temporary> temporaries_;
  std::unordered_map<int, std::size_t> temporary_of_;
  std::unordered_map<int, int> digits_of_;  ///< `Fold::digits`, by the fold's item
  ConcatTargets concat_targets_;
  Schedule schedule_;
};

}  // namespace

Schedule plan(const Request& request, const CostModel& model) {
  return Emitter(request, model).run();
}

}  // namespace lanefold::detail
