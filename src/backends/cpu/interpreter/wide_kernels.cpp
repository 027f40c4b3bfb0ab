// Wide integers occur only in the results of folds, so these kernels are plain loops.
#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/real_types.hpp"
#include "ir/ranges.hpp"
#include "lanefold/base/elements.hpp"
#include "portable/host.hpp"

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

double finish_real(const Input* in, std::size_t i, bool root, DType type) {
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
template <DType Half, bool Root>
void finish_half(void* out, const Input* in, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    const auto value = static_cast<float>(finish_real(in, i, Root, Half));
    static_cast<scalar::u16*>(out)[i] =
        Half == DType::float16 ? scalar::lf_narrow_f16(value) : scalar::lf_narrow_bf16(value);
  }
}

template <bool Root>
MapKernel find_finish(DType result) {
  if (result == DType::float16) return finish_half<DType::float16, Root>;
  if (result == DType::bfloat16) return finish_half<DType::bfloat16, Root>;
  return with_real_type(result, []<class T>(T) -> MapKernel { return finish<T, Root>; });
}

}  // namespace

MapKernel find_wide_kernel(Prim prim, DType result) {
  if (prim == Prim::add) return combine<scalar::lf_add_wide>;
  if (prim == Prim::sub) return combine<scalar::lf_sub_wide>;
  if (prim == Prim::mul) return combine<scalar::lf_mul_wide>;
  if (prim == Prim::cast) return widen;
  if (prim == Prim::limb) return limb;
  if (prim == Prim::root) return find_finish<true>(result);
  if (prim == Prim::quotient) return find_finish<false>(result);
  detail::impossible(prim_name(prim), " of wide integers");
}

}  // namespace lanefold::cpu
