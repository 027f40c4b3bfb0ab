#include "report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <sstream>

namespace lanefold::bench {
namespace {

/// The least time among those with `role`; NaN if there are none.
double best(const std::vector<Timing>& timings, Role role) {
  double seconds = NAN;
  for (const Timing& timing : timings) {
    if (timing.role == role) seconds = std::fmin(seconds, timing.seconds);
  }
  return seconds;
}

/// lanefold's speed over that of the best with `role`.
double speed_against(const std::vector<Timing>& timings, Role role) {
  return best(timings, role) / best(timings, Role::lanefold);
}

double gigabytes_per_second(const Task& task, double seconds) {
  return static_cast<double>(task.bytes_moved()) / seconds * 1e-9;
}

void print_cell(double value, int decimals) {
  if (std::isnan(value)) {
    std::printf(" %11s", "-");
  } else {
    std::printf(" %11.*f", decimals, value);
  }
}

const char* name(Role role) {
  return std::array{"lanefold", "floor", "peer", "aside"}.at(static_cast<std::size_t>(role));
}

/// What the timings fall short of, or nothing.
std::string missed(const Target& target, const std::vector<Timing>& timings) {
  std::ostringstream text;
  if (speed_against(timings, Role::floor) < target.of_floor)
    text << ", " << target.of_floor * 100 << "% of the floor";
  if (speed_against(timings, Role::peer) < target.of_peer)
    text << ", " << target.of_peer << " x the best peer";
  if (best(timings, Role::lanefold) > target.seconds) text << ", " << target.seconds * 1e6 << " us";
  return text.str().erase(0, 2);
}

}  // namespace

void Report::start(const std::string& suite, const std::string& summary,
                   const std::string& hardware, Targets targets) {
  suite_ = suite;
  targets_ = targets;
  hardware_ = hardware;
  std::printf("\n%s: %s\n%s\n", suite.c_str(), summary.c_str(), hardware.c_str());
  std::printf("%-25s %11s %11s %11s %11s %11s  %s\n", "workload", "lanefold us", "GB/s", "floor us",
              "% of floor", "x best peer", "peers, us");
  std::fflush(stdout);
}

void Report::add(const Task& task, const std::vector<Timing>& timings) {
  rows_.push_back({suite_, hardware_, task, timings, missed(targets_(task), timings)});
  const double ours = best(timings, Role::lanefold);
  const double floor = best(timings, Role::floor);
  std::printf("%-9s %-15s", std::string(task.work.name).c_str(), std::string(task.layout).c_str());
  print_cell(ours * 1e6, 2);
  print_cell(std::isnan(floor) ? NAN : gigabytes_per_second(task, ours), 1);
  print_cell(floor * 1e6, 2);
  print_cell(speed_against(timings, Role::floor) * 100, 1);
  print_cell(speed_against(timings, Role::peer), 2);
  const char* separator = "  ";
  for (const Timing& timing : timings) {
    if (timing.role < Role::peer) continue;
    std::printf("%s%s %.2f", separator, timing.name.c_str(), timing.seconds * 1e6);
    separator = ", ";
  }
  std::printf("\n");
  if (!rows_.back().missed.empty()) std::printf("  MISSES %s\n", rows_.back().missed.c_str());
  for (const Timing& timing : timings) {
    if (timing.problem.empty()) continue;
    std::printf("  FAILED %s: %s\n", timing.name.c_str(), timing.problem.c_str());
  }
  std::fflush(stdout);
}

bool Report::ok() const {
  return std::ranges::all_of(rows_, [](const Row& row) { return row.timings[0].problem.empty(); });
}

std::string Report::json() const {
  using Json = nlohmann::ordered_json;
  Json rows = Json::array();
  for (const Row& row : rows_) {
    Json timings = Json::array();
    for (const Timing& timing : row.timings) {
      timings.push_back({{"name", timing.name},
                         {"role", name(timing.role)},
                         {"microseconds", timing.seconds * 1e6},
                         {"gigabytes_per_second", gigabytes_per_second(row.task, timing.seconds)},
                         {"problem", timing.problem.empty() ? Json() : Json(timing.problem)}});
    }
    rows.push_back({{"suite", row.suite},
                    {"hardware", row.hardware},
                    {"workload", row.task.work.name},
                    {"layout", row.task.layout},
                    {"elements", row.task.n},
                    {"bytes", row.task.bytes_moved()},
                    {"speed_against_floor", speed_against(row.timings, Role::floor)},
                    {"speed_against_best_peer", speed_against(row.timings, Role::peer)},
                    {"misses", row.missed.empty() ? Json() : Json(row.missed)},
                    {"timings", timings}});
  }
  return rows.dump(1);
}

}  // namespace lanefold::bench
