// The float8 types, and the statistics that judge a narrow copy: `max_ulp_error` and `cosine`.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using testing::ElementsAre;
using testing::IsNan;
using testing::NanSensitiveFloatEq;
using testing::Pointwise;
constexpr float inf = std::numeric_limits<float>::infinity();
constexpr std::array float8_types{DType::float8_e4m3fn, DType::float8_e5m2};

/// By the formats' definitions. With `unbounded`, the highest exponent is like any other.
float decoded(DType type, int byte, bool unbounded = false) {
  const int fraction = type == DType::float8_e5m2 ? 2 : 3;
  const int bias = type == DType::float8_e5m2 ? 15 : 7;
  const int body = byte & 0x7f;
  const int exponent = body >> fraction;
  const int digits = (body & ((1 << fraction) - 1)) + (exponent > 0 ? 1 << fraction : 0);
  float size = std::ldexp(static_cast<float>(digits), std::max(exponent, 1) - bias - fraction);
  if (!unbounded && body >= (type == DType::float8_e5m2 ? 0x7c : 0x7f))
    size = body == 0x7c ? inf : NAN;
  return byte >= 0x80 ? -size : size;
}

AnyArray every_value(DType type) {
  const AnyArray all(Device(), type, Shape(256));
  auto* const bytes = static_cast<std::uint8_t*>(all.data());
  std::iota(bytes, bytes + 256, 0);
  return all;
}

LANEFOLD_DEVICE_SUITE(NarrowFloats);

TEST_P(NarrowFloats, EveryByteWidensToItsValue) {
  for (const DType type : float8_types) {
    std::vector<float> want(256);
    for (int byte = 0; byte < 256; ++byte) want[byte] = decoded(type, byte);
    const std::vector<float> got = download(cast<float>(copy_to(device, every_value(type))));
    EXPECT_THAT(got, Pointwise(NanSensitiveFloatEq(), want));
    EXPECT_TRUE(std::signbit(got[0x80]));
  }
}

TEST_P(NarrowFloats, NarrowingRoundsOnceAndTiesGoToEven) {
  for (const DType type : float8_types) {
    std::vector<double> given{inf, NAN, 1e300, 1e-300};
    const int beyond = type == DType::float8_e5m2 ? 0x7c : 0x7f;
    std::vector<float> want{decoded(type, beyond), NAN, decoded(type, beyond), 0};
    for (int low = 0; low < beyond; ++low) {
      const double tie = (decoded(type, low) + decoded(type, low + 1, true)) / 2;
      for (const int sign : {0, 0x80}) {
        for (const auto& [factor, byte] :
             {std::pair{1 - 0x1p-40, low}, {1, low + low % 2}, {1 + 0x1p-40, low + 1}}) {
          given.push_back((sign != 0 ? -tie : tie) * factor);
          want.push_back(decoded(type, byte | sign));
        }
      }
    }
    const AnyArray narrow = eval(cast(upload(given), type));
    EXPECT_THAT(download(cast<float>(narrow)), Pointwise(NanSensitiveFloatEq(), want));
    for (std::size_t i = 0; i < given.size(); ++i) {
      const float host = type == DType::float8_e5m2 ? float{float8_e5m2(given[i])}
                                                    : float{float8_e4m3fn(given[i])};
      EXPECT_THAT(host, NanSensitiveFloatEq(want[i])) << given[i];
    }
  }
}

TEST_P(NarrowFloats, ArithmeticOnFloat8GivesFloat32) {
  const auto x = eval(cast<float8_e4m3fn>(upload<float>({448, -3})));
  static_assert(std::same_as<decltype(x + x)::value_type, float>);
  static_assert(std::same_as<decltype(where(x > 0, x, 0))::value_type, float8_e4m3fn>);
  EXPECT_THAT(download(x * 0.013 + x), ElementsAre(448 * 0.013F + 448, -3 * 0.013F - 3));
  EXPECT_THAT(download(x < 1000), ElementsAre(true, true));
}

TEST_P(NarrowFloats, SaturatingStopsAtTheLargestNumberWhereThereIsNoInfinity) {
  const auto x = upload<std::int32_t>({500, 600});
  EXPECT_THAT(download(cast<float>(saturate_cast<float8_e4m3fn>(-x))), ElementsAre(-448, -448));
  const auto [total, none] = read(sum<float8_e4m3fn>(x), mean<float8_e4m3fn>(x, mask(x < 0)));
  EXPECT_EQ(total, 448);
  EXPECT_THAT(float{none}, IsNan());
}

TEST_P(NarrowFloats, UlpErrorsCountTheNumbersBetweenTwoValues) {
  for (const DType type : float8_types) {
    // Each finite value against the largest negative one.
    const AnyArray all = copy_to(device, every_value(type)).reshape({256, 1});
    const int last = type == DType::float8_e5m2 ? 0x7b : 0x7e;
    const auto got =
        download(cast<double>(max_ulp_error(all, all.select(0, 0x80 + last), axis(1))));
    for (int byte = 0; byte <= last; ++byte) {
      EXPECT_EQ(got[byte], last + byte);
      EXPECT_EQ(got[0x80 + byte], last - byte);
    }
    EXPECT_THAT(got[0x7f], IsNan());
  }
}

TEST_P(NarrowFloats, UlpErrorsAreInStepsOfTheNarrowerType) {
  // Below 1 the steps of float16 are 2^-11, above it 2^-10, and below 2^-14 they are 2^-24.
  const auto wide = upload<float>({1 - 0x1p-12F, 1 + 0x1p-9F, -0x1p-26F, inf}).reshape({4, 1});
  const auto narrow = eval(cast<float16>(upload<float>({1, 1 - 0x1p-11F, 0x1p-23F, 1})));
  EXPECT_THAT(download(max_ulp_error(wide, narrow.reshape({4, 1}), axis(1))),
              ElementsAre(0.5, 3, 2.25, inf));
  EXPECT_EQ(read(max_ulp_error(upload<double>({1, -0.0, -0x1p-1074}),
                               upload<double>({1 + 0x1p-52, 0, 0x1p-1073}))),
            3);
}

TEST_P(NarrowFloats, AReportJudgesARoundedCopyInOnePass) {
  const AnyArray wide = copy_to(device, random_array(DType::float32, 50'001, 1));
  for (const DType type : {DType::bfloat16, DType::float8_e4m3fn}) {
    const AnyArray narrow = eval(cast(wide, type));
    Comparison report;
    EXPECT_EQ(counted([&] { report = compare(wide, narrow); }).passes(), 1);
    EXPECT_THAT(report.max_ulp_error(), testing::AllOf(testing::Gt(0.499), testing::Le(0.5)));
    EXPECT_NEAR(report.cosine(), read(cosine(wide, narrow)).item().as<double>(), 1e-14);
    EXPECT_EQ(compare(narrow, narrow).cosine(), 1);
  }
}

TEST_P(NarrowFloats, TheCosineHoldsAtTheEndsOfTheRange) {
  for (const auto& [p, q] :
       {std::pair{1.0, 1.0}, {1e300, 1e300}, {1e-300, 1e-300}, {1e300, 1e-300}})
    EXPECT_NEAR(read(cosine(upload<double>({3 * p, 4 * p}), upload<double>({-4 * q, -3 * q}))),
                -0.96, 1e-15);
  EXPECT_THAT(read(cosine(upload<double>({0, 0}), upload<double>({1, 2}))), IsNan());
}

}  // namespace
}  // namespace lanefold::test
