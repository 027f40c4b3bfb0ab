#include "backends/cpu/windows/light_terms.hpp"

#include <bit>
#include <utility>

#include "backends/cpu/fold/fold_reductions.hpp"
#include "backends/cpu/windows/part_kernels.hpp"
#include "planner/stage_writer.hpp"

namespace lanefold::cpu {
namespace {

using detail::Fold;
using detail::Instruction;
using detail::Pass;
using detail::Prim;

void add_totals_as_floats(Pass& pass, std::int64_t width) {
  detail::StageWriter body(pass.body);
  for (Fold& fold : pass.folds) {
    const std::size_t bits =
        8 * itemsize(body.type_of(fold.value)) + std::bit_width(static_cast<std::uint64_t>(width));
    if (fold.kind != Prim::fold_total || bits > 53) continue;
    fold.kind = Prim::fold_sum;
    fold.value = body.cast(fold.value, DType::float64);
  }
  detail::StageWriter epilogue(pass.epilogue);
  std::vector<int> values;
  const auto renumber = [&values](int& value) { value = value < 0 ? value : values[value]; };
  for (Instruction step : std::exchange(pass.epilogue.code, {})) {
    std::ranges::for_each(step.args, renumber);
    const DType type = step.type;
    const bool was_total = step.prim == Prim::value && type == detail::wide_type &&
                           pass.folds[step.immediate].kind == Prim::fold_sum;
    if (was_total) step.type = DType::float64;
    const int value = epilogue.add(step);
    values.push_back(was_total ? epilogue.cast(epilogue.cast(value, DType::int64), type) : value);
  }
  for (detail::Store& store : pass.epilogue.stores) std::ranges::for_each(store.values, renumber);
}

}  // namespace

Pass with_single_terms(Pass pass) {
  detail::StageWriter body(pass.body);
  const auto narrowed = [&body](int value) {
    return body.cast(body[value].args[0], DType::float32);
  };
  for (Fold& fold : pass.folds) {
    const bool has_factor = fold.second >= 0 && !takes_mask(fold.kind);
    if (!takes_singles(fold.kind) || !is_widened(pass.body.code, fold.value) ||
        (has_factor && !is_widened(pass.body.code, fold.second)))
      continue;
    fold.value = narrowed(fold.value);
    if (has_factor) fold.second = narrowed(fold.second);
  }
  return pass;
}

Pass with_light_terms(Pass pass, std::int64_t width) {
  add_totals_as_floats(pass, width);
  return with_single_terms(std::move(pass));
}

}  // namespace lanefold::cpu
