// Gives all cores to code that has no threads of its own: one equal part of the arrays each.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

#include "cpu/peers.hpp"
#include "totals.hpp"

namespace lanefold::bench {

/// Elements `begin` to `begin + n` of a task.
struct Part {
  const Task& task;
  std::int64_t begin;
  std::int64_t n;

  template <class T = float>
  [[nodiscard]] const T* x() const {
    return static_cast<const T*>(task.x) + begin;
  }
  template <class T = float>
  [[nodiscard]] const T* y() const {
    return static_cast<const T*>(task.y) + begin;
  }
  [[nodiscard]] float* out() const { return task.out + begin; }
};

// What a part gives, besides the types of totals.hpp.
struct Sum {
  double value = 0;
  Sum operator+(Sum b) const { return {value + b.value}; }
  [[nodiscard]] Values results(std::int64_t /*n*/) const { return {value}; }
};

struct Squares {
  double value = 0;
  Squares operator+(Squares b) const { return {value + b.value}; }
  [[nodiscard]] Values results(std::int64_t /*n*/) const { return {std::sqrt(value)}; }
};

struct Largest {
  double value = 0;
  Largest operator+(Largest b) const { return {larger(value, b.value)}; }
  [[nodiscard]] Values results(std::int64_t /*n*/) const { return {value}; }
};

int part_count(Cores cores);

/// Calls `body` with the number and the range of each of `parts` parts, in parallel.
void for_each_part(const Task& task, int parts, const std::function<void(int, const Part&)>& body);

/// A contender that runs `kernel(Part)` on each part, and adds up what it returns, if anything.
template <class Kernel>
Contender split(const std::string& name, Role role, const Task& task, Cores cores, Kernel kernel) {
  using Total = std::invoke_result_t<Kernel, Part>;
  const int parts = part_count(cores);
  if constexpr (std::is_void_v<Total>) {
    const std::function body = [kernel](int /*i*/, const Part& part) { kernel(part); };
    return {name, role, [=] { for_each_part(task, parts, body); }};
  } else {
    const auto totals = std::make_shared<std::vector<Total>>(parts);
    const std::function body = [=](int i, const Part& part) { (*totals)[i] = kernel(part); };
    return {
        name, role, [=] { for_each_part(task, parts, body); },
        [=] { return std::accumulate(totals->begin(), totals->end(), Total{}).results(task.n); }};
  }
}

}  // namespace lanefold::bench
