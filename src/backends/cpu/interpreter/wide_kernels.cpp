// Wide integers occur only in the results of folds, so these kernels are plain loops. Groups and
// windows have a result for every few elements, so short operands take short cuts.
#include <array>
#include <functional>
#include <limits>

#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/real_types.hpp"
#include "ir/narrow_floats.hpp"
#include "ir/ranges.hpp"
#include "lanefold/base/elements.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;
using scalar::wide;

/// Word by word: a copy of a whole one would wait for the stores that made it.
void write(wide& to, __int128_t value) {
  to.limb[0] = static_cast<scalar::u64>(value);
  to.limb[1] = static_cast<scalar::u64>(value >> 64);
  to.limb[2] = to.limb[3] = to.limb[4] = static_cast<scalar::u64>(value >> 127);
}

template <class Operation, wide (*Function)(wide, wide)>
void combine(void* out, const Input* in, std::size_t n) {
  const std::array given{in[0], in[1]};
  for (std::size_t i = 0; i < n; ++i) {
    const wide& a = *given[0].at<wide>(i);
    const wide& b = *given[1].at<wide>(i);
    if (lf_wide_short(a) && lf_wide_short(b)) {
      const __int128_t result = Operation()(__int128_t{static_cast<scalar::i64>(a.limb[0])},
                                            __int128_t{static_cast<scalar::i64>(b.limb[0])});
      write(static_cast<wide*>(out)[i], result);
    } else {
      static_cast<wide*>(out)[i] = Function(a, b);
    }
  }
}

void widen(void* out, const Input* in, std::size_t n) {
  const Input given = in[0];
  for (std::size_t i = 0; i < n; ++i) write(static_cast<wide*>(out)[i], *given.at<scalar::i64>(i));
}

void limb(void* out, const Input* in, std::size_t n) {
  const std::array given{in[0], in[1]};
  for (std::size_t i = 0; i < n; ++i)
    static_cast<scalar::u64*>(out)[i] = given[0].at<wide>(i)->limb[*given[1].at<scalar::i32>(i)];
}

[[gnu::always_inline]] inline double finish_real(const Input* in, std::size_t i, bool root,
                                                 DType type) {
  const detail::FloatFormat format = detail::format_of(type);
  return lf_finish_real(*in[0].at<wide>(i), *in[1].at<wide>(i), root, *in[2].at<scalar::i32>(i),
                        format.digits, format.finest);
}

template <class T, bool Root>
void finish(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    T& result = static_cast<T*>(out)[i];
    if constexpr (std::is_floating_point_v<T>) {
      result = static_cast<T>(finish_real(in, i, Root, dtype_of<T>));
    } else {
      using Limits = std::numeric_limits<T>;
      result = static_cast<T>(lf_finish_integer(*in[0].at<wide>(i), *in[1].at<wide>(i), Root,
                                                *in[2].at<scalar::i32>(i), Limits::min(),
                                                Limits::max()));
    }
  }
}

/// The rounded value is one of the format's, or beyond them all, so narrowing rounds no further.
template <class T, bool Root>
void finish_narrow(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i)
    static_cast<T*>(out)[i] = T(finish_real(in, i, Root, dtype_of<T>));
}

template <bool Root>
MapKernel find_finish(DType result) {
  if (detail::is_narrow_float(result)) {
    return detail::with_narrow_float<MapKernel>(
        result, []<DType Type>() { return finish_narrow<detail::NarrowFloat<Type>, Root>; });
  }
  return with_real_type(result, []<class T>(T) -> MapKernel { return finish<T, Root>; });
}

}  // namespace

MapKernel find_wide_kernel(Prim prim, DType result) {
  if (prim == Prim::add) return combine<std::plus<>, scalar::lf_add_wide>;
  if (prim == Prim::sub) return combine<std::minus<>, scalar::lf_sub_wide>;
  if (prim == Prim::mul) return combine<std::multiplies<>, scalar::lf_mul_wide>;
  if (prim == Prim::cast) return widen;
  if (prim == Prim::limb) return limb;
  if (prim == Prim::root) return find_finish<true>(result);
  if (prim == Prim::quotient) return find_finish<false>(result);
  detail::impossible(prim_name(prim), " of wide integers");
}

}  // namespace lanefold::cpu
