// What a Prim::checked asks of its pass. It reports any value that it is given, so a back end must
// never give it one that is arbitrary, or that rests on an assumption yet to be tested.
#pragma once

#include "planner/pass.hpp"

namespace lanefold::detail {

bool has_checks(const Stage& stage);
bool has_checks(const Schedule& schedule);

/// Whether some checked value is computed from a float or from a fold. A shorter form of the pass
/// may get those wrong before it gives up.
bool checks_computed_values(const Pass& pass);

}  // namespace lanefold::detail
