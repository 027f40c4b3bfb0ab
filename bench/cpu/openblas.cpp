#include <cblas.h>

#include <algorithm>

#include "cpu/split.hpp"

namespace lanefold::bench {
namespace {

/// out = a x + y
void axpy(float a, const Part& p) {
  cblas_scopy(p.n, p.y(), 1, p.out(), 1);
  cblas_saxpy(p.n, a, p.x(), 1, p.out(), 1);
}

/// As products with ones that stay in cache: cblas_ssum gives wrong sums in OpenBLAS 0.3.21.
Sum sum(const Part& p) {
  constexpr std::int64_t block = 4096;
  static const std::vector<float> ones(block, 1);
  Sum total;
  for (std::int64_t i = 0; i < p.n; i += block) {
    total.value += cblas_sdot(std::min(block, p.n - i), p.x() + i, 1, ones.data(), 1);
  }
  return total;
}

Peak argmax(const Part& p) {
  const auto index = static_cast<std::int64_t>(cblas_ismax(p.n, p.x(), 1));
  return {p.x()[index], p.begin + index};
}

Squares l2diff(const Part& p) {
  axpy(-1, p);
  return {cblas_sdot(p.n, p.out(), 1, p.out(), 1)};
}

StatTotals<double> stats4(const Part& p) {
  return {p.x()[cblas_ismin(p.n, p.x(), 1)], argmax(p).value, sum(p).value,
          cblas_sdot(p.n, p.x(), 1, p.x(), 1)};
}

}  // namespace

void add_openblas(const Task& task, Cores cores, Contenders& contenders) {
  // OpenBLAS threads few of these calls, so it is given the cores as Eigen is.
  openblas_set_num_threads(1);
  const auto add = [&](auto kernel) {
    contenders.push_back(split("OpenBLAS", Role::peer, task, cores, kernel));
  };
  switch (task.work.id) {
    case Work::sum: return add(sum);
    case Work::dot:
      return add([](const Part& p) { return Sum{cblas_sdot(p.n, p.x(), 1, p.y(), 1)}; });
    case Work::argmax: return add(argmax);
    case Work::l2diff: return add(l2diff);
    case Work::stats4: return add(stats4);
    case Work::axpy: return add([](const Part& p) { axpy(2.5F, p); });
    default: return;
  }
}

}  // namespace lanefold::bench
