// Intel IPP, where it has the function. Its sums are the fast ones, in float32.
#include <ipp.h>

#include "cpu/split.hpp"

namespace lanefold::bench {
namespace {

int length(const Part& p) { return static_cast<int>(p.n); }

Sum sum(const Part& p) {
  float total = 0;
  ippsSum_32f(p.x(), length(p), &total, ippAlgHintFast);
  return {total};
}

Sum dot(const Part& p) {
  float total = 0;
  ippsDotProd_32f(p.x(), p.y(), length(p), &total);
  return {total};
}

Peak argmax(const Part& p) {
  float value = 0;
  int index = 0;
  ippsMaxIndx_32f(p.x(), length(p), &value, &index);
  return {value, p.begin + index};
}

Squares l2diff(const Part& p) {
  float norm = 0;
  ippsNormDiff_L2_32f(p.x(), p.y(), length(p), &norm);
  return {double{norm} * norm};
}

StatTotals<double> stats4(const Part& p) {
  float min = 0;
  float max = 0;
  float mean = 0;
  float deviation = 0;
  ippsMinMax_32f(p.x(), length(p), &min, &max);
  ippsMeanStdDev_32f(p.x(), length(p), &mean, &deviation, ippAlgHintFast);
  const auto n = static_cast<double>(p.n);
  return {min, max, n * mean, (n - 1) * deviation * deviation + n * mean * mean};
}

Sum dot_i16(const Part& p) {
  Ipp64s total = 0;
  ippsDotProd_16s64s(p.x<Ipp16s>(), p.y<Ipp16s>(), length(p), &total);
  return {static_cast<double>(total)};
}

Sum crossings(const Part& p) {
  float count = 0;
  ippsZeroCrossing_32f(p.x(), length(p) + (p.begin + p.n < p.task.n ? 1 : 0), &count, ippZCR);
  return {count};
}

}  // namespace

void add_ipp(const Task& task, Cores cores, Contenders& contenders) {
  const auto add = [&](auto kernel) {
    contenders.push_back(split("IPP", Role::aside, task, cores, kernel));
  };
  switch (task.work.id) {
    case Work::sum: return add(sum);
    case Work::dot: return add(dot);
    case Work::argmax: return add(argmax);
    case Work::l2diff: return add(l2diff);
    case Work::stats4: return add(stats4);
    case Work::dot_i16: return add(dot_i16);
    case Work::crossings: return add(crossings);
    default: return;
  }
}

}  // namespace lanefold::bench
