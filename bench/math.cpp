// The speed of each math function against a plain loop over the C library, on one core and in
// cache.
//
// Usage: math [FUNCTION...]. LANEFOLD_ISA caps the instruction set.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numbers>
#include <random>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lanefold/lanefold.hpp"

namespace lanefold {
namespace {

constexpr std::size_t length = 1 << 14;

template <class T>
constexpr DType dtype = std::is_same_v<T, float> ? DType::float32 : DType::float64;

template <class T>
struct Arrays {
  alignas(64) std::array<T, length> a;
  alignas(64) std::array<T, length> b;
  alignas(64) std::array<T, length> ours;
  alignas(64) std::array<T, length> theirs;
};

/// The one door to the library: a call that computes `op` of `a` and `b` into `ours`.
template <class T>
std::function<void()> prepare(Op op, Arrays<T>& arrays) {
  const std::array<AnyExpr, 2> operands{view(arrays.a), view(arrays.b)};
  return [op, operands, out = view(arrays.ours)] {
    run(into(out, lanefold::expression(op, std::span(operands).first(arity(op)))));
  };
}

template <class T>
struct Contest {
  Op op;
  /// The arguments are uniform between these.
  double low;
  double high;
  void (*loop)(Arrays<T>&);
  /// What the loop computes, if the C library lacks the function.
  std::string_view stand_in;
};

template <class T, auto Function>
void loop(Arrays<T>& arrays) {
  for (std::size_t i = 0; i < length; ++i) arrays.theirs[i] = Function(arrays.a[i], arrays.b[i]);
}

template <class T>
std::vector<Contest<T>> contests() {
  constexpr T pi = std::numbers::pi_v<T>;
  constexpr T sqrt2 = std::numbers::sqrt2_v<T>;
  using std::cbrt, std::cos, std::erf, std::erfc, std::exp, std::sin, std::sqrt;
  // clang-format off
#define ROW(op, low, high, value, stand_in) \
  {Op::op, low, high, loop<T, [](T a, [[maybe_unused]] T b) -> T { return value; }>, stand_in}
#define UNARY(op, low, high) ROW(op, low, high, std::op(a), "")
#define BINARY(op, low, high) ROW(op, low, high, std::op(a, b), "")
#define POSIX(op, low, high) ROW(op, low, high, dtype<T> == DType::float32 ? op##f(a) : ::op(a), "")
#define LACKING(op, low, high, value) ROW(op, low, high, value, #value)
  return {
      UNARY(acos, -1, 1), UNARY(acosh, 1, 10), UNARY(asin, -1, 1), UNARY(asinh, -10, 10),
      UNARY(atan, -10, 10), UNARY(atanh, -1, 1), UNARY(cbrt, -100, 100), UNARY(ceil, -100, 100),
      UNARY(cos, -10, 10), UNARY(cosh, -10, 10), LACKING(cospi, -2, 2, cos(pi * a)),
      UNARY(erf, -3, 3), UNARY(erfc, -3, 6), LACKING(erfcinv, 0, 2, erfc(a)),
      LACKING(erfcx, -2, 8, exp(a * a) * erfc(a)), LACKING(erfinv, -1, 1, erf(a)),
      UNARY(exp, -10, 10), POSIX(exp10, -10, 10), UNARY(exp2, -10, 10), UNARY(expm1, -2, 2),
      UNARY(fabs, -100, 100), UNARY(floor, -100, 100), POSIX(j0, 0, 20), POSIX(j1, 0, 20),
      UNARY(lgamma, 0, 20), UNARY(log, 0, 100), UNARY(log10, 0, 100), UNARY(log1p, -1, 10),
      UNARY(log2, 0, 100), UNARY(logb, -100, 100), LACKING(normcdf, -5, 5, erfc(-a / sqrt2) / 2),
      LACKING(normcdfinv, 0, 1, erfc(-a / sqrt2) / 2), LACKING(rcbrt, -100, 100, 1 / cbrt(a)),
      UNARY(rint, -100, 100), UNARY(round, -100, 100), LACKING(rsqrt, 0, 100, 1 / sqrt(a)),
      UNARY(sin, -10, 10), UNARY(sinh, -10, 10), LACKING(sinpi, -2, 2, sin(pi * a)),
      UNARY(sqrt, 0, 100), UNARY(tan, -10, 10), UNARY(tanh, -5, 5), UNARY(tgamma, -10, 20),
      UNARY(trunc, -100, 100), POSIX(y0, 0, 20), POSIX(y1, 0, 20),
      BINARY(atan2, -10, 10), BINARY(copysign, -10, 10), BINARY(fdim, -10, 10),
      BINARY(fmax, -10, 10), BINARY(fmin, -10, 10), BINARY(fmod, -100, 100),
      BINARY(hypot, -100, 100), BINARY(nextafter, -10, 10), BINARY(pow, 0, 10),
      BINARY(remainder, -100, 100),
  };
  // clang-format on
}

double nanoseconds_per_element(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         length;
}

/// Whether the results are close enough to be of the same function. Accuracy has its own tests.
template <class T>
bool results_agree(Op op, const Arrays<T>& arrays) {
  const bool stand_in_is_the_inverse =
      op == Op::erfinv || op == Op::erfcinv || op == Op::normcdfinv;
  return stand_in_is_the_inverse || std::ranges::equal(arrays.ours, arrays.theirs, [](T x, T y) {
           return x == y ||
                  std::fabs(x - y) <= 1000 * std::numeric_limits<T>::epsilon() * (1 + std::fabs(y));
         });
}

/// Prints a row for each wanted function and appends its speed-up. False if results disagree.
template <class T>
bool measure(const std::vector<std::string_view>& wanted, std::vector<double>& speedups) {
  static Arrays<T> arrays;
  std::mt19937 random(1);
  for (const Contest<T>& contest : contests<T>()) {
    const std::string function(name(contest.op));
    if (!wanted.empty() && std::ranges::count(wanted, function) == 0) continue;
    std::uniform_real_distribution<double> uniform(contest.low, contest.high);
    for (T& x : arrays.a) x = static_cast<T>(uniform(random));
    for (T& x : arrays.b) x = static_cast<T>(uniform(random));

    // The best of rounds in turn, so that both sides see the same machine.
    const std::function<void()> call = prepare(contest.op, arrays);
    double ours = HUGE_VAL;
    double theirs = HUGE_VAL;
    for (int round = 0; round < 5; ++round) {
      for (int i = 0; i < 20; ++i) ours = std::min(ours, nanoseconds_per_element(call));
      for (int i = 0; i < 20; ++i)
        theirs = std::min(theirs, nanoseconds_per_element([&] { contest.loop(arrays); }));
    }
    if (!results_agree(contest.op, arrays)) {
      std::fprintf(stderr, "%s disagrees with the C library\n", function.c_str());
      return false;
    }
    speedups.push_back(theirs / ours);
    std::printf("%-11s %-8s %8.2f %8.2f %8.2f  %s\n", function.c_str(),
                std::string(name(dtype<T>)).c_str(), ours, theirs, theirs / ours,
                std::string(contest.stand_in).c_str());
  }
  return true;
}

int print_table(const std::vector<std::string_view>& wanted) {
  std::printf("%zu elements, %s; times in ns per element\n", length,
              Device().description().c_str());
  std::printf("%-11s %-8s %8s %8s %8s  %s\n", "function", "type", "lanefold", "libm", "speed-up",
              "stand-in");
  std::vector<double> speedups;
  if (!measure<float>(wanted, speedups) || !measure<double>(wanted, speedups)) return EXIT_FAILURE;
  if (speedups.empty()) {
    std::fputs("no math function has such a name\n", stderr);
    return EXIT_FAILURE;
  }
  double log_sum = 0;
  for (const double speedup : speedups) log_sum += std::log(speedup);
  std::printf("geometric mean %.2f, least %.2f\n", std::exp(log_sum / speedups.size()),
              std::ranges::min(speedups));
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace lanefold

int main(int argc, char** argv) try {
  return lanefold::print_table({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
