// Arithmetic on the numbers that an expression spells out.
#pragma once

#include <vector>

#include "lanefold/elementwise.hpp"
#include "tokens.hpp"

namespace lanefold::cli {

/// `op` of plain numbers. Integers are exact, and a result that does not fit int64 is refused,
/// unless it is a power or comes from an operand as large, as in 2**64 - 1. A power that takes more
/// than 127 bits is a float.
Number folded(const Token& at, Op op, const std::vector<Number>& operands);

/// A plain number as it meets an array. An integer of more than 64 bits becomes a float.
AnyExpr operand_of(const Number& number);

/// A plain number as the result of a whole expression. Refuses one that would lose digits.
AnyExpr result_of(const Token& at, const Number& number);

}  // namespace lanefold::cli
