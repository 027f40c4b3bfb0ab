#include "functions.hpp"

#include <algorithm>
#include <cmath>

#include "lanefold/base/error.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::cli {
namespace {

std::vector<AnyExpr> expressions(const std::vector<Value>& values) {
  std::vector<AnyExpr> list;
  list.reserve(values.size());
  for (const Value& value : values) list.push_back(value.expr);
  return list;
}

void require_operands(const Token& name, const Arguments& arguments, int count) {
  if (std::ssize(arguments.operands) == count) return;
  throw Mistake(name, std::string(name.text) + " takes " + std::to_string(count) +
                          (count == 1 ? " operand" : " operands") + ", not " +
                          std::to_string(arguments.operands.size()));
}

/// `op` of plain numbers. As in Python, a power of integers is exact. Integers that would wrap are
/// refused, and a power beyond int64 stays a float.
Number folded(const Token& at, Op op, const std::vector<Value>& operands) {
  const Number result = read(expression(op, expressions(operands))).item();
  const auto is_integer = [](const Value& x) { return x.plain->is_integer(); };
  if (!std::ranges::all_of(operands, is_integer) || result.is_bool()) return result;
  const Number& a = *operands.front().plain;
  const Number& b = *operands.back().plain;
  if (op == Op::pow && b >= 0 && std::abs(result) < 0x1p63) {
    if (std::abs(a) <= 1) return result.as<std::int64_t>();
    std::int64_t power = 1;
    for (auto left = b.as<int>(); left > 0; --left) {
      if (__builtin_mul_overflow(power, a.as<std::int64_t>(), &power)) return result;
    }
    return power;
  }
  const double rounded = op == Op::add          ? a + b
                         : op == Op::sub        ? a - b
                         : op == Op::mul        ? a * b
                         : op == Op::left_shift ? a * std::exp2(b)
                                                : result.as<double>();
  if (std::abs(rounded - result) >= 0x1p63) throw Mistake(at, "the result does not fit int64");
  return result;
}

AnyExpr convert(const Token& name, const Arguments& arguments) {
  require_operands(name, arguments, 1);
  const StatOptions& options = arguments.options;
  const bool saturate = name.text == "saturate_cast";
  if (!options.dtype || arguments.keys.size() > (saturate && options.scale ? 2 : 1)) {
    throw Mistake(name, saturate ? "write saturate_cast(x, dtype=TYPE), and scale=BITS if wanted"
                                 : "write cast(x, dtype=TYPE)");
  }
  const AnyExpr& x = arguments.operands[0].expr;
  return saturate ? saturate_cast(x, *options.dtype, scale(options.scale.value_or(0)))
                  : cast(x, *options.dtype);
}

}  // namespace

void require_function(const Token& name) {
  std::vector<std::string_view> known{"cast", "saturate_cast"};
  for (const Stat stat : all_stats) known.push_back(lanefold::name(stat));
  for (const Op op : all_ops) known.push_back(lanefold::name(op));
  if (std::ranges::count(known, name.text) > 0) return;
  if (find_dtype(name.text)) {
    throw Mistake(name, "write cast(x, dtype=" + std::string(name.text) + ")");
  }
  throw unknown("function", name, known);
}

Value apply(const Token& at, Op op, const std::vector<Value>& operands) try {
  const bool plain =
      std::ranges::all_of(operands, [](const Value& x) { return x.plain.has_value(); });
  return plain ? Value(folded(at, op, operands)) : Value(expression(op, expressions(operands)));
} catch (const Error& error) {
  throw Mistake(at, error.what());
}

Value call(const Token& name, const Arguments& arguments) try {
  if (const auto stat = find_stat(name.text)) {
    require_operands(name, arguments, arity(*stat));
    return Value(expression(*stat, expressions(arguments.operands), arguments.options));
  }
  if (const auto op = find_op(name.text)) {
    require_operands(name, arguments, arity(*op));
    if (!arguments.keys.empty()) throw Mistake(name, std::string(name.text) + " takes no options");
    return apply(name, *op, arguments.operands);
  }
  return Value(convert(name, arguments));
} catch (const Error& error) {
  throw Mistake(name, error.what());
}

}  // namespace lanefold::cli
