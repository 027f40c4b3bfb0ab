// Wide integers occur only in the results of folds, so these kernels are plain loops. Groups and
// windows have a result for every few elements, so short operands take short cuts.
#include <array>
#include <cmath>
#include <functional>
#include <optional>

#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/real_types.hpp"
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

/// Whether it is an int64.
bool is_short(const wide& x) {
  const auto signs = static_cast<scalar::u64>(static_cast<scalar::i64>(x.limb[0]) >> 63);
  return ((x.limb[1] ^ signs) | (x.limb[2] ^ signs) | (x.limb[3] ^ signs) | (x.limb[4] ^ signs)) ==
         0;
}

template <class Operation, wide (*Function)(wide, wide)>
void combine(void* out, const Input* in, std::size_t n) {
  const std::array given{in[0], in[1]};
  for (std::size_t i = 0; i < n; ++i) {
    const wide& a = *given[0].at<wide>(i);
    const wide& b = *given[1].at<wide>(i);
    if (is_short(a) && is_short(b)) {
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

/// `lf_finish_real` of float32 or float64, without a scale, from an estimate of about 100 bits.
/// Nothing if the operands are too long for that, or if it is too near a tie.
template <class T, bool Root>
std::optional<T> finish_quickly(const wide& numerator, const wide& den) {
  const bool negative = lf_wide_negative(numerator);
  const wide num = negative ? lf_sub_wide(scalar::lf_wide(0, 0), numerator) : numerator;
  const scalar::u64 too_long = num.limb[1] >> 42 | num.limb[2] | num.limb[3] | num.limb[4] |
                               (den.limb[0] - 1) >> 53 | den.limb[1] | den.limb[2] | den.limb[3] |
                               den.limb[4];
  if (too_long != 0) return std::nullopt;
  const auto real = [](scalar::u64 bits) {
    return static_cast<double>(static_cast<scalar::i64>(bits));
  };
  const double upper = real(num.limb[1] << 11 | num.limb[0] >> 53) * 0x1p53;
  const double lower = real(num.limb[0] << 11 >> 11);
  const double whole = upper + lower;
  if (whole == 0) return T{0};
  const double divisor = real(den.limb[0]);
  const double quotient = whole / divisor;
  const double value = Root ? std::sqrt(quotient) : quotient;
  double rest = 0;
  if constexpr (sizeof(T) == 8) {
    const double remainder = std::fma(-quotient, divisor, whole) + (upper - whole + lower);
    rest = Root ? (std::fma(-value, value, quotient) * divisor + remainder) / (2 * value * divisor)
                : remainder / divisor;
  }
  const double margin = value * (sizeof(T) == 8 ? 0x1p-90 : 0x1p-48);
  const auto below = static_cast<T>(value + (rest - margin));
  if (below != static_cast<T>(value + (rest + margin))) return std::nullopt;
  return negative ? -below : below;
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
      const std::optional<T> quick =
          *in[2].at<scalar::i32>(i) == 0
              ? finish_quickly<T, Root>(*in[0].at<wide>(i), *in[1].at<wide>(i))
              : std::nullopt;
      result = quick ? *quick : static_cast<T>(finish_real(in, i, Root, dtype_of<T>));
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
  if (result == DType::float16) return finish_narrow<float16, Root>;
  if (result == DType::bfloat16) return finish_narrow<bfloat16, Root>;
  if (result == DType::float8_e4m3fn) return finish_narrow<float8_e4m3fn, Root>;
  if (result == DType::float8_e5m2) return finish_narrow<float8_e5m2, Root>;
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
