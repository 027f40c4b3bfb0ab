// Wide integers occur only in scalars, so these kernels compute one element.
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
void combine(void* out, const Input* in, std::size_t /*n*/) {
  *static_cast<wide*>(out) = Function(*in[0].at<wide>(0), *in[1].at<wide>(0));
}

void widen(void* out, const Input* in, std::size_t /*n*/) {
  *static_cast<wide*>(out) = scalar::lf_wide_of_i64(*in[0].at<scalar::i64>(0));
}

void limb(void* out, const Input* in, std::size_t /*n*/) {
  *static_cast<scalar::u64*>(out) = in[0].at<wide>(0)->limb[*in[1].at<scalar::i32>(0)];
}

[[gnu::noinline]] double finish_real(const Input* in, bool root, detail::FloatFormat format) {
  return lf_finish_real(*in[0].at<wide>(0), *in[1].at<wide>(0), root, *in[2].at<scalar::i32>(0),
                        format.digits, format.finest);
}

[[gnu::noinline]] scalar::u64 finish_integer(const Input* in, bool root, DType type) {
  return lf_finish_integer(*in[0].at<wide>(0), *in[1].at<wide>(0), root, *in[2].at<scalar::i32>(0),
                           static_cast<scalar::i64>(detail::lowest(type)),
                           static_cast<scalar::u64>(detail::highest(type)));
}

template <class T, bool Root>
void finish(void* out, const Input* in, std::size_t /*n*/) {
  if constexpr (std::is_floating_point_v<T>) {
    *static_cast<T*>(out) = static_cast<T>(finish_real(in, Root, detail::format_of(dtype_of<T>)));
  } else {
    *static_cast<T*>(out) = static_cast<T>(finish_integer(in, Root, dtype_of<T>));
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
