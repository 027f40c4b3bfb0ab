// What each subcommand does, apart from reading its arguments. Failures are thrown.
#pragma once

#include <ostream>
#include <string>

namespace lanefold::cli {

enum class ExitStatus { success = 0, mismatch = 1, error = 2 };

/// The options that subcommands share.
struct Settings {
  std::string device = "cpu";
  bool json = false;
};

struct StatsRequest {
  std::string file;
};

struct CompareRequest {
  std::string want;
  std::string got;
  double atol = 0;
  double rtol = 0;
};

ExitStatus run_stats(const StatsRequest& request, const Settings& settings, std::ostream& out);
ExitStatus run_compare(const CompareRequest& request, const Settings& settings, std::ostream& out);
ExitStatus run_devices(const Settings& settings, std::ostream& out);

}  // namespace lanefold::cli
