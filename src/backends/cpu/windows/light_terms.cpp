#include "backends/cpu/windows/light_terms.hpp"

#include <algorithm>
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
  const std::size_t given = pass.folds.size();
  std::vector<std::size_t> upper_halves(given);  // of each total of 64 bits, the fold of that
  for (std::size_t index = 0; index < given; ++index) {
    const Fold fold = pass.folds[index];
    const DType type = body.type_of(fold.value);
    const std::size_t bits = std::min<std::size_t>(8 * itemsize(type), 32);
    if (fold.kind != Prim::fold_total ||
        bits + std::bit_width(static_cast<std::uint64_t>(width)) > 53)
      continue;
    const auto sum_of = [&](int term, DType narrow) {
      return Fold{Prim::fold_sum, body.cast(body.cast(term, narrow), DType::float64), -1, false};
    };
    pass.folds[index] = sum_of(fold.value, itemsize(type) < 8 ? type : DType::uint32);
    if (itemsize(type) < 8) continue;
    upper_halves[index] = pass.folds.size();
    pass.folds.push_back(sum_of(body.apply(Prim::right_shift, fold.value, body.literal(32, type)),
                                detail::integer_of(detail::is_signed(type), 4)));
  }
  detail::StageWriter epilogue(pass.epilogue);
  const auto widened = [&](int value) { return epilogue.cast(value, detail::wide_type); };
  const auto total = [&](std::size_t fold) {
    const int sum = epilogue.add({.prim = Prim::value, .type = DType::float64, .immediate = fold});
    return widened(epilogue.cast(sum, DType::int64));
  };
  std::vector<int> values;
  const auto renumber = [&values](int& value) { value = value < 0 ? value : values[value]; };
  for (Instruction step : std::exchange(pass.epilogue.code, {})) {
    std::ranges::for_each(step.args, renumber);
    const bool was_total = step.prim == Prim::value && step.type == detail::wide_type &&
                           pass.folds[step.immediate].kind == Prim::fold_sum;
    values.push_back(was_total ? total(step.immediate) : epilogue.add(step));
    if (!was_total || upper_halves[step.immediate] == 0) continue;
    const int upper = total(upper_halves[step.immediate]);
    const int unit = widened(epilogue.literal(0x1p32, DType::int64));
    values.back() =
        epilogue.apply(Prim::add, values.back(), epilogue.apply(Prim::mul, upper, unit));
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
