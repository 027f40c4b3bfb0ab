// `prod`, against plain loops in wider types.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::IsNan;
constexpr double inf = std::numeric_limits<double>::infinity();

/// Each multiplication of parts may round.
void expect_near(const Value& got, const Value& want, int64_t terms) {
  EXPECT_LE(std::abs(got - want), 0x1p-51L * terms * std::abs(want)) << got << " is not " << want;
}

LANEFOLD_DEVICE_SUITE(Products);

TEST_P(Products, FloatsOfEveryLengthAndLayout) {
  for (const DType type : {DType::float32, DType::complex128}) {
    for (const int64_t n : edge_lengths()) {
      const AnyArray flat = eval(1 + random_array(type, n, 1) / 256);
      Value want = 1;
      for (const Value& value : values_of(flat)) want *= value;
      for (const Arrangement arrangement :
           {Arrangement::contiguous, Arrangement::reversed_thirds}) {
        const AnyExpr x = arrange(device, flat, arrangement).view;
        expect_near(values_of(prod<std::complex<double>>(x))[0], want, n);
      }
    }
  }
}

TEST_P(Products, FloatsMayLeaveTheRangeOnTheWay) {
  const auto of = [&](const std::vector<double>& values) { return read(prod(upload(values))); };
  EXPECT_THAT(of({1e-200, 1e-200, 1e300}), DoubleEq(1e-100));
  EXPECT_EQ(of({5e-324, 0x1p1000, -0x1p74}), -1);
  std::vector<double> growth(40'000, 1.05);
  EXPECT_EQ(of(growth), inf);
  growth[777] = 0;
  EXPECT_EQ(of(growth), 0);
  EXPECT_THAT(of({inf, 0}), IsNan());
  EXPECT_EQ(of({}), 1);
  const std::complex<double> large(0, 0x1p800);
  EXPECT_EQ(read(prod(upload<std::complex<double>>({large, large, 0x1p-900}))), -0x1p700);
}

TEST_P(Products, ColumnsOfFloat32MayLeaveFloat64sRangeOnTheWay) {
  // Each column has 12 tiny factors and 14 huge ones, in an order of its own.
  std::vector<float> values(std::size_t{27} * 40);
  for (int i = 0; i < 27 * 40; ++i) {
    const int place = (i / 40 + i % 40) % 27;
    values[i] = place < 12 ? 0x1p-149F : place < 26 ? 0x1p127F : static_cast<float>(i % 40 - 3);
  }
  const std::vector<float> got = download(prod(upload(values).reshape({27, 40}), axis(0)));
  for (int column = 0; column < 40; ++column) EXPECT_EQ(got[column], (column - 3) * 0x1p-10F);
}

TEST_P(Products, IntegersAreExactAndSaturate) {
  const auto of = [&](const std::vector<int64_t>& values) { return read(prod(upload(values))); };
  EXPECT_EQ(of(std::vector<int64_t>(39, -3)), -4052555153018976267);
  EXPECT_EQ(of(std::vector<int64_t>(1000, -3)), INT64_MAX);
  EXPECT_EQ(of(std::vector<int64_t>(1001, -2)), INT64_MIN);
  EXPECT_EQ(of({INT64_MIN, 1}), INT64_MIN);
  EXPECT_EQ(of({INT64_MAX, INT64_MAX, 0, INT64_MAX}), 0);
  const auto x = upload(std::vector<std::uint8_t>(10, 128));
  EXPECT_EQ(read(prod(x), prod<double>(x), prod<std::int16_t>(x, scale(60)), prod(x.slice(0, 1))),
            std::tuple(UINT64_MAX, 0x1p70, 1024, std::uint64_t{1} << 63));
}

/// Checks the products of a matrix's rows, as they lie and transposed in memory, and of each alone.
template <class T>
void expect_products(const Device& device, const std::vector<T>& values,
                     const std::vector<T>& want) {
  const auto lines = std::ssize(want);
  const AnyArray x = copy_to(device, view(values)).reshape({lines, std::ssize(values) / lines});
  const AnyArray turned = AnyArray(device, x.dtype(), Shape(x.shape()[1], lines));
  run(into(turned, x.transpose()));
  const std::vector<Value> wanted = values_of(view(want));
  EXPECT_EQ(values_of(prod(x, axis(1))), wanted) << x.shape()[1];
  EXPECT_EQ(values_of(prod(turned, axis(0))), wanted) << x.shape()[1];
  for (int64_t line = 0; line < 6; ++line)
    EXPECT_EQ(values_of(prod(turned.select(1, line)))[0], wanted[line]) << line;
}

TEST_P(Products, PowersOfTwoOfAnySizeAreExactInEveryLane) {
  std::minstd_rand random(3);
  for (const int pairs : {4, 50, 1500}) {
    std::vector<double> values;
    std::vector<double> want;
    for (int line = 0; line < 70; ++line) {
      want.push_back(line % 5 == 1 ? 0 : line - 30.5);
      std::vector<double> own{want.back(), 0x1p-1074, 0x1p1023, 0x1p51};
      for (int i = 0; i < pairs; ++i) {
        const int exponent = static_cast<int>(random() % (line % 2 == 0 ? 1024 : 100));
        own.insert(own.end(), {-std::ldexp(1, exponent), -std::ldexp(1, -exponent)});
      }
      std::shuffle(own.begin(), own.end(), random);
      values.insert(values.end(), own.begin(), own.end());
    }
    expect_products(device, values, want);
    // A multiple of four factors are turned by a right angle.
    std::vector<std::complex<double>> turned(values.begin(), values.end());
    for (auto& each : turned) each = {0, each.real()};
    expect_products<std::complex<double>>(device, turned, {want.begin(), want.end()});
    const std::size_t length = values.size() / want.size();
    values[2 * length + 3] = want[2] = NAN;
    values[4 * length + 3] *= inf;
    const std::vector<double> got =
        download(prod(upload(values).reshape({70, static_cast<int64_t>(length)}), axis(1)));
    EXPECT_THAT(std::vector(got.begin() + 2, got.begin() + 5), ElementsAre(IsNan(), want[3], -inf));
  }
}

TEST_P(Products, IntegersOfAnySizeSaturateInEveryLane) {
  std::minstd_rand random(4);
  for (const int length : {9, 100, 3001}) {
    std::vector<int64_t> values;
    std::vector<int64_t> want;
    for (int line = 0; line < 140; ++line) {
      std::vector<int64_t> own(length);
      for (int64_t& each : own) each = random() % 2 == 0 ? 1 : -1;
      // Several of the larger factors fall into one lane.
      for (int i = 0; i < (line % 7 == 0 ? length : line % 7); ++i)
        own[(line + i * 16) % length] *=
            own[(line + i * 16) % length] % 2 == 0 ? 1 : int64_t{6} << random() % (line % 50 + 1);
      if (line % 3 == 0) own[random() % length] = 0;
      long double product = 1;  // exact up to 2^64
      for (const int64_t each : own) product = std::clamp(product * each, -0x1p70L, 0x1p70L);
      want.push_back(static_cast<int64_t>(std::clamp<long double>(product, INT64_MIN, INT64_MAX)));
      values.insert(values.end(), own.begin(), own.end());
    }
    expect_products(device, values, want);
  }
}

TEST_P(Products, AlongAxesMaskedAndInBlocks) {
  for (const Shape& shape : {Shape{3, 700}, Shape{700, 20}}) {
    const int64_t width = shape[1];
    const AnyArray flat = eval(1 + random_array(DType::float64, shape[0] * width, 2) / 16);
    const std::vector<Value> values = values_of(flat);
    const AnyArray x = copy_to(device, flat).reshape(shape);
    for (const int along : {0, 1}) {
      std::vector<Value> want(shape[1 - along], 1);
      for (int64_t i = 0; i < flat.size(); ++i) {
        if (values[i].real() > 0.9L) want[along == 0 ? i % width : i / width] *= values[i];
      }
      const auto product = [along](const AnyExpr& block) {
        return prod(block, axis(along), mask(block > 0.9));
      };
      Accumulator seen;
      for (const AnyArray& block : {x.slice(along, 0, 1), x.slice(along, 1)})
        seen.update(product(block));
      for (const AnyExpr& result : {product(x), seen.results()[0]}) {
        const std::vector<Value> got = values_of(result);
        for (std::size_t line = 0; line < want.size(); ++line)
          expect_near(got[line], want[line], shape[along]);
      }
    }
  }
  const auto whole = upload<std::int16_t>({2, -3, 4, 5, 0, 7}).reshape({2, 3});
  EXPECT_THAT(download(prod(whole, axis(1), mask(whole != 0))), ElementsAre(-24, 35));
}

}  // namespace
}  // namespace lanefold::test
