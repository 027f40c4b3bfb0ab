#include "backends/cpu/groups/group_runner.hpp"

#include "backends/cpu/fold/row_sums.hpp"
#include "backends/cpu/run/access.hpp"
#include "backends/cpu/run/segment_layout.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {

std::unique_ptr<detail::Kernel> make_group_runner(const detail::Pass& pass,
                                                  std::optional<Isa> target) {
  if (summed_matrix(pass) != nullptr) return make_grouped_columns(pass, target);
  if (auto runner = make_grouped_rows(pass, target)) return runner;
  const std::int64_t segments = pass.segments();
  const bool across = segments >= tuning::fewest_grouped_columns &&
                      (pass.segment_length() < tuning::short_segment ||
                       (segments_interleave(pass) &&
                        pass.shape[pass.segment_rank - 1] >= tuning::fewest_grouped_columns));
  return across ? make_grouped_columns(pass, target) : make_grouped_tables(pass, target);
}

const detail::Operand* summed_matrix(const detail::Pass& pass) {
  // Sorting the positions costs more than shorter rows would gain.
  constexpr std::int64_t fewest_columns = 64;
  const auto adds = [&pass](const detail::Fold& fold) { return !only_counts(pass, fold); };
  if (pass.shape.rank() != 2 || pass.segment_rank != 1 || pass.shape[1] == 0 ||
      pass.segments() < fewest_columns || std::ranges::count_if(pass.folds, adds) != 1)
    return nullptr;
  const std::optional<int> term = summed_single(pass.body, *std::ranges::find_if(pass.folds, adds));
  if (!term) return nullptr;
  const detail::Instruction& load = pass.body.code[*term];
  if (load.prim != detail::Prim::array || load.lagging) return nullptr;
  const detail::Operand& matrix = pass.body.operands[load.immediate];
  return matrix.type == DType::float32 && matrix.strides[0] == 1 ? &matrix : nullptr;
}

Body label_body(const detail::Pass& pass, std::optional<Isa> target) {
  const detail::Pass line = body_over(segments_last(pass), pass.shape.rank() - pass.segment_rank);
  return {line, false, {{pass.grouping->label}, {}, 1}, tiling_of(line), target};
}

Readers term_readers(const detail::Pass& pass) {
  Readers readers;
  for (const detail::Fold& fold : pass.folds) {
    if (!only_counts(pass, fold)) readers += {{fold.value, fold.second}, {fold.value}, 1};
  }
  return readers;
}

bool only_counts(const detail::Pass& pass, const detail::Fold& fold) {
  const detail::Instruction& term = pass.body.code[fold.value];
  return fold.kind == detail::Prim::fold_total && term.prim == detail::Prim::literal &&
         term.immediate == 1;
}

GroupStates::GroupStates(const detail::Pass& pass, std::size_t fold)
    : shape_(pass.segment_shape()),
      operand_(pass.epilogue.operands[pass.grouping->states[fold].operand]),
      step_(pass.grouping->states[fold].step) {}

scalar::wide* GroupStates::at(const detail::Arguments& arguments, std::int64_t segment,
                              std::int64_t group) const {
  return reinterpret_cast<scalar::wide*>(arguments.address(operand_)) +
         offset_of(shape_, operand_.strides, segment) + group * step_;
}

}  // namespace lanefold::cpu
