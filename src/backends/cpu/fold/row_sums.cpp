#include "backends/cpu/fold/row_sums.hpp"

#include <algorithm>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fold/row_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Adds the columns from `first`, in strips of `Vectors` and then in narrower ones.
template <std::size_t Vectors, class D>
HWY_INLINE void add_strips(D d, double* sums, bool has_sums, const float* const* rows,
                           std::size_t count, std::size_t first, std::size_t width) {
  constexpr std::size_t lanes = hn::MaxLanes(D());
  for (; first + Vectors * lanes <= width; first += Vectors * lanes) {
    hn::Vec<D> strip[Vectors];  // NOLINT(*-c-arrays): a template would drop its attributes
    for (std::size_t i = 0; i < Vectors; ++i)
      strip[i] = has_sums ? hn::LoadU(d, sums + first + i * lanes) : hn::Zero(d);
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t i = 0; i < Vectors * lanes; i += 64 / sizeof(float))
        prefetch(rows[row + listed_ahead] + first + i);
      for (std::size_t i = 0; i < Vectors; ++i) {
        const auto terms = hn::LoadU(hn::Rebind<float, D>(), rows[row] + first + i * lanes);
        strip[i] = hn::Add(strip[i], hn::PromoteTo(d, terms));
      }
    }
    for (std::size_t i = 0; i < Vectors; ++i) hn::StoreU(strip[i], d, sums + first + i * lanes);
  }
  if (first == width) return;
  if constexpr (Vectors > 1) {
    add_strips<Vectors / 2>(d, sums, has_sums, rows, count, first, width);
  } else if constexpr (lanes > 1) {
    add_strips<1>(hn::CappedTag<double, 1>(), sums, has_sums, rows, count, first, width);
  }
}

}  // namespace

void sum_rows(double* sums, const float* const* rows, std::size_t count, std::size_t width) {
  for (std::size_t done = 0; done < count; done += listed_ahead) {
    add_strips<8>(hn::ScalableTag<double>(), sums, done > 0, rows + done,
                  std::min(listed_ahead, count - done), 0, width);
  }
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

std::optional<int> summed_single(const detail::Stage& body, const detail::Fold& fold) {
  const detail::Instruction& term = body.code[fold.value];
  if (fold.kind != detail::Prim::fold_sum || term.prim != detail::Prim::cast ||
      body.code[term.args[0]].type != DType::float32)
    return std::nullopt;
  return term.args[0];
}

RowSumKernel find_row_sum_kernel() { return LANEFOLD_FOR_ISA(sum_rows); }

}  // namespace lanefold::cpu
#endif
