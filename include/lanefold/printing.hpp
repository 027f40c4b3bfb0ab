// Arrays and reports as text for people.
#pragma once

#include <concepts>
#include <ostream>
#include <string>

#include "lanefold/base/reports.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold {

/// The elements in nested brackets. Of more than 1,000, it shows three at each end of each axis.
/// This evaluates an expression, and waits for a GPU.
LANEFOLD_API std::string to_string(const AnyExpr& x);

inline std::ostream& operator<<(std::ostream& out, const AnySelection& selection) {
  return out << to_string(eval(selection));
}

/// Each field as `name=value`, on one line.
LANEFOLD_API std::string to_string(const Description& report);
LANEFOLD_API std::string to_string(const Comparison& report);

template <class T>
requires std::derived_from<T, AnyExpr> || std::same_as<T, Description> ||
    std::same_as<T, Comparison>
        std::ostream& operator<<(std::ostream& out, const T& value) {
  return out << to_string(value);
}

}  // namespace lanefold
