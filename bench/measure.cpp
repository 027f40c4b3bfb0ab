#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <exception>

#include "reference.hpp"

namespace lanefold::bench {
namespace {

struct Tally {
  std::vector<double> samples;
  std::string problem;
};

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.empty() ? NAN : samples[samples.size() / 2];
}

void take_turn(const Task& task, const Contender& who, const Instruments& instruments,
               Tally& tally) {
  const bool first = tally.samples.empty();
  if (first && !tally.problem.empty()) return;
  try {
    if (first && (task.work.stores || task.result_bytes > 0)) instruments.clear();
    const std::vector<double> samples = instruments.time(who.run);
    tally.samples.insert(tally.samples.end(), samples.begin(), samples.end());
    if (!first) return;
    const Values got = who.outcome(instruments.stored);
    tally.problem = instruments.check ? instruments.check(got) : check(task.work, task.n, who, got);
  } catch (const std::exception& error) {
    tally = {{}, error.what()};
  }
}

}  // namespace

std::vector<Timing> measure(const Task& task, const Contenders& contenders,
                            const Instruments& instruments) {
  std::vector<Tally> tallies(contenders.size());
  for (int turn = 0; turn < instruments.turns; ++turn) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      take_turn(task, contenders[i], instruments, tallies[i]);
    }
  }
  std::vector<Timing> timings;
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const Timing timing{contenders[i].name, contenders[i].role, median(tallies[i].samples),
                        tallies[i].problem};
    const auto namesake = std::ranges::find(timings, timing.name, &Timing::name);
    if (namesake == timings.end()) {
      timings.push_back(timing);
    } else if (namesake->problem.empty() &&
               (!timing.problem.empty() || timing.seconds < namesake->seconds)) {
      *namesake = timing;
    }
  }
  return timings;
}

int turns_or(int usual) {
  const char* given = std::getenv("LANEFOLD_BENCH_TURNS");
  return given != nullptr ? std::max(std::stoi(given), 1) : usual;
}

double seconds_of(const std::function<void()>& run) {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> time_on_host(const std::function<void()>& run) {
  constexpr double shortest_sample = 1e-3;
  constexpr double turn_length = 0.03;
  constexpr std::size_t most_samples = 9;
  int repeats = 1;
  const auto batch = [&] {
    for (int i = 0; i < repeats; ++i) run();
  };
  run();
  double spent = seconds_of(batch);
  while (spent < shortest_sample) {
    repeats *= 2;
    spent = seconds_of(batch);
  }

  std::vector<double> samples{spent / repeats};
  while (spent < turn_length && samples.size() < most_samples) {
    const double seconds = seconds_of(batch);
    samples.push_back(seconds / repeats);
    spent += seconds;
  }
  return samples;
}

}  // namespace lanefold::bench
