#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "measure.hpp"
#include "targets.hpp"

namespace lanefold::bench {

/// Prints a table row by row, so that an interrupted run keeps what it measured, and gathers the
/// same figures as JSON.
class Report {
 public:
  /// Begins a table, in which the rows that miss their target are marked.
  void start(const std::string& suite, const std::string& summary, const std::string& hardware,
             Targets targets);
  /// `timings` begins with lanefold's.
  void add(const Task& task, const std::vector<Timing>& timings);

  /// Whether lanefold ran every task and got it right.
  [[nodiscard]] bool ok() const;
  [[nodiscard]] std::string json() const;

 private:
  struct Row {
    std::string suite;
    std::string hardware;
    Task task;
    std::vector<Timing> timings;
    std::string missed;
  };
  std::string suite_;
  std::string hardware_;
  Targets targets_ = nullptr;
  std::vector<Row> rows_;
};

}  // namespace lanefold::bench
