#include "oracle.hpp"

#include <mpfr.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace lanefold::test {
namespace {

constexpr mpfr_rnd_t nearest = MPFR_RNDN;

/// An MPFR number that frees itself.
class Real {
 public:
  /// Over twice the digits of a double, so that roots and differences may be rounded twice.
  static constexpr mpfr_prec_t precision = 120;

  explicit Real(long double value = 0) {
    mpfr_init2(value_, precision);
    mpfr_set_ld(value_, value, nearest);
  }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;
  ~Real() { mpfr_clear(value_); }

  operator mpfr_ptr() { return value_; }

 private:
  mpfr_t value_;
};

// MPFR's own names for some of these are macros that need a plain pointer.
bool is_above(mpfr_srcptr x, double limit) {
  return mpfr_nan_p(x) == 0 && mpfr_cmp_d(x, limit) > 0;
}
bool is_below(mpfr_srcptr x, double limit) {
  return mpfr_nan_p(x) == 0 && mpfr_cmp_d(x, limit) < 0;
}

void divide_by_root_pi(mpfr_ptr x) {
  Real root;
  mpfr_const_pi(root, nearest);
  mpfr_sqrt(root, root, nearest);
  mpfr_div(x, x, root, nearest);
}

void erfcx(mpfr_ptr out, mpfr_srcptr x) {
  Real square;
  mpfr_sqr(square, x, nearest);
  if (!is_above(x, 1000)) {
    mpfr_erfc(out, x, nearest);
    mpfr_exp(square, square, nearest);
    mpfr_mul(out, out, square, nearest);
    return;
  }
  // The factors would leave MPFR's range, and the asymptotic series gains 17 bits a term.
  mpfr_set_d(out, 1, nearest);
  for (int k = 6; k > 0; --k) {
    mpfr_mul_d(out, out, k - 0.5, nearest);
    mpfr_div(out, out, square, nearest);
    mpfr_d_sub(out, 1, out, nearest);
  }
  mpfr_div(out, out, x, nearest);
  divide_by_root_pi(out);
}

/// erfcinv(y) for 0 < y <= 1, to about the precision of long double.
long double estimate_erfcinv(long double y) {
  long double x = std::sqrt(-std::log(y));
  for (int step = 0; step < 8; ++step) {
    const long double tail = std::erfc(x);
    x +=
        std::log(tail / y) * tail * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi_v<long double>);
  }
  return x;
}

/// Improves `x` as a solution of erf(x) = target or erfc(x) = target by a step of Newton's method.
void refine(mpfr_ptr x, long double target, bool complement) {
  Real error;
  Real slope;
  (complement ? mpfr_erfc : mpfr_erf)(error, x, nearest);
  mpfr_sub(error, error, Real(target), nearest);
  mpfr_sqr(slope, x, nearest);
  mpfr_d_sub(slope, 0, slope, nearest);
  mpfr_exp(slope, slope, nearest);
  mpfr_mul_d(slope, slope, complement ? -2 : 2, nearest);
  divide_by_root_pi(slope);
  mpfr_div(error, error, slope, nearest);
  mpfr_sub(x, x, error, nearest);
}

/// The inverse of erf at `x`, which is 1 - y. Whichever is the smaller in magnitude must be exact.
void inverse_erf(mpfr_ptr out, long double x, long double y) {
  if (x < 0) {
    inverse_erf(out, -x, y);
    mpfr_neg(out, out, nearest);
  } else if (!(y > 0)) {
    mpfr_set_d(out, y == 0 ? HUGE_VAL : std::nan(""), nearest);
  } else if (x == 0) {
    mpfr_set_ld(out, x, nearest);
  } else {
    mpfr_set_ld(out, x < 1e-9 ? x : estimate_erfcinv(y), nearest);
    refine(out, std::min(x, y), y < x);
  }
}

void erfcinv(mpfr_ptr out, long double y) { inverse_erf(out, 1 - y, y > 1 ? 2 - y : y); }

void normcdf(mpfr_ptr out, mpfr_srcptr x) {
  mpfr_sqrt_ui(out, 2, nearest);
  mpfr_div(out, x, out, nearest);
  mpfr_neg(out, out, nearest);
  mpfr_erfc(out, out, nearest);
  mpfr_div_d(out, out, 2, nearest);
}

void normcdfinv(mpfr_ptr out, long double p) {
  Real root;
  mpfr_sqrt_ui(root, 2, nearest);
  erfcinv(out, 2 * p);
  mpfr_mul(out, out, root, nearest);
  mpfr_neg(out, out, nearest);
}

void tgamma(mpfr_ptr out, mpfr_srcptr x) {
  // MPFR is slow to find that a result is out of range, as all beyond these limits are.
  constexpr double limit = 200;
  Real bounded;
  if (is_above(x, limit)) {
    mpfr_set_d(bounded, limit, nearest);
  } else if (is_below(x, -2 * limit)) {
    mpfr_fmod(bounded, x, Real(2), nearest);
    mpfr_sub_d(bounded, bounded, 2 * limit, nearest);
  } else {
    mpfr_add_d(bounded, x, -0.0, nearest);
  }
  mpfr_gamma(out, bounded, nearest);
}

void compute(Op op, mpfr_ptr out, long double a, long double b) {
  Real x(a);
  Real y(b);
  int sign = 0;
  // clang-format off
#define UNARY(name) case Op::name: mpfr_##name(out, x, nearest); break;
#define BINARY(name) case Op::name: mpfr_##name(out, x, y, nearest); break;
  switch (op) {
    UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt)
    UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp10) UNARY(exp2)
    UNARY(expm1) UNARY(j0) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(sin)
    UNARY(sinh) UNARY(sinpi) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(y0) UNARY(y1)
    BINARY(atan2) BINARY(fmod) BINARY(hypot) BINARY(pow) BINARY(remainder)
#undef UNARY
#undef BINARY
        // clang-format on
        case Op::erfcinv : erfcinv(out, a);
    break;
    case Op::erfcx: erfcx(out, x); break;
    case Op::erfinv: inverse_erf(out, a, 1 - std::fabs(a)); break;
    // For subnormals the value is just short of a tie, onto which it must not be rounded.
    case Op::j1: mpfr_j1(out, x, MPFR_RNDZ); break;
    case Op::lgamma: mpfr_lgamma(out, &sign, x, nearest); break;
    case Op::normcdf: normcdf(out, x); break;
    case Op::normcdfinv: normcdfinv(out, a); break;
    case Op::tgamma: tgamma(out, x); break;
    case Op::rcbrt:
    case Op::rsqrt:
      (op == Op::rcbrt ? mpfr_cbrt : mpfr_sqrt)(out, x, nearest);
      mpfr_d_div(out, 1, out, nearest);
      break;
    default: throw std::invalid_argument("no oracle for " + std::string(name(op)));
  }
}

}  // namespace

template <class T>
T correctly_rounded(Op op, T a, T b) {
  switch (op) {
    case Op::ceil: return std::ceil(a);
    case Op::copysign: return std::copysign(a, b);
    case Op::fabs: return std::fabs(a);
    case Op::fdim: return std::fdim(a, b);
    case Op::floor: return std::floor(a);
    case Op::fmax: return std::fmax(a, b);
    case Op::fmin: return std::fmin(a, b);
    case Op::logb: return std::logb(a);
    case Op::nextafter: return std::nextafter(a, b);
    case Op::rint: return std::rint(a);
    case Op::round: return std::round(a);
    case Op::trunc: return std::trunc(a);
    default: break;
  }
  Real result;
  compute(op, result, a, b);
  if constexpr (std::is_same_v<T, float>) {
    return mpfr_get_flt(result, nearest);
  } else {
    return mpfr_get_d(result, nearest);
  }
}

template float correctly_rounded(Op, float, float);
template double correctly_rounded(Op, double, double);

}  // namespace lanefold::test
