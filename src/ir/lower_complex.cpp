#include "ir/lower_complex.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "ir/lower.hpp"
#include "ir/ranges.hpp"
#include "ir/shorthand.hpp"

namespace lanefold::detail {
namespace {

/// As in NumPy, whole powers up to this are products.
constexpr double most_factors = 100;

Ref like(const Ref& x, double value) { return make_literal(value, x->type); }
Ref is_zero(const Ref& x) { return call(Op::eq, x, like(x, 0)); }

/// The magnitudes of the parts, scaled so that their modulus is neither infinite nor subnormal.
struct Scaled {
  explicit Scaled(const Parts& z) {
    const Ref larger = call(Op::fmax, call(Op::abs, z.re), call(Op::abs, z.im));
    is_huge = call(Op::gt, larger, like(larger, 0x1p100));
    is_tiny = call(Op::lt, larger, like(larger, 0x1p-100));
    const Ref factor = choose(0x1p-4, 0x1p60, 1, larger);
    re = mul(call(Op::abs, z.re), factor);
    modulus = call(Op::hypot, re, mul(z.im, factor));
  }

  [[nodiscard]] Ref choose(double if_huge, double if_tiny, double otherwise,
                           const Ref& type) const {
    return where(is_huge, like(type, if_huge),
                 where(is_tiny, like(type, if_tiny), like(type, otherwise)));
  }

  Ref is_huge;
  Ref is_tiny;
  Ref re;
  Ref modulus;
};

Ref whole_power(const Ref& base, int power) {
  if (power < 0) return whole_power(call(Op::div, make_weak(1), base), -power);
  if (power == 1) return base;
  const Ref even = call(Op::square, whole_power(base, power / 2));
  return power % 2 == 0 ? even : mul(even, base);
}

}  // namespace

Parts complex_exp(const Parts& z) {
  const Ref size = call(Op::exp, z.re);
  const Ref cosine = call(Op::cos, z.im);
  const Ref sine = call(Op::sin, z.im);
  // A size that overflows may still give parts that do not.
  const Ref root = call(Op::exp, mul(z.re, like(size, 0.25)));
  const Ref has_no_angle = call(Op::logical_not, call(Op::isfinite, z.im));
  const Ref is_at_an_end = call(Op::logical_and, call(Op::isinf, z.re), has_no_angle);
  const auto careful = [&](const Ref& share) {
    return where(call(Op::isinf, size), mul(mul(mul(mul(share, root), root), root), root),
                 mul(share, size));
  };
  const Ref im = where(call(Op::logical_and, is_at_an_end, is_zero(size)), size, careful(sine));
  const Ref is_usual = call(Op::isfinite, add(size, z.im));
  return {mostly(is_usual, mul(size, cosine), where(is_at_an_end, size, careful(cosine))),
          mostly(is_usual, mul(size, sine), where(is_zero(z.im), z.im, im))};
}

Parts complex_log(const Parts& z) {
  constexpr double ln2 = std::numbers::ln2;
  const Scaled scaled(z);
  const Ref far = add(call(Op::log, scaled.modulus), scaled.choose(4 * ln2, -60 * ln2, 0, z.re));
  // Near the unit circle the modulus has lost the digits that matter, but exact squares have them.
  const Ref a = call(Op::maximum, call(Op::abs, z.re), call(Op::abs, z.im));
  const Ref b = call(Op::minimum, call(Op::abs, z.re), call(Op::abs, z.im));
  const auto error = [](const Ref& x) { return call(Op::fma, x, x, call(Op::negate, mul(x, x))); };
  const Ref excess = add(add(add(mul(a, a), like(a, -1)), mul(b, b)), add(error(a), error(b)));
  const Ref near = mul(call(Op::log1p, excess), like(a, 0.5));
  return {where(call(Op::lt, call(Op::abs, excess), like(a, 0.75)), near, far),
          call(Op::atan2, z.im, z.re)};
}

Parts complex_sqrt(const Parts& z) {
  const Scaled scaled(z);
  const Ref size = call(Op::abs, z.im);
  const Ref is_infinite = call(Op::isinf, z.im);
  const Ref root = call(Op::sqrt, mul(add(scaled.re, scaled.modulus), like(z.re, 0.5)));
  const Ref larger = where(is_infinite, size, mul(root, scaled.choose(4, 0x1p-30, 1, z.re)));
  const Ref smaller = where(call(Op::logical_or, is_zero(larger), is_infinite), size,
                            call(Op::div, size, add(larger, larger)));
  const Ref is_left = call(Op::lt, z.re, like(z.re, 0));
  return {where(is_left, smaller, larger),
          call(Op::copysign, where(is_left, larger, smaller), z.im)};
}

Ref complex_pow(const Ref& base, const Ref& exponent, const Ref& given) {
  if (given->weak && !as_scalar(*given).number.is_complex()) {
    const auto power = as_scalar(*given).number.as<double>();
    if (power == 0.5) return call(Op::sqrt, base);
    if (power != 0 && power == std::rint(power) && std::abs(power) <= most_factors)
      return whole_power(base, static_cast<int>(power));
  }
  // The logarithm's rounding error grows with the result's exponent.
  const auto widened = [](const Ref& z) { return convert(z, DType::complex128); };
  const Ref general =
      convert(call(Op::exp, mul(widened(exponent), call(Op::log, widened(base)))), base->type);
  const Ref nan = make_literal(std::numeric_limits<double>::quiet_NaN(), part_of(base->type));
  const Ref re = split(exponent).re;
  const Ref of_zero = where(call(Op::gt, re, like(re, 0)), like(re, 0), nan);
  return where(truth(exponent), where(truth(base), general, pair(base->type, of_zero, of_zero)),
               make_weak(1));
}

}  // namespace lanefold::detail
