// What each family computes, in terms of the public API.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "lanefold/verbs.hpp"
#include "npp/table.hpp"

namespace lanefold::npp {

/// One element has no deviation. MeanStdDev then fails, but writes its mean.
inline bool has_only_a_mean(const Function& function, const Call& call) {
  return function.family == Family::MeanStdDev && call.n == 1;
}

/// A call's inputs and results as borrowed arrays; nothing for those that it lacks.
struct Operands {
  Operands(const Function& function, const Call& call, const Device& device);

  std::optional<AnyArray> a, b, out, index, second, second_index;

  static constexpr std::array members{&Operands::a,     &Operands::b,      &Operands::out,
                                      &Operands::index, &Operands::second, &Operands::second_index};
};

/// The assignments of a call, which fuse into one pass and use each of its operands.
std::vector<Assignment> formula(const Function& function, const Call& call,
                                const Operands& operands);

}  // namespace lanefold::npp
