// The language of `lanefold eval`: Python's expressions, over the library's functions.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "functions.hpp"
#include "lanefold/array.hpp"

namespace lanefold::cli {

using Variables = std::map<std::string, AnyArray, std::less<>>;

using Names = std::set<std::string, std::less<>>;

/// One result of a whole expression.
struct Output {
  /// Empty if it is the only one.
  std::string_view name;
  AnyExpr value;
  /// A selection has the shape that it would have if everything were kept, until it is evaluated.
  bool is_selection = false;
};

/// An array with the type and the shape of `values`, which takes no memory and must not be read.
template <class Values>
AnyArray stand_in(const Values& values) {
  return AnyArray(Device(), values.dtype(), {}).broadcast_to(values.shape());
}

/// Whether it calls a function, such as `bincount`, that reads its operands to find its own shape.
bool needs_elements(std::string_view text);

/// The variables named in `widened` are int64, whatever their arrays' type. Throws a `Mistake`,
/// also for an expression that is past a limit. It reads no element, unless the text
/// `needs_elements`.
std::vector<Output> parse_expression(std::string_view text, const Variables& variables,
                                     const Names& widened = {});

}  // namespace lanefold::cli
