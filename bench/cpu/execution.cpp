// The standard library's parallel algorithms.
#include <algorithm>
#include <cmath>
#include <execution>
#include <numeric>

#include "cpu/split.hpp"

namespace lanefold::bench {
namespace {

constexpr auto plus = std::plus<>();
constexpr auto maximum = [](auto a, auto b) { return larger(a, b); };
constexpr auto minimum = [](auto a, auto b) { return smaller(a, b); };

using Errors = ErrorTotals<float>;
using Stats = StatTotals<float>;

/// The workloads over a whole task.
template <class Policy>
struct Algorithms {
  Policy policy;
  Part all;

  template <class T = float, class Total, class Merge, class Term>
  [[nodiscard]] Total over_x(Total start, Merge merge, Term term) const {
    return std::transform_reduce(policy, all.x<T>(), all.x<T>() + all.n, start, merge, term);
  }
  template <class T = float, class Total, class Merge, class Term>
  [[nodiscard]] Total over_pairs(Total start, Merge merge, Term term) const {
    return std::transform_reduce(policy, all.x<T>(), all.x<T>() + all.n, all.y<T>(), start, merge,
                                 term);
  }
  template <class Element>
  void store(Element element) const {
    std::transform(policy, all.x(), all.x() + all.n, all.y(), all.out(), element);
  }

  [[nodiscard]] Sum sum() const { return {over_x(0.F, plus, std::identity())}; }
  [[nodiscard]] Sum dot() const { return {over_pairs(0.F, plus, std::multiplies<>())}; }
  [[nodiscard]] Peak argmax() const {
    const float* peak = std::max_element(policy, all.x(), all.x() + all.n);
    return {*peak, peak - all.x()};
  }
  [[nodiscard]] Squares l2diff() const {
    return {over_pairs(0.F, plus, [](float x, float y) { return (x - y) * (x - y); })};
  }
  [[nodiscard]] Errors errors4() const {
    const auto error = [](float x, float y) { return std::abs(x - y); };
    return {over_pairs(0.F, maximum, error), over_pairs(0.F, plus, error),
            static_cast<float>(l2diff().value),
            over_pairs(0.F, maximum, [](float x, float y) { return Errors::of(x, y).relative; })};
  }
  [[nodiscard]] Errors errors4_fused() const {
    return over_pairs(Errors{}, plus, [](float x, float y) { return Errors::of(x, y); });
  }
  [[nodiscard]] Stats stats4() const {
    return {over_x(INFINITY, minimum, std::identity()), over_x(-INFINITY, maximum, std::identity()),
            static_cast<float>(sum().value), over_x(0.F, plus, [](float x) { return x * x; })};
  }
  [[nodiscard]] Stats stats4_fused() const {
    return over_x(Stats{}, plus, [](float x) { return Stats::of(x); });
  }
  [[nodiscard]] Sum dot_i16() const {
    const auto product = [](int x, int y) { return std::int64_t{x * y}; };
    return {static_cast<double>(over_pairs<std::int16_t>(std::int64_t{0}, plus, product))};
  }
  [[nodiscard]] Largest maxerr_u8() const {
    const auto error = [](std::uint8_t x, std::uint8_t y) -> std::uint8_t {
      return larger(x, y) - smaller(x, y);
    };
    return {static_cast<double>(over_pairs<std::uint8_t>(std::uint8_t{0}, maximum, error))};
  }
  [[nodiscard]] Sum crossings() const {
    const auto crosses = [](float x, float next) { return x * next < 0 ? 1 : 0; };
    return {static_cast<double>(std::transform_reduce(policy, all.x(), all.x() + all.n - 1,
                                                      all.x() + 1, 0, plus, crosses))};
  }
  void axpy() const {
    store([](float x, float y) { return 2.5F * x + y; });
  }
  void chain() const {
    store([](float x, float y) { return std::exp(-x * x) * std::sin(y) + 0.5F; });
  }
};

template <class Policy>
void add_with(Policy policy, const Task& task, Contenders& contenders) {
  using A = Algorithms<Policy>;
  // The policy brings the threads, so the task is one part.
  const auto add = [&](auto method, const std::string& form = "") {
    contenders.push_back(
        split("std::execution" + form, Role::peer, task, Cores::one, [=](const Part& all) {
          return (A{policy, all}.*method)();
        }));
  };
  switch (task.work.id) {
    case Work::sum: return add(&A::sum);
    case Work::dot: return add(&A::dot);
    case Work::argmax: return add(&A::argmax);
    case Work::l2diff: return add(&A::l2diff);
    case Work::errors4: add(&A::errors4); return add(&A::errors4_fused, " fused");
    case Work::stats4: add(&A::stats4); return add(&A::stats4_fused, " fused");
    case Work::dot_i16: return add(&A::dot_i16);
    case Work::maxerr_u8: return add(&A::maxerr_u8);
    case Work::crossings: return add(&A::crossings);
    case Work::axpy: return add(&A::axpy);
    case Work::chain: return add(&A::chain);
    default: return;
  }
}

}  // namespace

void add_execution(const Task& task, Cores cores, Contenders& contenders) {
  if (cores == Cores::one) return add_with(std::execution::unseq, task, contenders);
  add_with(std::execution::par_unseq, task, contenders);
}

}  // namespace lanefold::bench
