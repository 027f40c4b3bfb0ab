#include "functions.hpp"

#include <algorithm>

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

/// Refuses operands of which NumPy's function of that name gives something else than a sum over
/// their broadcast product. With `axis`, the caller has asked for that sum.
void require_numpy_meaning(const Token& name, Stat stat, const Arguments& arguments) {
  if ((stat != Stat::dot && stat != Stat::vdot) || arguments.keys.contains("axis")) return;
  const Shape& a = arguments.operands[0].expr.shape();
  const Shape& b = arguments.operands[1].expr.shape();
  if (a == b && (stat == Stat::vdot || a.rank() < 2)) return;
  throw Mistake(name,
                std::string(name.text) + " of shapes " + to_string(a) + " and " + to_string(b) +
                    " would be the sum of their broadcast product, unlike NumPy's; give axis= " +
                    "for that sum along an axis, or axis=None for all of it");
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
  std::vector<Number> plain;
  for (const Value& operand : operands) {
    if (operand.plain) plain.push_back(*operand.plain);
  }
  if (plain.size() == operands.size()) return Value(folded(at, op, plain));
  return Value(expression(op, expressions(operands)));
} catch (const Error& error) {
  throw Mistake(at, error.what());
}

Value call(const Token& name, const Arguments& arguments) try {
  if (const auto stat = find_stat(name.text)) {
    require_operands(name, arguments, arity(*stat));
    require_numpy_meaning(name, *stat, arguments);
    return Value(expression(*stat, expressions(arguments.operands), arguments.options));
  }
  if (const auto op = find_op(name.text)) {
    require_operands(name, arguments, arity(*op));
    if (!arguments.keys.empty()) throw Mistake(name, std::string(name.text) + " takes no options");
    return apply(name, detail::numpy_meaning(*op), arguments.operands);
  }
  return Value(convert(name, arguments));
} catch (const Error& error) {
  throw Mistake(name, error.what());
}

}  // namespace lanefold::cli
