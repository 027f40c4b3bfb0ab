// NPP's formulas as plain loops.
#pragma once

#include "npp/values.hpp"

namespace lanefold::npp {

/// A call with random finite inputs and parameters, all decided by `seed`, and its exact results.
Case random_case(const Symbol& symbol, std::uint64_t seed);

}  // namespace lanefold::npp
