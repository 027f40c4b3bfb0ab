#include "backends/cpu/fold/exact_adder.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace lanefold::cpu {
namespace {

using namespace scalar;

constexpr int finest_unit = -1074;
/// Above this, a counter could overflow.
constexpr int highest_top = 1008;
/// How far the error of a float64 product lies below the product, at both ends of its range.
constexpr int error_shift = 53;

/// What the exponent fields tell of a tile's terms.
struct Span {
  bool finite;
  int top;     ///< they are below 2^top
  int bottom;  ///< and multiples of 2^bottom
};

Span span_of(ExactTerms terms, const Extraction& found) {
  const int bias = terms == ExactTerms::float32 ? 127 : 1023;
  const int digits = terms == ExactTerms::float32            ? 24
                     : terms == ExactTerms::float32_products ? 48
                                                             : 53;
  return {found.greatest <= 2 * bias, found.greatest - bias + 1,
          std::max(found.least, 1) - bias - digits + 1};
}

/// The exponent of a level's unit. Its counters have room for their shares of `n` terms below
/// 2^top, or of what the level before leaves.
int unit_of(const ExactKernel& kernel, std::size_t n, int top, int level) {
  const int room =
      static_cast<int>(std::bit_width(n - 1)) - std::countr_zero(unsigned(kernel.lanes));
  return top + 1 - (level + 1) * (52 - room);
}

bool covers(const ExactKernel& kernel, std::size_t n, int top, const Span& span) {
  return kernel.levels > 0 && span.top <= top &&
         unit_of(kernel, n, top, kernel.levels - 1) <= span.bottom;
}

ExactTerms terms_of(DType type, bool products) {
  if (type == DType::float32) return products ? ExactTerms::float32_products : ExactTerms::float32;
  return products ? ExactTerms::float64_products : ExactTerms::float64;
}

}  // namespace

void ExactState::start() {
  lf_exact_clear(&total);
  uncarried = 0;
  kernel = 0;
  top = 0;
}

void ExactState::merge(const ExactState& other) {
  lf_exact_merge(&total, &other.total);
  uncarried = 0;
}

ExactAdder::ExactAdder(const detail::Stage& body, const detail::Fold& fold)
    : operands_(fold.operands()),
      terms_(terms_of(body.code[fold.value].type, fold.second >= 0)),
      kernels_(exact_kernels(terms_)),
      singles_(exact_singles(terms_)) {}

void ExactAdder::add(ExactState& state, const Input* values, std::size_t n) const {
  const std::array in{values[operands_[0]], values[operands_[1]]};
  const std::size_t whole = n - n % tile_padding;
  if (whole > 0) add_whole(state, in.data(), whole);
  if (whole < n) singles_.few(&state.total, in.data(), whole, n);
  state.uncarried += static_cast<std::int64_t>(n);
  if (state.uncarried < LF_EXACT_MOST_TERMS / 4) return;
  lf_exact_carry(&state.total);
  state.uncarried = 0;
}

void ExactAdder::add_whole(ExactState& state, const Input* in, std::size_t n) const {
  Extraction found;  // NOLINT(*-member-init): `extract` sets the levels that are used
  extract(state, in, n, found);
  const Span span = span_of(terms_, found);
  if (!span.finite) singles_.nonfinite(&state.total, in, 0, n);
  // Beside a term that is not finite, the others do not matter.
  if (state.total.flags != 0) return;

  // The error of a product that is nearly subnormal is itself rounded.
  const bool in_range =
      span.top < highest_top && (parts() == 1 || span.bottom - error_shift >= finest_unit);
  const bool done = in_range && covers(kernels_[state.kernel], n, state.top, span);
  if (done) deposit(state, found);

  // One bit to spare lets most next tiles fit.
  state.top = span.top + 1;
  const auto fewest = std::ranges::find_if(
      kernels_, [&](const ExactKernel& kernel) { return covers(kernel, n, state.top, span); });
  state.kernel = in_range && fewest != kernels_.end() ? fewest - kernels_.begin() : 0;
  if (done) return;
  if (state.kernel == 0) return singles_.many(&state.total, in, n);
  extract(state, in, n, found);
  deposit(state, found);
}

void ExactAdder::extract(const ExactState& state, const Input* in, std::size_t n,
                         Extraction& out) const {
  const ExactKernel& kernel = kernels_[state.kernel];
  for (int level = 0; level < kernel.levels; ++level) {
    const int unit = unit_of(kernel, n, state.top, level);
    out.exponents[0][level] = std::max(unit, finest_unit);
    out.exponents[1][level] = std::max(unit - error_shift, finest_unit);
  }
  kernel.run(in, n, out);
}

void ExactAdder::deposit(ExactState& state, const Extraction& found) const {
  for (int part = 0; part < parts(); ++part) {
    for (int level = 0; level < kernels_[state.kernel].levels; ++level) {
      const i64 count = found.counts[part][level];
      lf_exact_term term;
      lf_exact_split_integer(&term, count < 0, std::abs(count), 0, found.exponents[part][level]);
      lf_exact_add_term(&state.total, &term, LF_EXACT_NUMBER_DIGITS);
    }
  }
}

}  // namespace lanefold::cpu
