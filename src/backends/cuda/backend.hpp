#pragma once

#include <vector>

#include "planner/backend.hpp"

namespace lanefold::cuda {

/// One back end per GPU. Throws, with the reason, if there is none that can be used.
std::vector<detail::Backend*> devices();

}  // namespace lanefold::cuda
