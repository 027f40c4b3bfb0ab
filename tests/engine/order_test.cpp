// Sorts, top_k and quantiles, against a stable sort of each line on the host.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include "portable/order.hpp"
#include "support/numbers.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

std::vector<DType> types_for(const Device& device, DType of_pocl) {
  if (is_slow_to_compile(device)) return {of_pocl};
  std::vector<DType> types(all_dtypes.begin(), all_dtypes.end());
  std::erase_if(types, detail::is_pair);
  return types;
}

/// Half the elements repeat others. Floats have both zeros and infinities, and their first few are
/// NaN with several bit patterns.
AnyArray awkward(DType type, int64_t count, int64_t nans = 0) {
  const AnyArray array = random_array(type, count, count);
  const std::size_t size = itemsize(type);
  auto* bytes = static_cast<char*>(array.data());
  std::minstd_rand random(count);
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
  const std::uint64_t infinity = scalar::infinity_bits(type);
  for (int64_t i = 0; i < count; ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes + (random() % 2 == 0 ? i : random() % (i + 1)) * size, size);
    if (infinity != 0 && random() % 16 == 0)
      bits = (random() % 2 == 0 ? sign : 0) | (random() % 4 == 0 ? infinity : 0);
    std::memcpy(bytes + i * size, &bits, size);
  }
  for (int64_t i = 0; infinity != 0 && i < nans; ++i) {
    const std::uint64_t bits = (i % 2 == 0 ? sign : 0) | infinity | infinity >> 1 | i % 7;
    std::memcpy(bytes + random() % count * size, &bits, size);
  }
  return array;
}

std::vector<std::uint64_t> bits_of(const AnyArray& array) {
  const AnyArray host = copy_to(Device(), array);
  std::vector<std::uint64_t> bits(host.size());
  const std::size_t size = itemsize(host.dtype());
  for (std::size_t i = 0; i < bits.size(); ++i)
    std::memcpy(&bits[i], static_cast<const char*>(host.data()) + i * size, size);
  return bits;
}

/// The lines of a matrix along an axis; or, with none, all the elements of any array.
class Lines {
 public:
  Lines(const AnyArray& x, std::optional<int> axis, bool is_masked)
      : x_(x), axis_(axis), count_(axis ? x.shape()[1 - *axis] : 1), length_(x.size() / count_) {
    bits_ = bits_of(x);
    for (const Value& value : values_of(copy_to(Device(), x))) values_.push_back(value.real());
    keeps_.assign(x.size(), 1);
    if (!is_masked) return;
    // The second line keeps nothing, and the third one element.
    std::minstd_rand random(3);
    for (int64_t line = 0; line < count_; ++line) {
      for (int64_t i = 0; i < length_; ++i)
        keeps_[at(line, i, length_)] = line == 1 ? 0 : line == 2 ? i == 0 : random() % 3 > 0;
    }
    mask_ = copy_to(x.device(), view(keeps_).reshape(x.shape()));
  }

  void expect_sorted(bool descending) const {
    const SortOptions options{dims(), descending};
    Lines(x_, axis_, false)
        .expect_first(sort(x_, options), argsort(x_, options), length_, descending);
  }

  void expect_top(int64_t k, bool largest) const {
    const auto [values, indices] = top_k(x_, k, TopKOptions{largest, mask_, dims()});
    expect_first(values, indices, k, largest);
  }

  void expect_neighbours(int count) const {
    std::vector<double> levels{0.5, 1, 0, 0.999};
    while (std::ssize(levels) < count) levels.push_back(std::fmod(0.37 * std::ssize(levels), 1));
    levels.resize(count);
    const auto of = [&](QuantileMethod method) {
      return quantile(x_, levels, QuantileOptions{method, mask_, dims()});
    };
    const std::vector<AnyArray> got =
        read(std::vector<AnyExpr>{of(QuantileMethod::lower), of(QuantileMethod::higher)});
    const std::vector<Value> lower = values_of(got[0]);
    const std::vector<Value> higher = values_of(got[1]);
    for (int64_t line = 0; line < count_; ++line) {
      const std::vector<int64_t> order = order_of(line, false);
      const bool has_none = order.empty() || std::isnan(value(line, order.back()));
      for (int i = 0; i < count; ++i) {
        const double place = levels[i] * static_cast<double>(std::ssize(order) - 1);
        for (const auto& [all, rank] :
             {std::pair(&lower, std::floor(place)), {&higher, std::ceil(place)}}) {
          const long double one = (*all)[i * count_ + line].real();
          ASSERT_TRUE(has_none ? is_nothing(one)
                               : one == value(line, order[static_cast<int64_t>(rank)]))
              << describe() << ", line " << line << ", level " << levels[i] << ": " << one;
        }
      }
    }
  }

 private:
  [[nodiscard]] std::optional<Dims> dims() const {
    return axis_ ? std::optional(Dims(*axis_)) : std::nullopt;
  }
  [[nodiscard]] int64_t at(int64_t line, int64_t i, int64_t length) const {
    return axis_ == 0 ? i * count_ + line : line * length + i;
  }
  [[nodiscard]] long double value(int64_t line, int64_t i) const {
    return values_[at(line, i, length_)];
  }
  [[nodiscard]] bool is_nothing(long double value) const {
    return detail::is_float(x_.dtype()) ? std::isnan(value) : value == 0;
  }
  [[nodiscard]] std::string describe() const {
    return std::string(name(x_.dtype())) + " " + to_string(x_.shape()) + " along " +
           std::to_string(axis_.value_or(-1));
  }

  [[nodiscard]] std::vector<int64_t> order_of(int64_t line, bool descending) const {
    std::vector<int64_t> order;
    for (int64_t i = 0; i < length_; ++i) {
      if (keeps_[at(line, i, length_)] != 0) order.push_back(i);
    }
    const long double* first = &values_[at(line, 0, length_)];
    const int64_t step = axis_ == 0 ? count_ : 1;
    std::stable_sort(order.data(), order.data() + order.size(), [&](int64_t i, int64_t j) {
      const long double a = first[(descending ? j : i) * step];
      const long double b = first[(descending ? i : j) * step];
      return a < b || (a == a && b != b);
    });
    return order;
  }

  void expect_first(const AnyExpr& values, const AnyExpr& indices, int64_t k,
                    bool descending) const {
    const std::vector<AnyArray> got = read(std::vector<AnyExpr>{values, indices});
    const std::vector<std::uint64_t> bits = bits_of(got[0]);
    const std::vector<std::uint64_t> places = bits_of(got[1]);
    ASSERT_EQ(std::ssize(places), count_ * k);
    const std::vector<Value> numbers = mask_ ? values_of(got[0]) : std::vector<Value>();
    for (int64_t line = 0; line < count_; ++line) {
      const std::vector<int64_t> order = order_of(line, descending);
      for (int64_t i = 0; i < k; ++i) {
        const int64_t own = at(line, i, k);
        const auto place = static_cast<int64_t>(places[own]);
        if (i < std::ssize(order)
                ? place == order[i] && bits[own] == bits_[at(line, place, length_)]
                : place == -1 && is_nothing(numbers[own].real()))
          continue;
        FAIL() << describe() << ", line " << line << ": result " << i << " of " << k
               << " has index " << place << " and bits " << bits[own];
      }
    }
  }

  AnyArray x_;
  std::optional<int> axis_;
  int64_t count_;
  int64_t length_;
  std::vector<std::uint64_t> bits_;
  std::vector<long double> values_;
  std::vector<std::uint8_t> keeps_;
  std::optional<AnyExpr> mask_;
};

/// Each trial has another axis and another choice of a mask.
Lines lines_of(const Device& device, DType type, int64_t count, int64_t length, int trial) {
  const int axis = trial / 2 % 2;
  const AnyArray x = awkward(type, count * length, count / 2 + 2 * (trial % 3));
  return {copy_to(device, x.reshape(axis == 0 ? Shape(length, count) : Shape(count, length))), axis,
          trial % 2 == 1};
}

LANEFOLD_DEVICE_SUITE(Orders);

TEST_P(Orders, InterpolationIsRightWhereOthersAreNot) {
  const auto levels = quantile(upload<double>({inf, 2, 7}), {0.5, 0.75, 0.25, 1.0});
  EXPECT_THAT(download(levels), ElementsAre(7, inf, 4.5, inf));
  EXPECT_THAT(
      download(quantile(upload<double>({-1.5e308, 1.5e308, -inf}), {0.75, 0.875, 0.25, 0.0})),
      ElementsAre(0, 0.75e308, -inf, -inf));
  EXPECT_EQ(read(median(upload<std::int16_t>({-30000, 30000}))), 0);
  if (is_slow_to_compile(device)) return;
  const auto x = upload<int>({40, 10, 30, 20});
  EXPECT_THAT(download(quantile(x, {0.4, 0.5, 5.0 / 6}, method::nearest)), ElementsAre(20, 30, 30));
  EXPECT_THAT(download(quantile(x, {0.4, 1.0}, method::midpoint)), ElementsAre(25, 40));
  EXPECT_TRUE(std::isnan(read(median(x, mask(x > 50)))));
  EXPECT_TRUE(std::isnan(read(median(x.slice(0, 0, 0)))));
  const auto holed = upload<float>({1, NAN, 4});
  EXPECT_TRUE(std::isnan(read(median(holed))));
  EXPECT_EQ(read(median(holed, mask(!isnan(holed)))), 2.5F);
}

TEST_P(Orders, TiesKeepTheirOrderAndNaNIsLargest) {
  const auto x = upload<float>({3, std::bit_cast<float>(0xFFC00000), -HUGE_VALF, 1});
  EXPECT_THAT(download(argsort(x)), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(download(top_k(upload<int>({5, 9, 5, 9, 5}), 3).indices), ElementsAre(1, 3, 0));
}

TEST_P(Orders, MistakesAreNamed) {
  const auto x = upload<float>({1, 2, 3});
  const auto refused = [](const auto& call, const std::vector<std::string>& words) {
    expect_error([&] { call(); }, ErrorCode::invalid_argument, words);
  };
  refused([&] { return quantile(x, 1.5); }, {"quantile", "from 0 to 1", "1.5"});
  refused([&] { return quantile(x, {0.5, nan}); }, {"from 0 to 1", "nan"});
  refused([&] { return eval(top_k(x, 4).values); }, {"top_k", "k is 4", "3"});
  refused([&] { return top_k(x, -1); }, {"k is -1"});
  refused([&] { return sort(x.reshape({1, 3}), axis(0, 1)); }, {"sort takes one axis"});
  expect_error([&] { sort(cast(x, DType::complex64)); }, ErrorCode::type, {"sort", "complex64"});
  expect_error([&] { median(x, mask(x.slice(0, 0, 2))); }, ErrorCode::shape, {"median", "(2,)"});
  EXPECT_EQ(eval(top_k(x, 0).indices).device(), device);
  EXPECT_EQ(eval(sort(x.slice(0, 0, 0))).size(), 0);
}

TEST_P(Orders, ShortLinesOfEachType) {
  int trial = 0;
  for (const DType type : types_for(device, DType::bfloat16)) {
    const int64_t length = std::array{365, 1, 2, 7, 33, 1000, 2048}[trial % 7];
    const Lines lines = lines_of(device, type, 3 + 6000 / (length + 10), length, ++trial);
    lines.expect_sorted(trial % 3 == 0);
    lines.expect_top(1 + length / 5, trial % 3 == 1);
    lines.expect_neighbours(std::array{1, 5, 40}[trial % 3]);
  }
}

TEST_P(Orders, LongLinesOfEachTypeAreSorted) {
  int trial = 0;
  for (const DType type : types_for(device, DType::float32)) {
    const Lines lines = lines_of(device, type, 3, 4097 + trial * 1111, trial + 1);
    if (++trial % 3 != 2) lines.expect_sorted(trial % 2 == 1);
    if (trial % 3 != 0) lines.expect_top(1500, trial % 4 < 2);
    if (trial % 3 == 2) lines.expect_neighbours(200);
  }
}

TEST_P(Orders, LongLinesOfEachTypeAreSelectedFrom) {
  int trial = 0;
  for (const DType type : types_for(device, DType::float64)) {
    const Lines lines =
        lines_of(device, type, 3, trial % 3 == 1 ? 33'001 : 5000 + trial, trial + 1);
    lines.expect_top(std::array{1024, 1, 100, 129}[trial % 4], trial % 5 < 3);
    lines.expect_neighbours(std::array{11, 1, 3, 2}[trial++ % 4]);
  }
}

TEST_P(Orders, EveryLayoutIsTakenInRowMajorOrder) {
  for (const Arrangement arrangement : all_arrangements) {
    if (is_slow_to_compile(device) && arrangement != Arrangement::transposed) continue;
    const int nans = arrangement == Arrangement::pitched ? 5 : 0;
    const Lines all(arrange(device, awkward(DType::float32, 33'603, nans), arrangement).view, {},
                    false);
    all.expect_sorted(false);
    all.expect_top(100, true);
    all.expect_neighbours(2);
  }
}

TEST_P(Orders, ResultsAreExpressionsAndMayOverwriteTheirInput) {
  const auto x = upload<float>({5, 1, 4, 2, 9, 0}).reshape({2, 3});
  EXPECT_THAT(download(x - median(x, axis(1), keepdims)), ElementsAre(1, -3, 0, 0, 7, -2));
  if (is_slow_to_compile(device)) return;
  EXPECT_EQ(read(median(abs(x - median(x)))), 2);
  EXPECT_EQ(read(sum(top_k(x, 2).values)), 14);
  EXPECT_THAT(download(sort(x, descending).slice(1, 0, 1)), ElementsAre(5, 9));
  EXPECT_THAT(download(sort(x) + argsort(x)), ElementsAre(2, 6, 5, 2, 2, 10));
  const Array<float> turned(device, {3, 2});
  run(into(turned.transpose(), sort(x)));
  EXPECT_THAT(download(turned), ElementsAre(1, 0, 4, 2, 5, 9));
  run(into(x, sort(x, axis(0))));
  EXPECT_THAT(download(x), ElementsAre(2, 1, 0, 5, 9, 4));
}

/// Long arrays, whose order is known without a sort.
class LongOrders : public OnDevice {
 protected:
  /// A GPU samples only when there is more, and the CPU's scratch is never under 1.25 MiB.
  [[nodiscard]] int64_t length() const {
    const bool is_gpu = device != Device() && (!is_slow_to_compile(device) ||
                                               std::getenv("LANEFOLD_OPENCL_TUNING") != nullptr);
    return (int64_t{1} << (is_gpu ? 24 : device == Device() ? 22 : 21)) + 3;
  }

  /// `x` has whole numbers from 0 to below 2^25.
  void expect_right(const std::vector<int>& host, const char* what) const {
    const int64_t n = std::ssize(host);
    const int* x = host.data();
    const int largest = read(max(view(host)));
    std::vector<int> all_counts(largest + 1);
    int* counts = all_counts.data();
    for (int64_t i = 0; i < n; ++i) ++counts[x[i]];
    for (int value = 1; value <= largest; ++value) counts[value] += counts[value - 1];
    const auto of_rank = [&](double rank) {
      return static_cast<int>(std::upper_bound(counts, counts + largest, static_cast<int>(rank)) -
                              counts);
    };
    const auto elements = upload(host);
    for (const std::vector<double>& levels : {std::vector{0.5}, {0, 0.001, 0.25, 1}}) {
      std::vector<double> wanted;
      for (const double level : levels) {
        const double place = level * static_cast<double>(n - 1);
        const int low = of_rank(place);
        wanted.push_back(low + (of_rank(std::ceil(place)) - low) * (place - std::floor(place)));
      }
      const Outcome got({quantile(elements * 2 - elements, levels)});
      EXPECT_TRUE(are_near(got[0], wanted, 1e-15)) << what;
      EXPECT_LT(got.scratch, n * sizeof(int) / 10) << what;
    }

    constexpr int k = 100;
    const int last = of_rank(static_cast<double>(n - k));
    int64_t ties = k - (n - counts[last]);
    std::vector<int64_t> wanted;
    for (int64_t i = 0; i < n; ++i) {
      if (x[i] > last || (x[i] == last && ties-- > 0)) wanted.push_back(i);
    }
    std::ranges::stable_sort(wanted, std::greater<>(), [x](int64_t i) { return x[i]; });
    const Outcome got({top_k(elements * 2 - elements, k).indices});
    EXPECT_EQ(download(Expr<int64_t>(got[0])), wanted) << what;
    EXPECT_LT(got.scratch, n * sizeof(int) / 10) << what;
  }

  [[nodiscard]] std::vector<int> made_of(const AnyExpr& formula) const {
    std::vector<int> values(length());
    run(into(view(values), formula));
    return values;
  }

  [[nodiscard]] std::vector<int> scattered() const {
    const auto i = iota<std::uint32_t>({length()});
    return made_of(((i * i + i) * 2654435761U >> 9) + 1000);
  }
};
LANEFOLD_RUN_ON(LongOrders, "cpu", "cuda", "opencl");

TEST_P(LongOrders, PatternsAndTiesChangeNoResult) {
  const auto i = iota<int>({length()});
  expect_right(scattered(), "scattered");
  expect_right(made_of(i), "rising");
  expect_right(made_of(i * 0 + 7), "constant");
  expect_right(made_of(i & 4095), "periodic");
  expect_right(made_of(where((i & 15) < 14, 1 << 12, i)), "tied");
}

TEST_P(LongOrders, ASampleThatMisleadsChangesNoResult) {
  // No back end draws more. With the large values it sees too few ranks, and with the small ones it
  // keeps more than it has room for.
  for (const int outlier : {0, 1 << 24}) {
    std::vector<int> x = scattered();
    for (int64_t draw = 0; draw < length() / 16; ++draw)
      x[scalar::lf_sample_position(draw, length())] = outlier + static_cast<int>(draw % 997);
    expect_right(x, outlier == 0 ? "small outliers" : "large outliers");
  }
}

TEST_P(LongOrders, APermutationIsSorted) {
  const int64_t n = length() - 3;
  const auto x = eval(cast<float>((iota<int64_t>({n}) * 40503 + 11) & (n - 1)) +
                      upload<float>({0}).reshape({}));
  const auto [values, indices] = eval(sort(x), argsort(x));
  const auto i = iota<int64_t>({n});
  EXPECT_TRUE(read(all(values == cast<float>(i))));
  EXPECT_TRUE(read(all(((indices * 40503 + 11) & (n - 1)) == i)));
}

TEST_P(LongOrders, KeysMayHave64Bits) {
  const int64_t n = length();
  const auto x = (iota<int64_t>({n}) + upload<int64_t>({0})) << 20;
  EXPECT_THAT(download(quantile(x, {0.5, 1.0}, method::lower)),
              ElementsAre(n / 2 << 20, (n - 1) << 20));
  EXPECT_THAT(download(top_k(cast<double>(x), 2).indices), ElementsAre(n - 1, n - 2));
}

TEST_P(LongOrders, RanksAreNotHeldInFloat32) {
  EXPECT_EQ(read(median(iota<int>({(1 << 24) + 4}) + upload<int>({0}))), 8388609.5);
}

TEST_P(LongOrders, HugeLengthsAreCountedIn64Bits) {
  const int64_t n = (int64_t{1} << 32) + 1025;
  const auto x = iota<int64_t>({n}) + upload<int64_t>({0});
  EXPECT_THAT(download(quantile(x, {0.5, 1.0}, method::lower)), ElementsAre(n / 2, n - 1));
  const auto steps = cast<std::uint8_t>(x >> 32);
  EXPECT_THAT(download(top_k(steps, 2).indices), ElementsAre(n - 1025, n - 1024));
}

}  // namespace
}  // namespace lanefold::test
