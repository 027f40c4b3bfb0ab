// Expressions that no tuned kernel was written for.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "lanefold/array.hpp"
#include "workloads.hpp"

namespace lanefold::bench {

/// Two statistics of three float32 arrays, one a sum and the other a maximum.
struct General {
  std::string_view name;
  std::array<Expr<float>, 2> (*terms)(const Array<float>& a, const Array<float>& b,
                                      const Array<float>& c);
  std::array<float, 2> (*plain_terms)(float a, float b, float c);

  /// `memory` has three rows. The results stay on its device.
  [[nodiscard]] Contender planned(const Array<float>& memory) const;
  /// Compares the results with a plain loop's. Returns what is wrong, or nothing.
  [[nodiscard]] std::string check(const Array<float>& memory, const Values& got) const;
};

std::vector<General> general_cases();

}  // namespace lanefold::bench
