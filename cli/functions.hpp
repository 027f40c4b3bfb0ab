// The functions that an expression can call: the rows of the library's tables, and the casts.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "lanefold/statistics.hpp"
#include "plain_numbers.hpp"
#include "tokens.hpp"

namespace lanefold::cli {

struct Value {
  explicit Value(const AnyExpr& lazy) : expr(lazy) {}
  explicit Value(const Number& number) : expr(operand_of(number)), plain(number) {}

  AnyExpr expr;
  /// Set for a plain number, which takes its type from the array that it meets.
  std::optional<Number> plain;
};

struct Arguments {
  std::vector<Value> operands;
  StatOptions options;
  /// The names of the options that were given.
  std::set<std::string_view> keys;
};

/// Throws a `Mistake` unless `name` is that of a function.
void require_function(const Token& name);

/// A refusal by the library becomes a `Mistake` at the token. Plain numbers give a plain number.
Value apply(const Token& at, Op op, const std::vector<Value>& operands);
Value call(const Token& name, const Arguments& arguments);

}  // namespace lanefold::cli
