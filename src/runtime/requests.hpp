#pragma once

#include <span>
#include <string_view>

#include "lanefold/verbs.hpp"
#include "planner/request.hpp"

namespace lanefold::detail {

/// The request for some assignments, with its hazards. It is good until the thread's next verb.
const Request& request_for(std::string_view caller, std::span<const Assignment> assignments);

}  // namespace lanefold::detail
