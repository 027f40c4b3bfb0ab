#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <map>
#include <sstream>
#include <thread>
#include <utility>

#include "totals.hpp"

namespace lanefold::bench {
namespace {

struct Totals {
  StatTotals<double> stats;
  ErrorTotals<double> errors;
  Peak peak;
  double dot = 0;  ///< exact for random int16, whose totals stay far below 2^53
  double crossings = 0;
  std::int64_t positive = 0;

  Totals operator+(const Totals& b) const {
    return {stats + b.stats, errors + b.errors,       peak + b.peak,
            dot + b.dot,     crossings + b.crossings, positive + b.positive};
  }
};

template <class T>
Totals add_up(std::int64_t begin, std::int64_t end) {
  Totals totals;
  double before = begin == 0 ? 0 : element<T>(Input::x, begin - 1);
  for (std::int64_t i = begin; i < end; ++i) {
    const double x = element<T>(Input::x, i);
    const double y = element<T>(Input::y, i);
    const bool crosses = std::exchange(before, x) * x < 0;
    totals = totals + Totals{StatTotals<double>::of(x),
                             ErrorTotals<double>::of(x, y),
                             Peak{x, i},
                             x * y,
                             static_cast<double>(crosses),
                             x > 0 ? 1 : 0};
  }
  return totals;
}

const Totals& totals_of(Sample sample, std::int64_t n) {
  static std::map<std::pair<Sample, std::int64_t>, Totals> known;
  const auto [entry, is_new] = known.try_emplace({sample, n});
  if (is_new) {
    const auto add_part = with_type(sample, [](auto zero) { return &add_up<decltype(zero)>; });
    const std::int64_t threads = std::max(1U, std::thread::hardware_concurrency());
    std::vector<std::future<Totals>> parts;
    parts.reserve(threads);
    for (std::int64_t t = 0; t < threads; ++t) {
      parts.push_back(
          std::async(std::launch::async, add_part, n * t / threads, n * (t + 1) / threads));
    }
    for (auto& part : parts) entry->second = entry->second + part.get();
  }
  return entry->second;
}

struct Expected {
  double value;
  /// What rounding errors are relative to; 0 if there are none.
  double scale;
  /// A count, which only a peer may round.
  bool whole = false;
};

std::vector<Expected> expected_elements(Work id, std::int64_t n) {
  const Probes probes(n);
  std::vector<Expected> expected;
  for (std::int64_t i = probes.first; i < n; i += probes.step) {
    const double x = element<float>(Input::x, i);
    const double y = element<float>(Input::y, i);
    if (id == Work::copy) expected.push_back({x, 0});
    if (id == Work::axpy) expected.push_back({2.5 * x + y, 1});
    if (id == Work::chain) expected.push_back({std::exp(-x * x) * std::sin(y) + 0.5, 1});
  }
  return expected;
}

template <class T>
std::vector<Expected> expected_sums(std::int64_t n) {
  const Probes probes(n);
  std::vector<Expected> expected;
  double total = 0;  // exact, as the elements have 24 bits
  for (std::int64_t i = 0, probe = probes.first; i < n; ++i) {
    total += element<T>(Input::x, i);
    if (i != probe) continue;
    probe += probes.step;
    if constexpr (std::is_integral_v<T>) {
      expected.push_back(
          {static_cast<double>(static_cast<T>(static_cast<std::int64_t>(total))), 0});
    } else {
      expected.push_back({total, 2 * std::sqrt(i + 1)});
    }
  }
  return expected;
}

std::vector<Expected> expected_selection(std::int64_t n, std::int64_t length) {
  const Probes probes(length);
  std::vector<Expected> expected;
  for (std::int64_t i = 0, kept = 0, probe = probes.first; i < n; ++i) {
    const double x = element<float>(Input::x, i);
    kept += x > 0 ? 1 : 0;
    if (kept <= probe) continue;
    probe += probes.step;
    expected.push_back({x, 0});
  }
  expected.push_back({static_cast<double>(length), 0});
  return expected;
}

std::vector<Expected> expected_results(const Workload& work, std::int64_t n) {
  if (work.id == Work::scan_i32) return expected_sums<std::int32_t>(n);
  if (work.id == Work::scan_f32) return expected_sums<float>(n);
  if (work.id == Work::copy_if) return expected_selection(n, stored_length(work, n));
  if (work.stores) return expected_elements(work.id, n);
  const Totals& totals = totals_of(work.sample, n);
  const Values stats = totals.stats.results(n);
  const Values errors = totals.errors.results(n);
  const auto rounded = [](double value) { return Expected{value, value}; };
  // A sum of random terms may be near 0 by chance; this is its usual size.
  const double spread = std::sqrt(totals.stats.squares);
  switch (work.id) {
    case Work::sum: return {{totals.stats.sum, spread}};
    case Work::dot: return {{totals.dot, spread}};
    case Work::argmax: return {{totals.peak.results(n)[0], 0}};
    case Work::l2diff: return {rounded(errors[2])};
    case Work::dot_i16: return {{totals.dot, 0}};
    case Work::maxerr_u8: return {{errors[0], 0}};
    case Work::crossings: return {{totals.crossings, totals.crossings, true}};
    case Work::stats4:
    case Work::describe:
      return {{stats[0], 0}, {stats[1], 0}, {stats[2], spread / n}, rounded(stats[3])};
    default:
      return {rounded(errors[0]), rounded(errors[1]), rounded(errors[2]), rounded(errors[3])};
  }
}

}  // namespace

std::int64_t stored_length(const Workload& work, std::int64_t n) {
  return work.id == Work::copy_if ? totals_of(work.sample, n).positive : n;
}

std::string check(const Workload& work, std::int64_t n, const Contender& who, const Values& got) {
  if (who.role == Role::floor && got.empty()) return "";
  const std::vector<Expected> want = expected_results(work, n);
  if (got.size() != want.size()) return "gave " + std::to_string(got.size()) + " results";
  for (std::size_t i = 0; i < want.size(); ++i) {
    if (std::ranges::count(who.excused, i) > 0) continue;
    const double tolerance = who.role >= Role::peer ? 1e-2 : want[i].whole ? 0 : 1e-6;
    if (std::abs(got[i] - want[i].value) <= tolerance * want[i].scale) continue;
    std::ostringstream problem;
    problem.precision(17);
    problem << "result " << i << " is " << got[i] << ", not " << want[i].value;
    return problem.str();
  }
  return "";
}

}  // namespace lanefold::bench
