#include "program.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <fstream>
#include <iostream>

namespace lanefold::bench {
namespace {

template <class Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

/// The items that are named, or all if none is.
template <class Items>
auto chosen(const Items& items, const std::vector<std::string>& names) {
  std::vector<typename Items::value_type> kept;
  for (const auto& item : items) {
    if (names.empty() || std::ranges::count(names, item.name) > 0) kept.push_back(item);
  }
  return kept;
}

std::string workload_help() {
  std::string help = "Workloads:";
  for (const Workload& work : workloads) {
    help.append("\n  ").append(work.name).append(": ").append(work.summary);
  }
  return help;
}

}  // namespace

int run_program(int argc, char** argv, const std::vector<Suite>& suites) try {
  CLI::App app("Times lanefold beside its peers and the floor, and checks every result.");
  std::vector<std::string> workload_names;
  std::vector<std::string> suite_names;
  std::string json_path;
  app.add_option("WORKLOAD", workload_names, "All by default")
      ->check(CLI::IsMember(names_of(workloads)).description(""));
  app.add_option("--suite", suite_names, "Separated by commas; all by default")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember(names_of(suites)));
  app.add_option("--json", json_path, "Also write the figures to this file");
  app.footer(workload_help());
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  Report report;
  for (const Suite& suite : chosen(suites, suite_names)) {
    suite.run(chosen(workloads, workload_names), report);
    if (!json_path.empty() && !(std::ofstream(json_path) << report.json() << '\n' << std::flush)) {
      throw std::runtime_error("cannot write " + json_path);
    }
  }
  return report.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 2;
}

}  // namespace lanefold::bench
