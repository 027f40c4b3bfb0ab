#include "judge.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <type_traits>

#include "evaluate.hpp"

namespace lanefold::test {
namespace {

template <class T>
constexpr bool is_float32 = std::is_same_v<T, float>;

using Row = std::vector<std::string>;

std::vector<Row> read_table(const std::string& file) {
  const char* folder = std::getenv("LANEFOLD_TEST_DATA");
  const std::string path = (folder != nullptr ? folder : LANEFOLD_TEST_DATA) + ("/math/" + file);
  std::ifstream stream(path);
  if (!stream) throw std::runtime_error("cannot read " + path);
  std::vector<Row> rows;
  for (std::string line; std::getline(stream, line);) {
    std::istringstream fields(line);
    Row& row = rows.emplace_back();
    for (std::string field; std::getline(fields, field, '\t');) row.push_back(field);
  }
  return rows;
}

/// The place of `x` among the values of its type, with both zeros at 0.
template <class T>
std::int64_t rank(T x) {
  const std::int64_t size =
      std::bit_cast<std::conditional_t<is_float32<T>, std::int32_t, std::int64_t>>(std::fabs(x));
  return std::signbit(x) ? -size : size;
}

template <class T>
std::uint64_t distance(T x, T y) {
  return static_cast<std::uint64_t>(rank(std::max(x, y))) -
         static_cast<std::uint64_t>(rank(std::min(x, y)));
}

template <class T>
std::optional<double> absolute_bound(Op op, const Case<T>& given) {
  const bool bessel = op == Op::j0 || op == Op::j1 || op == Op::y0 || op == Op::y1;
  if (bessel && std::fabs(given.a) >= 8) return is_float32<T> ? 2.2e-6 : 5e-12;
  // ulp.tsv states no bound among the negative zeros of lgamma. Ours is that of a value of 16.
  const double first = is_float32<T> ? -10.001 : -23.0001;
  const double last = is_float32<T> ? -2.264 : -2.2637;
  if (op == Op::lgamma && given.a >= first && given.a <= last) {
    return allowed_error<T>(op) * std::numeric_limits<T>::epsilon() *
           std::max<double>(16, std::fabs(given.expected));
  }
  return std::nullopt;
}

template <class T>
bool sign_of_zero_is_open(Op op, const Case<T>& given) {
  return op == Op::erfcinv || op == Op::normcdfinv || (op == Op::j1 && std::isinf(given.a)) ||
         ((op == Op::fmax || op == Op::fmin) && given.a == given.b);
}

/// Whether a zero or an infinity is the exact result, and not that of an underflow or an overflow.
template <class T>
bool is_special_value(Op op, const Case<T>& given) {
  if (given.expected != 0 && !std::isinf(given.expected)) return false;
  const auto special = [](T x) { return x == 0 || std::isinf(x) || std::fabs(x) == 1; };
  if (arity(op) == 2) return special(given.a) || special(given.b);
  const bool at_halves =
      op == Op::sinpi || op == Op::cospi || op == Op::erfcinv || op == Op::normcdfinv;
  return special(given.a) || at_halves || (op == Op::lgamma && given.a <= 2);
}

}  // namespace

std::vector<Op> math_ops() {
  std::vector<Op> ops;
  for (const Op op : all_ops) {
    if (detail::info(op).rule == detail::OpRule::math) ops.push_back(op);
  }
  return ops;
}

template <class T>
std::vector<Case<T>> reference_cases(Op op) {
  static const std::vector<Row> rows = read_table("reference.tsv");
  const auto number = [](const std::string& text) {
    return static_cast<T>(std::strtod(text.c_str(), nullptr));
  };
  std::vector<Case<T>> cases;
  for (const Row& row : rows) {
    if (row.at(0) == name(op) && row.at(1) == (is_float32<T> ? "float32" : "float64")) {
      cases.push_back({number(row.at(2)), number(row.at(3)), number(row.at(4))});
    }
  }
  return cases;
}

template <class T>
std::uint64_t allowed_error(Op op) {
  // The tables leave out atan2. These are its bounds in their source, the CUDA programming guide.
  if (op == Op::atan2) return is_float32<T> ? 3 : 2;
  static const std::vector<Row> rows = read_table("ulp.tsv");
  for (const Row& row : rows) {
    if (row.at(0) == name(op)) return std::stoull(row.at(is_float32<T> ? 1 : 2));
  }
  throw std::invalid_argument("ulp.tsv has no row for " + std::string(name(op)));
}

template <class T>
std::uint64_t error_of(Op op, const Case<T>& given, T result) {
  if (std::isnan(result) || std::isnan(given.expected)) {
    return std::isnan(result) == std::isnan(given.expected) ? 0 : wrong;
  }
  if (result == given.expected) {
    return std::signbit(result) == std::signbit(given.expected) || sign_of_zero_is_open(op, given)
               ? 0
               : wrong;
  }
  if (is_special_value(op, given)) return wrong;
  if (const auto bound = absolute_bound(op, given)) {
    return std::fabs(result - given.expected) <= *bound ? 0 : wrong;
  }
  return distance(result, given.expected);
}

template <class T>
Worst worst_of(Op op, const std::vector<Case<T>>& cases) {
  std::vector<T> a;
  std::vector<T> b;
  for (const Case<T>& given : cases) {
    a.push_back(given.a);
    if (arity(op) == 2) b.push_back(given.b);
  }
  const std::vector<T> results = evaluate<T>(op, a, b);
  Worst worst;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::uint64_t error = error_of(op, cases[i], results.at(i));
    if (error <= worst.error) continue;
    std::ostringstream text;
    text << std::hexfloat << name(op) << '(' << a[i];
    if (!b.empty()) text << ", " << b[i];
    text << ") gave " << results[i] << " for " << cases[i].expected;
    worst = {error, text.str()};
  }
  return worst;
}

#define INSTANTIATE(T)                                    \
  template std::vector<Case<T>> reference_cases(Op);      \
  template std::uint64_t allowed_error<T>(Op);            \
  template std::uint64_t error_of(Op, const Case<T>&, T); \
  template Worst worst_of(Op, const std::vector<Case<T>>&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace lanefold::test
