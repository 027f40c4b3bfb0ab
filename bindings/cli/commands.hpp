// What each subcommand does, apart from reading its arguments. Failures are thrown.
#pragma once

#include <exception>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "distributions.hpp"
#include "inputs.hpp"

namespace lanefold::cli {

enum class ExitStatus { success = 0, mismatch = 1, error = 2 };

/// The options that subcommands share.
struct Settings {
  std::string device = "cpu";
  bool json = false;
  RawOptions raw;
};

/// The options for files of named arrays.
struct TableRequest {
  tables::Rules rules;
  std::size_t most_rows = SIZE_MAX;
  /// One of those that were given and that apply to nothing else; empty if there is none.
  std::string option;
};

struct StatsRequest {
  std::vector<std::string> files;
  /// Those along which each channel is described.
  std::vector<int> axes;
  bool exact = false;
  DistributionRequest distribution;
  TableRequest table;
};

struct CompareRequest {
  std::string want;
  std::string got;
  double atol = 0;
  double rtol = 0;
  std::optional<double> peak;
  std::optional<std::string> diff;
  /// Its rules have these tolerances too, and the quantiles of a single pair.
  TableRequest table;
};

struct EvalRequest {
  std::string expression;
  /// Each is NAME=FILE.
  std::vector<std::string> inputs;
  std::optional<std::string> output;
  /// Empty, or the two ends.
  std::vector<double> range;
  io::Colormap colormap = io::Colormap::grey;
  std::optional<int> rate;
  std::optional<std::string> sample_format;
};

/// Reports a file that cannot be read, and goes on to the next.
ExitStatus run_stats(const StatsRequest& request, const Settings& settings, std::ostream& out);
ExitStatus run_compare(const CompareRequest& request, const Settings& settings, std::ostream& out);
/// Reports a mistake in the expression itself.
ExitStatus run_eval(const EvalRequest& request, const Settings& settings, std::ostream& out);
/// Lists the functions, or explains those that are named.
ExitStatus run_functions(const std::vector<std::string>& names, std::ostream& out);
ExitStatus run_devices(const Settings& settings, std::ostream& out);

/// An error as it is printed.
std::string failure_line(const std::string& cause);
/// Prints that line on standard error.
ExitStatus report_failure(const std::exception& error);

}  // namespace lanefold::cli
