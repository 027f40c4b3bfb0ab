// What `eval` prints.
#pragma once

#include <string>
#include <vector>

#include "parser.hpp"

namespace lanefold::cli {

/// Evaluates the outputs, none of which may be a selection. A scalar is shown as its value, and an
/// array by its description or, if it is small and `with_values` is set, by its elements.
std::string shown_outputs(const std::vector<Output>& outputs, bool with_values, bool json);

}  // namespace lanefold::cli
