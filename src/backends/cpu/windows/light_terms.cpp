#include "backends/cpu/windows/light_terms.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "backends/cpu/fold/fold_reductions.hpp"
#include "backends/cpu/windows/part_kernels.hpp"
#include "planner/stage_writer.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {
namespace {

using detail::Fold;
using detail::Instruction;
using detail::Pass;
using detail::Prim;

int sum_in(detail::StageWriter& epilogue, std::size_t fold) {
  return epilogue.add({.prim = Prim::value, .type = DType::float64, .immediate = fold});
}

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
    return widened(epilogue.cast(sum_in(epilogue, fold), DType::int64));
  };
  rewrite(pass.epilogue, [&](const Instruction& step) {
    const bool was_total = step.prim == Prim::value && step.type == detail::wide_type &&
                           pass.folds[step.immediate].kind == Prim::fold_sum;
    if (!was_total) return epilogue.add(step);
    const int lower = total(step.immediate);
    if (upper_halves[step.immediate] == 0) return lower;
    const int upper = total(upper_halves[step.immediate]);
    const int unit = widened(epilogue.literal(0x1p32, DType::int64));
    return epilogue.apply(Prim::add, lower, epilogue.apply(Prim::mul, upper, unit));
  });
}

}  // namespace

Pass with_single_terms(Pass pass) {
  detail::StageWriter body(pass.body);
  for (Fold& fold : pass.folds) {
    if (takes_singles(fold.kind) && is_from_single(pass.body.code, fold.value))
      fold.value = body.cast(body[fold.value].args[0], DType::float32);
  }
  return pass;
}

Pass with_light_terms(Pass pass, std::int64_t width) {
  add_totals_as_floats(pass, width);
  return with_single_terms(std::move(pass));
}

std::optional<ModestForm> modest_form(Pass pass, std::int64_t width, bool of_floats) {
  detail::StageWriter body(pass.body);
  const double largest_whole =
      std::ldexp(1.0, 53 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(width))));
  int is_too_large = -1;
  std::vector<bool> was_scaled;
  for (Fold& fold : pass.folds) {
    was_scaled.push_back(of_floats && fold.kind == Prim::fold_scaled_sum);
    if (!was_scaled.back() &&
        (fold.kind != Prim::fold_total || itemsize(body.type_of(fold.value)) < 8))
      continue;
    fold = {Prim::fold_sum, body.cast(fold.value, DType::float64), -1, false};
    const int size = body.apply(Prim::abs, fold.value);
    // As `lf_is_ordinary`; but a plain sum is also right for NaN.
    const int own = body.test(
        Prim::lte, body.literal(was_scaled.back() ? LF_ORDINARY_LIMIT : largest_whole), size);
    is_too_large = is_too_large < 0 ? own : body.apply(Prim::bitwise_or, is_too_large, own);
  }
  if (is_too_large < 0) return std::nullopt;
  detail::StageWriter epilogue(pass.epilogue);
  rewrite(pass.epilogue, [&](const Instruction& step) {
    if (!is_fold_result(step.prim) || !was_scaled[step.immediate] || step.prim == Prim::value)
      return epilogue.add(step);
    if (step.prim == Prim::unit) return epilogue.literal(1);
    // A part has no residue. As in a state, that of a sum that is not finite is NaN.
    const int sum = sum_in(epilogue, step.immediate);
    return epilogue.apply(Prim::sub, sum, sum);
  });
  return ModestForm{with_light_terms(std::move(pass), width), is_too_large};
}

}  // namespace lanefold::cpu
