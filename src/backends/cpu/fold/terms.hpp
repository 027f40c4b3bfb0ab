// Recognises the last operations of a fold's terms that its kernel can do itself.
#pragma once

#include <array>
#include <optional>

#include "backends/cpu/fold/reduction_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

struct Terms {
  Source source;
  DType type;                   ///< of the operands
  std::array<int, 2> operands;  ///< instructions; a plain source has the same one twice

  friend bool operator==(const Terms&, const Terms&) = default;
};

struct Measured {
  Terms terms;
  unsigned measure;
};

/// Nothing for folds of integers, and for exact ones.
std::optional<Measured> recognise(const detail::Stage& body, const detail::Fold& fold);

/// For a total or an extreme that no reduction feeds. `find_fold_kernels` has a kernel for these
/// terms.
Terms fold_terms(const detail::Stage& body, const detail::Fold& fold);

}  // namespace lanefold::cpu
