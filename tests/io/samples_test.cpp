// The sample files, against the figures in their expected.json.
#include <cmath>
#include <nlohmann/json.hpp>

#include "lanefold/lanefold.hpp"
#include "loading.hpp"

namespace lanefold::test {
namespace {

using Json = nlohmann::json;

/// `index_dot`, the sum of i x[i], notices any element out of place.
void expect_values(const std::vector<double>& values, const Json& want) {
  long double sum = 0;
  long double index_dot = 0;
  double magnitudes = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += values[i];
    index_dot += static_cast<long double>(i) * values[i];
    magnitudes += std::abs(values[i]);
  }
  const double tolerance = want["sum"].is_number_integer() ? 0 : magnitudes * 1e-15;
  EXPECT_NEAR(sum, want["sum"].get<double>(), tolerance);
  EXPECT_NEAR(index_dot, want["index_dot"].get<double>(), tolerance * values.size());
  const auto first = want["first"].get<std::vector<double>>();
  EXPECT_EQ(std::vector(values.begin(), values.begin() + std::ssize(first)), first);
}

TEST(Samples, EachFileHasItsValues) {
  LANEFOLD_NEEDS_SAMPLES();
  const Json files = Json::parse(contents(sample("expected.json")))["files"];
  ASSERT_FALSE(files.empty());
  for (const auto& file : files.items()) {
    SCOPED_TRACE(file.key());
    const Json& want = file.value();
    const AnyArray array = io::load(sample(file.key()));
    EXPECT_EQ(name(array.dtype()), want["dtype"].get<std::string>());
    EXPECT_EQ(Json(std::vector(array.shape().begin(), array.shape().end())), want["shape"]);
    std::vector<double> real;
    std::vector<double> imag;
    for (const Number& number : elements(array)) {
      real.push_back(number.real());
      imag.push_back(number.imag());
    }
    expect_values(real, want.value("real", want));
    if (want.contains("imag")) expect_values(imag, want["imag"]);
  }
}

TEST(Samples, EachPairIsComparedInOnePassOnEveryDevice) {
  LANEFOLD_NEEDS_SAMPLES();
  const Json pairs = Json::parse(contents(sample("expected.json")))["pairs"];
  ASSERT_FALSE(pairs.empty());
  for (const Device& device : devices()) {
    for (const Json& pair : pairs) {
      SCOPED_TRACE(device.name() + " " + pair.dump());
      const AnyArray a = copy_to(device, io::load(sample(pair["a"])));
      const AnyArray b = copy_to(device, io::load(sample(pair["b"])));
      const Counters before = counters();
      const Comparison report = compare(a, b);
      EXPECT_EQ((counters() - before).passes(), 1);
      EXPECT_EQ(report.mismatches(), pair["differing"].get<std::int64_t>());
      EXPECT_EQ(report.max_error().as<int>(), pair["max_abs_error"].get<int>());
      EXPECT_DOUBLE_EQ(report.mean_error(), pair["mae"].get<double>());
      EXPECT_DOUBLE_EQ(report.rmse(), pair["rmse"].get<double>());
    }
  }
}

}  // namespace
}  // namespace lanefold::test
