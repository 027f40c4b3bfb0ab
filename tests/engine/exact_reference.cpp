#include "exact_reference.hpp"

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace lanefold::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Format {
  int digits;
  int finest;  ///< the exponent of the least value
  int beyond;  ///< and that of the first power of two that overflows
};

Format format(DType type) {
  if (type == DType::float16) return {11, -24, 16};
  if (type == DType::bfloat16) return {8, -133, 128};
  return type == DType::float32 ? Format{24, -149, 128} : Format{53, -1074, 1024};
}

struct Big {
  explicit Big(int bits) {
    mpfr_init2(number, bits);
    mpfr_set_zero(number, 1);
  }
  ~Big() { mpfr_clear(number); }
  Big(const Big&) = delete;
  Big& operator=(const Big&) = delete;

  mpfr_t number;
};

double rounded(mpfr_t value, const Format& to) {
  if (mpfr_regular_p(value) == 0) return mpfr_get_d(value, MPFR_RNDN);
  const long unit = std::max<long>(mpfr_get_exp(value) - to.digits, to.finest);
  mpfr_div_2si(value, value, unit, MPFR_RNDN);
  mpfr_roundeven(value, value);
  mpfr_mul_2si(value, value, unit, MPFR_RNDN);
  const bool overflows = mpfr_regular_p(value) != 0 && mpfr_get_exp(value) > to.beyond;
  return overflows ? mpfr_sgn(value) * infinity : mpfr_get_d(value, MPFR_RNDN);
}

}  // namespace

Reals hostile_values(DType type, std::size_t count, std::mt19937_64& random) {
  const Format own = format(type);
  const int highest = own.beyond - own.digits;
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  const auto one_in = [&](int odds) { return between(1, odds) == 1; };

  // The exponents of the last digits lie in a window, which may move or sit at an end of the range.
  const int width = one_in(5) ? 2200 : between(0, one_in(2) ? 30 : 330);
  const auto new_window = [&] {
    if (one_in(2)) return between(-own.digits - 20, 0) - width / 2;
    return one_in(2) ? between(own.finest, highest) : one_in(2) ? own.finest : highest - width;
  };
  int window = new_window();
  const bool moves = one_in(4);
  const bool all_ones = one_in(4);
  const int sign = between(-1, 2);
  const bool sparse = one_in(4);
  const auto draw = [&] {
    if (moves && one_in(3000)) window = new_window();
    const std::uint64_t bits = all_ones ? ~std::uint64_t{0} : random();
    const double size = std::ldexp(static_cast<double>(bits >> (64 - own.digits)),
                                   between(std::clamp(window, own.finest, highest),
                                           std::clamp(window + width, own.finest, highest)));
    return (sparse && !one_in(20) ? 0 : size) * (std::abs(sign) == 1 ? sign : one_in(2) ? 1 : -1);
  };
  Reals values(count);
  std::ranges::generate(values, draw);

  if (count >= 4 && one_in(2)) {
    // All cancels but a number, half of its last digit, and perhaps the least bit either way.
    const std::size_t pairs = (count - 3) / 2;
    for (std::size_t i = 0; i < pairs; ++i) values[3 + pairs + i] = -values[3 + i];
    if (count % 2 == 0) values.back() = 0;
    const int unit = std::max(std::ilogb(values[0]), own.finest) - own.digits;
    values[1] = unit < own.finest ? 0 : std::ldexp(1, unit);
    values[2] = std::ldexp(between(-1, 1), own.finest);
    if (one_in(4)) values[0] = values[1] = 0;
    std::ranges::shuffle(values, random);
  }
  for (int left = count > 0 && one_in(8) ? between(1, 2) : 0; left > 0; --left)
    values[random() % count] = one_in(4) ? -std::nan("5") : one_in(2) ? infinity : -infinity;
  return values;
}

double true_result(Stat stat, std::span<const double> x, std::span<const double> y, DType result) {
  const bool squares = stat == Stat::norm_l2 || stat == Stat::norm_l2_squared;
  Big total(4300);
  Big term(106);
  for (std::size_t i = 0; i < x.size(); ++i) {
    mpfr_set_d(term.number, stat == Stat::norm_l1 ? std::abs(x[i]) : x[i], MPFR_RNDN);
    mpfr_mul_d(term.number, term.number, squares ? x[i] : stat == Stat::dot ? y[i] : 1, MPFR_RNDN);
    mpfr_add(total.number, total.number, term.number, MPFR_RNDN);
  }
  // With twice the bits, neither of these can land on a tie that it truly misses.
  Big value(9000);
  mpfr_div_ui(value.number, total.number, stat == Stat::mean ? x.size() : 1, MPFR_RNDN);
  if (stat == Stat::norm_l2) mpfr_sqrt(value.number, value.number, MPFR_RNDN);
  return rounded(value.number, format(result));
}

}  // namespace lanefold::test
