// Forms of a pass that have the same results, and fewer bytes to bring to the part kernels.
#pragma once

#include <optional>

#include "planner/pass.hpp"

namespace lanefold::cpu {

/// The pass, where a fold that `takes_singles` gets float32 terms as they are. Its part kernels
/// widen them.
detail::Pass with_single_terms(detail::Pass pass);

/// The same of a sliding pass. A total that float64 holds exactly also becomes a Prim::fold_sum,
/// whose parts have one word. Terms of 64 bits are added in two halves.
detail::Pass with_light_terms(detail::Pass pass, std::int64_t width);

/// A sliding pass that has the same results, unless a bool of its body is true for some element.
struct ModestForm {
  detail::Pass pass;
  int is_too_large;
};

/// The form in which sums of float64 and of 64-bit integers are each one Prim::fold_sum. Sums of
/// float64 stay as they are unless `of_floats`. Nothing if no sum changes.
std::optional<ModestForm> modest_form(detail::Pass pass, std::int64_t width, bool of_floats);

}  // namespace lanefold::cpu
