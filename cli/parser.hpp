// The language of `lanefold eval`: Python's expressions, over the library's functions.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "lanefold/array.hpp"

namespace lanefold::cli {

using Variables = std::map<std::string, AnyArray, std::less<>>;

/// Throws a `Mistake`, also for an expression that is past a limit.
AnyExpr parse_expression(std::string_view text, const Variables& variables);

}  // namespace lanefold::cli
