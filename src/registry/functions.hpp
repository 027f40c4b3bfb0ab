// The two lists of functions.
#pragma once

#include <vector>

#include "lanefold/registry.hpp"

namespace lanefold::registry {

/// Every function, with the meaning that it has in C++ and C.
std::vector<Function> c_functions();
/// The same functions, each of which gives NumPy's answer or an error if it has NumPy's name.
std::vector<Function> numpy_functions();

}  // namespace lanefold::registry
