// Sums of float64 and of 64-bit integers have parts of two words, for terms that are rare. One read
// of the lines shows that they have none, and costs far less than the second word.
#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/windows/light_terms.hpp"
#include "planner/backend.hpp"
#include "planner/sliding.hpp"

namespace lanefold::cpu {

/// Launches `modest`, which runs `form.pass`, unless an element is too large; and then `general`.
std::unique_ptr<detail::Kernel> modest_or_general(const ModestForm& form,
                                                  const detail::Sliding& sliding,
                                                  std::optional<Isa> target,
                                                  std::unique_ptr<detail::Kernel> modest,
                                                  std::unique_ptr<detail::Kernel> general);

}  // namespace lanefold::cpu
