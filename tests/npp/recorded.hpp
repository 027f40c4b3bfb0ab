// The tables in data/npp: NPP's entry points, and calls with their exact results.
#pragma once

#include <functional>
#include <map>

#include "npp/values.hpp"

namespace lanefold::npp {

/// The rows of functions.tsv, by column name.
std::vector<std::map<std::string, std::string>> recorded_functions();

/// Visits the function's cases in cases.jsonl that have an error status or a binding exact result.
void for_each_recorded_case(const Symbol& symbol, const std::function<void(const Case&)>& visitor);

}  // namespace lanefold::npp
