#pragma once

#include "plan/backend.hpp"

namespace lanefold::cpu {

detail::Backend& backend();

}  // namespace lanefold::cpu
