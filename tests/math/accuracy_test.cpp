#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <string>

#include "evaluate.hpp"
#include "judge.hpp"
#include "oracle.hpp"
#include "sweep.hpp"

namespace lanefold::test {
namespace {

template <class T>
void expect_within_bound(Op op, const std::vector<Case<T>>& cases) {
  const Worst worst = worst_of(op, cases);
  EXPECT_LE(worst.error, allowed_error<T>(op))
      << "float" << 8 * sizeof(T) << ' ' << worst.description;
}

template <class T>
void check_reference(Op op) {
  std::vector<Case<T>> cases = reference_cases<T>(op);
  ASSERT_EQ(cases.empty(), op == Op::atan2) << "the table has every function but atan2";
  std::mt19937 random(1);
  for (const std::size_t length : {1, 7, 33, 1000}) {
    std::shuffle(cases.begin(), cases.end(), random);
    for (std::size_t i = 0; i < cases.size(); i += length) {
      expect_within_bound<T>(
          op, {cases.begin() + i, cases.begin() + std::min(i + length, cases.size())});
    }
  }
}

template <class T>
void check_oracle(Op op) {
  for (const Case<T>& given : reference_cases<T>(op)) {
    EXPECT_EQ(error_of(op, given, correctly_rounded(op, given.a, given.b)), 0U)
        << std::hexfloat << given.a << ' ' << given.b;
  }
}

template <class T>
bool same_value(T x, T y) {
  return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
}

/// Evaluates the arguments in `order`, which may repeat them, and compares with `expected`.
template <class T>
void expect_same_results(Op op, const Arguments<T>& arguments, const std::vector<T>& expected,
                         const std::vector<std::size_t>& order) {
  Arguments<T> arranged;
  for (const std::size_t i : order) {
    arranged.a.push_back(arguments.a[i]);
    if (arity(op) == 2) arranged.b.push_back(arguments.b[i]);
  }
  const std::vector<T> results = evaluate<T>(op, arranged.a, arranged.b);
  for (std::size_t i = 0; i < order.size(); ++i) {
    ASSERT_TRUE(same_value(results[i], expected[order[i]]))
        << std::hexfloat << arranged.a[i] << " gave " << results[i] << " and "
        << expected[order[i]];
  }
}

template <class T>
void check_independence(Op op) {
  const Arguments<T> arguments = sweep_arguments<T>(op, 4000);
  const std::vector<T> expected = evaluate<T>(op, arguments.a, arguments.b);
  std::vector<std::size_t> order(expected.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(2));
  expect_same_results(op, arguments, expected, order);

  // Among copies of itself, an element takes no path that only its neighbours need.
  constexpr std::size_t widest_vector = 16;
  std::vector<std::size_t> copies;
  for (const std::size_t i : order) copies.insert(copies.end(), widest_vector, i);
  expect_same_results(op, arguments, expected, copies);
}

class MathFunction : public testing::TestWithParam<Op> {};

TEST_P(MathFunction, MeetsTheReferenceTable) {
  check_reference<float>(GetParam());
  check_reference<double>(GetParam());
}

TEST_P(MathFunction, HasAnOracleThatAgreesWithTheTable) {
  check_oracle<float>(GetParam());
  check_oracle<double>(GetParam());
}

TEST_P(MathFunction, StaysWithinItsBoundOverTheWholeRange) {
  expect_within_bound(GetParam(), sweep_cases<float>(GetParam()));
  expect_within_bound(GetParam(), sweep_cases<double>(GetParam()));
}

TEST_P(MathFunction, IgnoresNeighboursAndPosition) {
  check_independence<float>(GetParam());
  check_independence<double>(GetParam());
}

INSTANTIATE_TEST_SUITE_P(All, MathFunction, testing::ValuesIn(math_ops()),
                         [](const auto& test) { return std::string(name(test.param)); });

}  // namespace
}  // namespace lanefold::test
