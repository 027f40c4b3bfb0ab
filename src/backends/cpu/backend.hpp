#pragma once

#include "planner/backend.hpp"

namespace lanefold::cpu {

detail::Backend& backend();

}  // namespace lanefold::cpu
