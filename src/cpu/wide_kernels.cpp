// Wide integers occur only in the results of folds, so these kernels are plain loops.
#include "core/ranges.hpp"
#include "cpu/map_kernels.hpp"
#include "cpu/real_types.hpp"
#include "fold/host.hpp"
#include "lanefold/base/elements.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;
using scalar::wide;

template <wide (*Function)(wide, wide)>
void combine(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i)
    static_cast<wide*>(out)[i] = Function(*in[0].at<wide>(i), *in[1].at<wide>(i));
}

void widen(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i)
    static_cast<wide*>(out)[i] = scalar::lf_wide_of_i64(*in[0].at<scalar::i64>(i));
}

void limb(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i)
    static_cast<scalar::u64*>(out)[i] = in[0].at<wide>(i)->limb[*in[1].at<scalar::i32>(i)];
}

template <class T, bool Root>
void finish(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    const wide& above = *in[0].at<wide>(i);
    const wide& below = *in[1].at<wide>(i);
    const scalar::i32 scale = *in[2].at<scalar::i32>(i);
    T& result = static_cast<T*>(out)[i];
    if constexpr (std::is_floating_point_v<T>) {
      const detail::FloatFormat format = detail::format_of(dtype_of<T>);
      result =
          static_cast<T>(lf_finish_real(above, below, Root, scale, format.digits, format.finest));
    } else {
      using Limits = std::numeric_limits<T>;
      result = static_cast<T>(
          lf_finish_integer(above, below, Root, scale, Limits::min(), Limits::max()));
    }
  }
}

}  // namespace

MapKernel find_wide_kernel(Prim prim, DType result) {
  switch (prim) {
    case Prim::add: return combine<scalar::lf_add_wide>;
    case Prim::sub: return combine<scalar::lf_sub_wide>;
    case Prim::mul: return combine<scalar::lf_mul_wide>;
    case Prim::cast: return widen;
    case Prim::limb: return limb;
    default:
      return with_real_type(result, [prim]<class T>(T) -> MapKernel {
        return prim == Prim::root ? finish<T, true> : finish<T, false>;
      });
  }
}

}  // namespace lanefold::cpu
