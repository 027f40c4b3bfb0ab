// Expressions that no tuned kernel was written for.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "lanefold/lanefold.hpp"
#include "workloads.hpp"

namespace lanefold::bench {

/// Two statistics of three float32 arrays, one a sum and the other a maximum.
struct General {
  std::string_view name;
  std::array<Expr<float>, 2> (*terms)(const View<float>& a, const View<float>& b,
                                      const View<float>& c);
  std::array<float, 2> (*plain_terms)(float a, float b, float c);

  /// `memory` holds Input::x, in three rows. The results stay on its device.
  [[nodiscard]] Contender planned(const View<float>& memory, const Stream& stream) const;
  /// Compares the results for rows of `n` with a plain loop's. Returns what is wrong, or nothing.
  [[nodiscard]] std::string check(std::int64_t n, const Values& got) const;
};

std::vector<General> general_cases();

}  // namespace lanefold::bench
