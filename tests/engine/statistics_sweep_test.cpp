// Every statistic, on every type, layout and awkward length, against plain loops in long double.
#include <algorithm>
#include <cmath>
#include <map>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using Real = long double;

/// What a statistic should be, and the size of its terms, against which rounding is judged.
struct Expected {
  Value value;
  Real size = 0;
};

Real modulus(Value z) { return z.imag() == 0 ? std::fabs(z.real()) : std::sqrt(std::norm(z)); }

struct Peak {
  void add(Real x, std::size_t i) {
    if (at < 0 || x > value) *this = {x, static_cast<Real>(i)};
  }
  Real value = 0;
  Real at = -1;
};

struct Norms {
  void add(Real x) {
    largest = std::max(largest, x);
    sum += x;
    squares += x * x;
  }
  Real largest = 0, sum = 0, squares = 0;
};

/// count_in_range is asked about [0, 1).
std::map<Stat, Expected> reference(const std::vector<Value>& a, const std::vector<Value>& b,
                                   const std::vector<Value>& keep) {
  Value sum, dot, vdot;
  Real n = 0, nonzero = 0, in_range = 0, crossings = 0, products = 0, deviations = 0;
  Norms own, other, difference, relative;
  Peak most, least, most_abs, least_abs;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (keep[i] == Value()) continue;
    const Real size = modulus(a[i]);
    const Real error = modulus(a[i] - b[i]);
    n += 1;
    sum += a[i];
    dot += a[i] * b[i];
    vdot += std::conj(a[i]) * b[i];
    products += size * modulus(b[i]);
    nonzero += size != 0;
    in_range += a[i].real() >= 0 && a[i].real() < 1;
    crossings += i > 0 && keep[i - 1] != Value() && a[i - 1].real() * a[i].real() < 0;
    own.add(size);
    other.add(modulus(b[i]));
    difference.add(error);
    relative.add(error == 0 ? 0 : error / std::max(size, modulus(b[i])));
    most.add(a[i].real(), i);
    least.add(-a[i].real(), i);
    most_abs.add(size, i);
    least_abs.add(-size, i);
  }
  for (std::size_t i = 0; i < a.size(); ++i)
    deviations += keep[i] == Value() ? 0 : std::norm(a[i] - sum / n);
  const auto near = [](Real x) { return Expected{x, std::fabs(x)}; };
  const auto exactly = [](Real x) { return Expected{x}; };
  return {{Stat::sum, {sum, own.sum}},
          {Stat::mean, {sum / n, own.sum / n}},
          {Stat::var, near(deviations / n)},
          {Stat::stddev, near(std::sqrt(deviations / n))},
          {Stat::rms, near(std::sqrt(own.squares / n))},
          {Stat::any, exactly(nonzero > 0)},
          {Stat::all, exactly(nonzero == n)},
          {Stat::count_nonzero, exactly(nonzero)},
          {Stat::count_in_range, exactly(in_range)},
          {Stat::min, exactly(-least.value)},
          {Stat::max, exactly(most.value)},
          {Stat::argmin, exactly(least.at)},
          {Stat::argmax, exactly(most.at)},
          {Stat::min_abs, near(-least_abs.value)},
          {Stat::max_abs, near(most_abs.value)},
          {Stat::argmin_abs, exactly(least_abs.at)},
          {Stat::argmax_abs, exactly(most_abs.at)},
          {Stat::norm_inf, near(own.largest)},
          {Stat::norm_l1, near(own.sum)},
          {Stat::norm_l2, near(std::sqrt(own.squares))},
          {Stat::norm_l2_squared, near(own.squares)},
          {Stat::norm_diff_inf, near(difference.largest)},
          {Stat::norm_diff_l1, near(difference.sum)},
          {Stat::norm_diff_l2, near(std::sqrt(difference.squares))},
          {Stat::norm_diff_l2_squared, near(difference.squares)},
          {Stat::dot, {dot, products}},
          {Stat::vdot, {vdot, products}},
          {Stat::max_error, near(difference.largest)},
          {Stat::mean_error, near(difference.sum / n)},
          {Stat::max_relative_error, near(relative.largest)},
          {Stat::mean_relative_error, near(relative.sum / n)},
          {Stat::cosine, {vdot.real() / std::sqrt(own.squares * other.squares), 1}},
          {Stat::zero_crossings, exactly(crossings)}};
}

/// Asks for every statistic that the type has, at once, and as float64 so that none saturates.
void check_all(const AnyArray& a, const AnyArray& b, const std::optional<AnyArray>& keep,
               const std::map<Stat, Expected>& expected) {
  std::vector<Stat> asked;
  std::vector<AnyExpr> results;
  for (const Stat stat : all_stats) {
    const auto natural = detail::result_type(stat, std::array{detail::OperandType{a.dtype()}});
    // The product of these values leaves every range; product_test.cpp has values of its own.
    // logsumexp takes a second pass, and is in softmax_test.cpp.
    // max_ulp_error depends on the type, and is in narrow_floats_test.cpp.
    if (!natural || stat == Stat::prod || stat == Stat::logsumexp || stat == Stat::max_ulp_error)
      continue;
    std::vector<AnyExpr> operands{a, b};
    if (arity(stat) == 1) operands = {a};
    if (arity(stat) == 3) operands = {a, AnyExpr(Number(0)), AnyExpr(Number(1))};
    StatOptions options{.mask = keep};
    if (detail::takes_result_type(stat)) {
      options.dtype = detail::is_pair(*natural) ? DType::complex128 : DType::float64;
    }
    asked.push_back(stat);
    results.push_back(expression(stat, operands, options));
  }
  const std::vector<AnyArray> answers = read(results);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const Expected& want = expected.at(asked[i]);
    const Value got = value_of(answers[i].item());
    if (std::isnan(want.value.real()) && std::isnan(got.real())) continue;
    EXPECT_LE(modulus(got - want.value), 0x1p-48L * want.size)
        << name(asked[i]) << " is " << got << ", not " << want.value;
  }
}

void sweep(const Device& device, DType type) {
  for (const std::int64_t n : edge_lengths()) {
    const AnyArray a = random_array(type, n, 1);
    const AnyArray b = random_array(type, n, 2);
    const AnyArray keep = random_array(DType::bool_, n, 3);
    run(into(keep.slice(0, n / 2, n / 2 + 1), true));
    const auto whole = reference(values_of(a), values_of(b), std::vector<Value>(n, 1));
    for (const Arrangement arrangement : all_arrangements) {
      // Short arrays with two axes would cost a GPU a compilation for each width of row.
      if (arrangement >= Arrangement::pitched && n % (7 * 16) != 0 && device != Device()) continue;
      SCOPED_TRACE(testing::Message()
                   << n << " elements, arrangement " << static_cast<int>(arrangement));
      check_all(arrange(device, a, arrangement).view, arrange(device, b, arrangement).view, {},
                whole);
    }
    SCOPED_TRACE(testing::Message() << n << " elements, masked");
    check_all(copy_to(device, a), copy_to(device, b), copy_to(device, keep),
              reference(values_of(a), values_of(b), values_of(keep)));
  }
}

LANEFOLD_DEVICE_SUITE(StatisticsSweep);

#define LANEFOLD_ROW(id, name, type, kind, bytes) \
  TEST_P(StatisticsSweep, id) { sweep(device, DType::id); }
LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW

}  // namespace
}  // namespace lanefold::test
