// Forms of a pass that have the same results, and fewer bytes to bring to the part kernels.
#pragma once

#include "planner/pass.hpp"

namespace lanefold::cpu {

/// The pass, where a fold that `takes_singles` gets float32 terms as they are. Its part kernels
/// widen them.
detail::Pass with_single_terms(detail::Pass pass);

/// The same of a sliding pass. A total that float64 holds exactly also becomes a Prim::fold_sum,
/// whose parts have one word. Terms of 64 bits are added in two halves.
detail::Pass with_light_terms(detail::Pass pass, std::int64_t width);

}  // namespace lanefold::cpu
