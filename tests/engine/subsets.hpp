// A plain reference for statistics of chosen elements, as groups and windows are.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "support/numbers.hpp"
#include "support/samples.hpp"

namespace lanefold::test {

/// The elements of one result, each with the index that argmin would give.
using Subset = std::vector<std::pair<long double, std::int64_t>>;

/// A value, and the size that its rounding errors go by.
struct Wanted {
  long double value;
  long double size = 0;
};

inline Wanted plainly(Stat stat, const Subset& subset, bool is_float) {
  const auto n = static_cast<long double>(subset.size());
  const long double nothing = is_float ? NAN : 0;
  long double sum = 0;
  long double magnitudes = 0;
  long double product = 1;
  const Subset::value_type* least = nullptr;
  const Subset::value_type* most = nullptr;
  for (const auto *each = subset.data(), *end = each + subset.size(); each != end; ++each) {
    const long double x = each->first;
    sum += x;
    magnitudes += x < 0 ? -x : x;
    if (stat == Stat::prod) product *= x;
    if (least == nullptr || (!std::isnan(least->first) && !(x >= least->first))) least = each;
    if (most == nullptr || (!std::isnan(most->first) && !(x <= most->first))) most = each;
  }
  const auto total = [&subset](const auto& term) {
    long double all = 0;
    for (const auto& each : subset) all += term(each.first);
    return all;
  };
  if (stat == Stat::sum) return {sum, magnitudes};
  if (stat == Stat::mean) return {sum / n, magnitudes / n};
  if (stat == Stat::max) return {most != nullptr ? most->first : nothing};
  if (stat == Stat::argmin)
    return {static_cast<long double>(least != nullptr ? least->second : -1)};
  if (stat == Stat::prod) return {product, std::fabs(product) * n};
  if (stat == Stat::logsumexp) {
    const long double top = most != nullptr ? most->first : -INFINITY;
    if (!std::isfinite(top)) return {top};
    const long double value =
        top + std::log(total([top](long double x) { return std::exp(x - top); }));
    return {value, std::fabs(value) + 1};
  }
  if (stat == Stat::rms) {
    const long double value = std::sqrt(total([](long double x) { return x * x; }) / n);
    return {value, value};
  }
  EXPECT_EQ(stat, Stat::var);
  // About an element, so that the reference itself does not cancel.
  const long double origin = subset.empty() ? 0 : subset.front().first;
  const long double centre = total([origin](long double x) { return x - origin; }) / n;
  const long double value =
      total([&](long double x) { return (x - origin - centre) * (x - origin - centre); }) / n;
  return {value, value};
}

/// Evaluates the statistics together. `subset(i)` gives the elements of result `i`.
inline void expect_statistics(const std::vector<Stat>& stats, const AnyExpr& x,
                              const StatOptions& options, const Shape& shape,
                              const std::function<Subset(std::int64_t)>& subset) {
  std::vector<AnyExpr> results;
  results.reserve(stats.size());
  for (const Stat stat : stats) results.push_back(expression(stat, std::array{x}, options));
  const std::vector<AnyArray> arrays = read(results);
  std::vector<std::vector<Value>> got;
  for (const AnyArray& array : arrays) {
    ASSERT_EQ(array.shape(), shape);
    got.push_back(values_of(array));
  }
  for (std::int64_t i = 0; i < arrays.front().size(); ++i) {
    const Subset elements = subset(i);
    for (std::size_t each = 0; each < stats.size(); ++each) {
      const DType type = arrays[each].dtype();
      const auto [value, size] = plainly(stats[each], elements, detail::is_float(x.dtype()));
      const long double one = got[each][i].real();
      const long double tolerance = type == DType::float64   ? 0x1p-46
                                    : type == DType::float32 ? 0x1p-22
                                                             : 0;
      const long double largest = type == DType::float32 ? std::numeric_limits<float>::max()
                                                         : std::numeric_limits<double>::max();
      const long double least = type == DType::float32 ? 0x1p-149 : 0x1p-1074;
      if (one == value || (one != one && value != value) ||
          std::fabs(one - value) <= tolerance * size + least ||
          (std::fabs(value) > largest && one == value * INFINITY))
        continue;
      FAIL() << name(stats[each]) << " of " << name(x.dtype()) << to_string(x.shape())
             << ", result " << i << " of " << to_string(shape) << " is " << one << ", not " << value
             << "; it has " << elements.size();
    }
  }
}

/// Ordinary values near `centre`. With `rare`, about that many are huge, tiny, infinite or NaN.
inline std::vector<double> with_outliers(std::int64_t count, DType type, int rare,
                                         double centre = 0) {
  std::minstd_rand random(count);
  std::vector<double> values(count);
  for (double& value : values) value = centre + static_cast<double>(random() % 200001) / 1237 - 80;
  const double huge = type == DType::float64 ? 1e308 : 3e38;
  const std::array outliers{huge, -huge, 1e15, 1 / huge, HUGE_VAL, -HUGE_VAL, std::nan(""), huge};
  for (int i = 0; i < rare && detail::is_float(type); ++i)
    values[random() % count] = outliers[i % outliers.size()];
  return values;
}

}  // namespace lanefold::test
