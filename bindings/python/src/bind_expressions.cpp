// `Expr` with its operators, and `Param`.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <array>

#include "bindings.hpp"
#include "lanefold/elementwise.hpp"
#include "operators.hpp"
#include "values.hpp"
#include "views.hpp"
#include "wide_integers.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

template <class... Operands>
PyExpr call(Op op, const Operands&... operands) {
  PyExpr result{expression(op, std::array{operands.value...})};
  ((result.sources += operands.sources), ...);
  return result;
}

void define_binary(nb::class_<PyExpr>& type, const std::string& method, Op op, bool reflected) {
  // Type checkers want `==` and `!=` to take any object and to give what could be a bool.
  const bool overrides = op == Op::eq || op == Op::ne;
  const std::string signature = "def " + method +
                                (overrides ? "(self, other: object, /) -> typing.Any"
                                           : "(self, other: lanefold._types.Operand, /) -> Expr");
  const auto build = [op, reflected](nb::pointer_and_handle<PyExpr> self,
                                     Operand other) -> nb::object {
    const auto with = [&](const PyExpr& operand) {
      return nb::cast(reflected ? call(op, operand, *self.p) : call(op, *self.p, operand));
    };
    if (const auto* expr = instance<PyExpr>(other)) return with(*expr);
    const std::optional<PyExpr> operand =
        find_operand(narrowed(op, std::array{self.h, other.object}, 1));
    return operand ? with(*operand) : nb::borrow(Py_NotImplemented);
  };
  type.def(method.c_str(), build, nb::is_operator(), nb::sig(signature.c_str()));
}

void define_operators(nb::class_<PyExpr>& type) {
  const auto method = [](std::string_view prefix, const Operator& each) {
    return std::string(prefix).append(each.stem).append("__");
  };
  for (const Operator& each : arithmetic_operators) {
    define_binary(type, method("__", each), each.op, false);
    define_binary(type, method("__r", each), each.op, true);
  }
  for (const Operator& each :
       {Operator{"lt", Op::lt}, Operator{"le", Op::lte}, Operator{"eq", Op::eq},
        Operator{"ge", Op::gte}, Operator{"gt", Op::gt}, Operator{"ne", Op::ne}}) {
    define_binary(type, method("__", each), each.op, false);
  }
  for (const Operator& each : {Operator{"neg", Op::negate}, Operator{"abs", Op::abs},
                               Operator{"invert", Op::bitwise_not}}) {
    type.def(method("__", each).c_str(), [op = each.op](const PyExpr& a) { return call(op, a); });
  }
  type.def("__pos__", [](const PyExpr& a) { return a; });
}

}  // namespace

void bind_expressions(nb::module_& module) {
  nb::class_<PyExpr> type(module, "Expr",
                          "A lazy value. It reads its arrays when `read`, `eval` or `run` is given "
                          "it,\nand keeps them alive until then.");
  type.def_prop_ro(
          "dtype", [](const PyExpr& self) { return PyDType{self.value.dtype()}; },
          "The element type.")
      .def_prop_ro(
          "shape", [](const PyExpr& self) { return from_dims(self.value.shape()); },
          "The length of each axis.")
      .def_prop_ro(
          "rank", [](const PyExpr& self) { return self.value.rank(); }, "The number of axes.")
      .def_prop_ro(
          "ndim", [](const PyExpr& self) { return self.value.rank(); }, "NumPy's name for `rank`.")
      .def_prop_ro(
          "size", [](const PyExpr& self) { return self.value.size(); }, "The number of elements.")
      .def_prop_ro(
          "device", [](const PyExpr& self) { return self.value.device(); },
          "Where its arrays live; the CPU if it has none, and then it runs on any device.")
      .def("__repr__", [](nb::pointer_and_handle<PyExpr> self) {
        const AnyExpr& value = self.p->value;
        return nb::str("{}(shape={}, dtype={}, device='{}')")
            .format(self.h.type().attr("__name__"), to_string(value.shape()), name(value.dtype()),
                    value.device().name());
      });
  define_operators(type);
  define_views(type);

  nb::class_<PyParam, PyExpr>(module, "Param",
                              "A scalar that `bind` gives a plan anew at each run.")
      .def(
          "__init__",
          [](PyParam* self, Operand initial, DTypeLike dtype) {
            const DType type_given =
                dtype.is_none() ? to_operand("Param", initial).value.dtype() : to_dtype(dtype);
            const Number value = to_number("Param", narrowed(initial, type_given));
            new (self) PyParam{{AnyExpr(value, type_given)}};
          },
          "initial"_a, "dtype"_a = nb::none(),
          "Unlike a plain number it keeps its type, which by default is that of `initial`.");
}

}  // namespace lanefold::python
