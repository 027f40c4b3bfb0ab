// The tables that `stats` and `compare` print of files with named arrays.
#pragma once

#include <ostream>

#include "commands.hpp"

namespace lanefold::cli {

/// Measures the arrays, and then prints their table after `separator`.
void print_description_table(const io::Archive& file, const StatsRequest& request,
                             const Settings& settings, std::string_view separator,
                             std::ostream& out);

ExitStatus print_comparison_table(const io::Archive& want, const io::Archive& got,
                                  const CompareRequest& request, const Settings& settings,
                                  std::ostream& out);

}  // namespace lanefold::cli
