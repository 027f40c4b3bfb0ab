// The language of `lanefold eval`: Python's expressions, over the library's functions.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "lanefold/array.hpp"

namespace lanefold::cli {

using Variables = std::map<std::string, AnyArray, std::less<>>;

using Names = std::set<std::string, std::less<>>;

/// The variables named in `widened` are int64, whatever their arrays' type. Throws a `Mistake`,
/// also for an expression that is past a limit. No element is read.
AnyExpr parse_expression(std::string_view text, const Variables& variables,
                         const Names& widened = {});

}  // namespace lanefold::cli
