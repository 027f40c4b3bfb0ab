// What plans share with the verbs.
#pragma once

#include <vector>

#include "lanefold/plan.hpp"
#include "writes.hpp"

namespace lanefold::python {

using Assignments = Writing<std::vector<Assignment>>;
using PyPlan = Writing<Plan>;

/// Throws `TypeError` if there are none.
Assignments gather_assignments(std::string_view caller, const nb::args& given);

}  // namespace lanefold::python
