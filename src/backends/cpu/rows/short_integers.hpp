#pragma once

#include "planner/pass.hpp"

namespace lanefold::cpu {

/// Wide integers have no vectors, but the totals of short segments seldom need them. Where it can,
/// this has the epilogue finish with int64 or float64 instead, behind a Prim::mostly if that may be
/// inexact. The pass has plain folds, or is one `with_light_terms`.
void shorten_integers(detail::Pass& pass);

}  // namespace lanefold::cpu
