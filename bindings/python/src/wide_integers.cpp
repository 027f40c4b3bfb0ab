#include "wide_integers.hpp"

namespace lanefold::python {
namespace {

bool is_wide(nb::handle object) {
  if (!PyLong_Check(object.ptr())) return false;
  int overflow = 0;
  PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) PyLong_AsLongLongAndOverflow((object >> nb::int_(64)).ptr(), &overflow);
  return overflow != 0;
}

bool holds_floats(DType type) { return detail::is_float(detail::part_of(type)); }

nb::object among(std::span<const nb::handle> operands, nb::handle wide, bool is_only_compared) {
  bool meets_integers = false;
  for (const nb::handle each : operands) {
    const std::optional<PyExpr> other = is_wide(each) ? std::nullopt : find_operand(each);
    if (!other) continue;
    if (holds_floats(other->value.dtype())) return nb::float_(wide);
    meets_integers = true;
  }
  if (!is_only_compared || !meets_integers) return nb::borrow(wide);
  const bool negative = wide < nb::int_(0);
  return from_number(negative ? Number::from_limbs(INT64_MIN, 0)
                              : Number::from_limbs(INT64_MAX, UINT64_MAX));
}

}  // namespace

nb::object narrowed(nb::handle object, DType type) {
  if (holds_floats(type) && is_wide(object)) return nb::float_(object);
  return nb::borrow(object);
}

nb::object narrowed(Op op, std::span<const nb::handle> operands, std::size_t index) {
  const nb::handle object = operands[index];
  if (!is_wide(object)) return nb::borrow(object);
  if (op == Op::div) return nb::float_(object);
  const detail::OpRule rule = detail::info(op).rule;
  const bool tests = rule == detail::OpRule::test || rule == detail::OpRule::order_test;
  return among(operands.subspan(rule == detail::OpRule::choice ? 1 : 0), object,
               tests || (op == Op::clip && index > 0));
}

nb::object narrowed(Stat stat, std::span<const nb::handle> operands, std::size_t index) {
  const nb::handle object = operands[index];
  if (!is_wide(object)) return nb::borrow(object);
  return among(operands, object, stat == Stat::count_in_range && index > 0);
}

}  // namespace lanefold::python
