#include "sweep.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <type_traits>
#include <utility>

#include "oracle.hpp"

namespace lanefold::test {
namespace {

/// Where a function is most used, and the magnitudes of its zeros, poles, limits and seams.
struct Terrain {
  double low;
  double high;
  std::vector<double> landmarks;
};

template <class T>
Terrain terrain_of(Op op) {
  using Limits = std::numeric_limits<T>;
  using std::numbers::ln2, std::numbers::ln10, std::numbers::pi, std::numbers::sqrt2;
  const double top = std::log(double{Limits::max()});
  const double normal = -std::log(double{Limits::min()});
  const double bottom = -std::log(double{Limits::denorm_min()}) + ln2;
  const auto exponential = [&](double unit) -> Terrain {
    return {-bottom / unit, top / unit, {top / unit, normal / unit, bottom / unit, ln2 / 2 / unit}};
  };
  const auto gaussian = [&](double unit) -> Terrain {
    const double end = unit * std::sqrt(bottom);
    return {-end, end, {end, unit * std::sqrt(top - ln2), 3, 4, 6}};
  };
  switch (op) {
    case Op::exp:
    case Op::expm1: return exponential(1);
    case Op::exp2: return exponential(ln2);
    case Op::exp10: return exponential(ln10);
    case Op::cosh:
    case Op::sinh: return {-top, top, {top, top + ln2, ln2 / 2}};
    case Op::tanh: return {-20, 20, {0.75}};
    case Op::acos:
    case Op::asin:
    case Op::atanh: return {-1, 1, {sqrt2 / 2}};
    case Op::acosh:
    case Op::asinh:
    case Op::log:
    case Op::log10:
    case Op::log1p:
    case Op::log2: return {0, 4, {sqrt2, sqrt2 / 2, sqrt2 - 1, 1 - sqrt2 / 2, 0x1p28}};
    case Op::cos:
    case Op::sin:
    case Op::tan: return {-0x1p15, 0x1p15, {pi / 4, pi / 2, pi, 0x1p15, 0x1p20}};
    case Op::erf: return {-6, 6, {4, 6}};
    case Op::erfc:
    case Op::erfcx: return gaussian(1);
    case Op::normcdf: return gaussian(sqrt2);
    case Op::erfinv: return {-1, 1, {0.9908}};
    case Op::erfcinv: return {0, 2, {0.0092, 1.9908}};
    case Op::normcdfinv: return {0, 1, {0.0046, 0.9954}};
    case Op::j0: return {-20, 20, {2.404825557695773, 5.520078110286311, 8}};
    case Op::j1: return {-20, 20, {3.8317059702075125, 7.015586669815619, 8}};
    case Op::y0: return {0, 20, {0.8935769662791675, 3.957678419314858, 7.086051060301773, 8}};
    case Op::y1: return {0, 20, {2.197141326031017, 5.429681040794135, 8, 2 / pi / Limits::max()}};
    case Op::lgamma: return {-30, 30, {2.2637, 8, 24, Limits::max() / (top - std::log(top) - 1)}};
    case Op::tgamma: return {-190, 175, {8, 35.0401, 171.6243769563027, 1.0 / Limits::max()}};
    default: return {-100, 100, {0.5 / Limits::epsilon(), 1 / Limits::epsilon()}};
  }
}

template <class T>
class Sampler {
 public:
  explicit Sampler(Op op)
      : op_(op), terrain_(terrain_of<T>(op)), random_(static_cast<unsigned>(op)) {
    terrain_.landmarks.insert(terrain_.landmarks.end(), {0.5, 1, 2});
  }

  T argument() {
    switch (below(10)) {
      case 0:
      case 1: return any_bits();
      case 2:
      case 3: return between(terrain_.low, terrain_.high);
      case 4: return between(-2, 2);
      case 5: return between(-8, 8);
      case 6: return either_sign(std::exp2(between(-digits - 4, digits + 4)));
      case 7:
        return either_sign(
            std::exp2(between(Limits::min_exponent - digits, Limits::min_exponent + digits)));
      case 8: return either_sign(beside(terrain_.landmarks[below(terrain_.landmarks.size())]));
      default: return either_sign(beside(period() * std::floor(std::exp2(between(0, 21)))));
    }
  }

  /// A second argument, half of the time one that is related to the first.
  T partner(T a) {
    if (below(2) == 0) return argument();
    if (op_ == Op::pow) {
      const double exponent = between(Limits::min_exponent - digits, Limits::max_exponent + 1);
      const double power = (below(4) == 0 ? beside(Limits::max_exponent) : exponent) /
                           std::log2(std::fabs(double{a}));
      return static_cast<T>(a < 0 ? std::rint(power) : power);
    }
    const double ratio =
        below(2) == 0 ? std::exp2(between(-4, digits + 4)) : beside(0.5 * (1 + below(40)));
    return either_sign(a / ratio);
  }

 private:
  using Limits = std::numeric_limits<T>;
  static constexpr int digits = Limits::digits;

  // The standard's distributions differ between libraries; the engine does not.
  std::size_t below(std::size_t count) { return random_() % count; }
  double between(double low, double high) {
    return low + (high - low) * (random_() >> 11) * 0x1p-53;
  }
  T either_sign(double x) { return static_cast<T>(below(2) == 0 ? x : -x); }

  T any_bits() {
    using Bits = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;
    const T x = std::bit_cast<T>(static_cast<Bits>(random_()));
    return std::isnan(x) ? Limits::quiet_NaN() : x;
  }

  /// At a relative distance of any order from a quarter down to nothing.
  double beside(double x) { return x + x * either_sign(std::exp2(between(-digits - 2, -2))); }

  [[nodiscard]] double period() const {
    return op_ == Op::sin || op_ == Op::cos || op_ == Op::tan ? std::numbers::pi / 2 : 0.5;
  }

  Op op_;
  Terrain terrain_;
  std::mt19937_64 random_;
};

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T x : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{1.5}, T{2}, T{3},
                    T{8}, 1 / Limits::epsilon(), Limits::max(), Limits::infinity()}) {
    for (const T near : {std::nextafter(x, T{0}), x, std::nextafter(x, Limits::infinity())}) {
      values.insert(values.end(), {near, -near});
    }
  }
  return values;
}

/// Fewer for the functions that take MPFR tens of microseconds.
std::size_t affordable_count(Op op) {
  switch (op) {
    case Op::erf:
    case Op::erfc:
    case Op::erfcinv:
    case Op::erfcx:
    case Op::erfinv:
    case Op::j0:
    case Op::j1:
    case Op::lgamma:
    case Op::normcdf:
    case Op::normcdfinv:
    case Op::tgamma:
    case Op::y0:
    case Op::y1: return 6000;
    default: return 30000;
  }
}

}  // namespace

template <class T>
Arguments<T> sweep_arguments(Op op, std::size_t count) {
  Arguments<T> arguments;
  const std::vector<T> specials = special_values<T>();
  if (arity(op) == 1) {
    arguments.a = specials;
  } else {
    for (const T a : specials) {
      arguments.a.insert(arguments.a.end(), specials.size(), a);
      arguments.b.insert(arguments.b.end(), specials.begin(), specials.end());
    }
  }
  Sampler<T> sampler(op);
  for (std::size_t i = 0; i < count; ++i) {
    arguments.a.push_back(sampler.argument());
    if (arity(op) == 2) arguments.b.push_back(sampler.partner(arguments.a.back()));
  }
  return arguments;
}

template <class T>
std::vector<Case<T>> sweep_cases(Op op, std::size_t density) {
  const auto [a, b] = sweep_arguments<T>(op, affordable_count(op) * density);
  std::vector<Case<T>> cases;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const T second = b.empty() ? T{0} : b[i];
    cases.push_back({a[i], second, correctly_rounded(op, a[i], second)});
  }
  return cases;
}

template Arguments<float> sweep_arguments(Op, std::size_t);
template Arguments<double> sweep_arguments(Op, std::size_t);
template std::vector<Case<float>> sweep_cases(Op, std::size_t);
template std::vector<Case<double>> sweep_cases(Op, std::size_t);

}  // namespace lanefold::test
