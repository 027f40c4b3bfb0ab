// What each family computes, in terms of the public API.
#pragma once

#include <vector>

#include "lanefold/verbs.hpp"
#include "npp/table.hpp"

namespace lanefold::npp {

/// The assignments of a call whose pointers are on `device`. They fuse into one pass.
std::vector<Assignment> formula(const Function& function, const Call& call, const Device& device);

}  // namespace lanefold::npp
