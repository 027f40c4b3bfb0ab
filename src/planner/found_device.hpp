#pragma once

#include <string>

#include "planner/backend.hpp"

namespace lanefold::detail {

/// A device that a driver has listed: usable, or else with the reason and the remedy.
struct FoundDevice {
  Backend* backend = nullptr;
  std::string problem{};
};

}  // namespace lanefold::detail
