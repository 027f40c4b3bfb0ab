// Applying `Rules` to names.
#pragma once

#include "lanefold/tables.hpp"

namespace lanefold::tables {

/// Says which names get a row, and remembers which patterns have matched.
class NameFilter {
 public:
  /// Checks all the rules' numbers too.
  explicit NameFilter(const Rules& rules);

  bool keeps(const std::string& name);
  /// Throws if a pattern of `include` or of a tolerance has matched nothing, since such a slip
  /// would check less than was meant.
  void check_used() const;

 private:
  const Rules& rules_;
  std::vector<std::pair<std::string, std::string>> unused_;  ///< options and their patterns
};

std::string renamed(std::string name, const Rules& rules);
double tolerance_for(const std::string& name,
                     std::span<const std::pair<std::string, double>> rules);

/// Such as "q0.5", for each level.
std::vector<std::string> quantile_keys(const Rules& rules);

}  // namespace lanefold::tables
