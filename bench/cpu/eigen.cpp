#include <Eigen/Core>

#include "cpu/split.hpp"

namespace lanefold::bench {
namespace {

template <class T>
using Column = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>, Eigen::Aligned64>;

template <class T = float>
Column<T> x(const Part& part) {
  return {part.x<T>(), part.n};
}

template <class T = float>
Column<T> y(const Part& part) {
  return {part.y<T>(), part.n};
}

Eigen::Map<Eigen::ArrayXf, Eigen::Aligned64> out(const Part& part) { return {part.out(), part.n}; }

Peak argmax(const Part& p) {
  Eigen::Index index = 0;
  const float value = x(p).maxCoeff(&index);
  return {value, p.begin + index};
}

ErrorTotals<double> errors4(const Part& p) {
  const auto error = (x(p) - y(p)).abs();
  return {error.maxCoeff(), error.sum(), error.square().sum(),
          (error / x(p).abs().max(y(p).abs())).maxCoeff()};
}

StatTotals<double> stats4(const Part& p) {
  return {x(p).minCoeff(), x(p).maxCoeff(), x(p).sum(), x(p).square().sum()};
}

Sum dot_i16(const Part& p) {
  const auto products = x<std::int16_t>(p).cast<int>() * y<std::int16_t>(p).cast<int>();
  return {static_cast<double>(products.cast<std::int64_t>().sum())};
}

Largest maxerr_u8(const Part& p) {
  const auto a = x<std::uint8_t>(p);
  const auto b = y<std::uint8_t>(p);
  return {static_cast<double>((a.max(b) - a.min(b)).maxCoeff())};
}

Sum crossings(const Part& p) {
  const std::int64_t pairs = p.begin + p.n == p.task.n ? p.n - 1 : p.n;
  const Eigen::Map<const Eigen::ArrayXf> next(p.x() + 1, pairs);
  return {static_cast<double>((x(p).head(pairs) * next < 0).count())};
}

}  // namespace

void add_eigen(const Task& task, Cores cores, Contenders& contenders) {
  const auto add = [&](auto kernel) {
    contenders.push_back(split("Eigen", Role::peer, task, cores, kernel));
  };
  switch (task.work.id) {
    case Work::sum: return add([](const Part& p) { return Sum{x(p).sum()}; });
    case Work::dot: return add([](const Part& p) { return Sum{(x(p) * y(p)).sum()}; });
    case Work::argmax: return add(argmax);
    case Work::l2diff:
      return add([](const Part& p) { return Squares{(x(p) - y(p)).square().sum()}; });
    case Work::errors4: return add(errors4);
    case Work::stats4: return add(stats4);
    case Work::dot_i16: return add(dot_i16);
    case Work::maxerr_u8: return add(maxerr_u8);
    case Work::crossings: return add(crossings);
    case Work::axpy: return add([](const Part& p) { out(p) = 2.5F * x(p) + y(p); });
    case Work::chain:
      return add([](const Part& p) { out(p) = (-x(p) * x(p)).exp() * y(p).sin() + 0.5F; });
    default: return;
  }
}

}  // namespace lanefold::bench
