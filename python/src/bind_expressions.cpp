// `Expr`, `Param`, and a function for each row of the tables of operations and statistics.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <array>

#include "bindings.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/statistics.hpp"
#include "operators.hpp"
#include "values.hpp"
#include "wide_integers.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

template <std::size_t>
using OperandAt = Operand;

/// `build(values)`, with the sources of all the operands.
template <class Build, class... Operands>
PyExpr combine(const Build& build, const Operands&... operands) {
  PyExpr result{build(std::array{operands.value...})};
  ((result.sources += operands.sources), ...);
  return result;
}

template <class... Operands>
PyExpr call(Op op, const Operands&... operands) {
  return combine([op](const auto& values) { return lanefold::expression(op, values); },
                 operands...);
}

/// The start of a signature, up to the end of its positional operands.
std::string signature_start(std::string_view function, int arity) {
  std::string text = "def " + std::string(function) + "(";
  for (int i = 0; i < arity; ++i) {
    text.append(1, static_cast<char>('a' + i)).append(": lanefold._types.Operand, ");
  }
  return text + "/";
}

/// Calls `define` with one index for each operand.
template <class Define>
void with_arity(int arity, const Define& define) {
  if (arity == 1) define(std::make_index_sequence<1>{});
  if (arity == 2) define(std::make_index_sequence<2>{});
  if (arity == 3) define(std::make_index_sequence<3>{});
}

template <std::size_t... I>
void define_op(nb::module_& module, Op named, std::index_sequence<I...> /*operands*/) {
  const Op op = detail::numpy_meaning(named);
  const std::string function(name(named));
  const std::string signature = signature_start(function, arity(op)) + ") -> Expr";
  const std::string doc = std::string(summary(op)) + ".";
  module.def(
      function.c_str(),
      [op, named](OperandAt<I>... operands) {
        const std::array given{operands.object...};
        try {
          return call(op, to_operand(name(named), narrowed(op, given, I))...);
        } catch (const Error& error) {
          // The message names the function that was called.
          const std::string_view message = error.what();
          if (!message.starts_with(name(op))) throw;
          throw Error(error.code(),
                      std::string(name(named)).append(message.substr(name(op).size())));
        }
      },
      nb::sig(signature.c_str()), doc.c_str());
}

CrossingMode to_mode(std::string_view mode) {
  if (const auto found = detail::find_mode(mode)) return *found;
  raise(PyExc_ValueError,
        "the mode is 'opposite', 'negative' or 'steps', not '" + std::string(mode) + "'");
}

struct Keyword {
  bool (*applies)(Stat);
  std::string_view declaration;
  std::string_view doc;
};

constexpr bool is_product(Stat stat) { return stat == Stat::dot || stat == Stat::vdot; }

constexpr std::array keywords{
    Keyword{is_product, "axis: lanefold._types.ShapeLike | None = ...",
            "axis: the axis or axes to reduce, or None for all. It must be given wherever NumPy's\n"
            "    function of this name is not the sum of the broadcast product."},
    Keyword{[](Stat stat) { return !is_product(stat); },
            "axis: lanefold._types.ShapeLike | None = None",
            "axis: the axis or axes to reduce; all by default. An index counts within them."},
    Keyword{[](Stat) { return true; }, "keepdims: bool = False",
            "keepdims: leaves the reduced axes in the result, with length 1."},
    Keyword{[](Stat) { return true; }, "mask: lanefold._types.Operand | None = None",
            "mask: keeps only the elements where it is not zero."},
    Keyword{detail::takes_result_type, "dtype: lanefold._types.DTypeLike | None = None",
            "dtype: the result's type. An exact result is rounded and saturated to it once."},
    Keyword{detail::takes_result_type, "scale: int | None = None",
            "scale: for integers, multiplies the result by 2**-scale before it is rounded."},
    Keyword{[](Stat stat) { return detail::info(stat).rule == detail::StatRule::spread; },
            "ddof: int = 0", "ddof: divides by n - ddof."},
    Keyword{[](Stat stat) { return stat == Stat::zero_crossings; },
            "mode: typing.Literal['opposite', 'negative', 'steps'] = 'opposite'",
            "mode: 'opposite' counts pairs of strictly opposite signs, 'negative' those of which\n"
            "    just one is negative, and 'steps' adds abs(sign(x) - sign(y)) / 2."},
    Keyword{
        detail::takes_exact, "exact: bool = False",
        "exact: for real data, gives the true result, rounded once, so that its bits depend on\n"
        "    no order and no device."},
};

/// Raises where NumPy's function of the same name would give something else.
void check_is_numpys(Stat stat, const AnyExpr& a, const AnyExpr& b) {
  // Shapes that broadcast pair their elements in row-major order if they agree from the last axis.
  bool agrees = a.size() == b.size();
  for (int back = 1; back <= std::min(a.rank(), b.rank()); ++back)
    agrees = agrees && a.shape()[a.rank() - back] == b.shape()[b.rank() - back];
  if (stat == Stat::vdot ? agrees : a.rank() == b.rank() && a.rank() <= 1) return;
  raise(PyExc_ValueError, std::string(name(stat)) + " of shapes " + to_string(a.shape()) + " and " +
                              to_string(b.shape()) +
                              " sums the broadcast product, unlike NumPy's; give axis=, or "
                              "axis=None for all axes");
}

/// Every statistic parses every keyword, and the engine refuses those that its signature omits.
template <std::size_t... I>
void define_stat(nb::module_& module, Stat stat, std::index_sequence<I...> /*operands*/) {
  const std::string function(name(stat));
  std::string signature = signature_start(function, arity(stat)) + ", *";
  std::string doc = std::string(summary(stat)) + ".\n";
  for (const Keyword& keyword : keywords) {
    if (!keyword.applies(stat)) continue;
    signature.append(", ").append(keyword.declaration);
    doc.append("\n").append(keyword.doc);
  }
  signature += ") -> Expr";

  const auto build = [stat](OperandAt<I>... operands, Anything axis, bool keepdims, Operand mask,
                            DTypeLike dtype, std::optional<int> scale, std::optional<int> ddof,
                            std::optional<std::string_view> mode, bool exactly) {
    StatOptions options{.scale = scale, .ddof = ddof, .keepdims = keepdims, .exact = exactly};
    const bool has_axis = !axis.object.is(Py_Ellipsis);
    if (has_axis && !axis.is_none()) options.axis = to_dims(axis);
    if (!dtype.is_none()) options.dtype = to_dtype(dtype);
    if (mode) options.mode = to_mode(*mode);
    Sources of_mask;
    if (!mask.is_none()) {
      const PyExpr keep = to_operand("mask", mask);
      options.mask = keep.value;
      of_mask = keep.sources;
    }
    const std::array given{operands.object...};
    PyExpr result = combine(
        [&](const auto& values) {
          if (is_product(stat) && !has_axis) check_is_numpys(stat, values.front(), values.back());
          return lanefold::expression(stat, values, options);
        },
        to_operand(name(stat), narrowed(stat, given, I))...);
    result.sources += of_mask;
    return result;
  };
  module.def(function.c_str(), build, (static_cast<void>(I), nb::arg())..., nb::kw_only(),
             "axis"_a.none() = nb::handle(is_product(stat) ? Py_Ellipsis : Py_None),
             "keepdims"_a = false, "mask"_a = nb::none(), "dtype"_a = nb::none(),
             "scale"_a = nb::none(), "ddof"_a = nb::none(), "mode"_a = nb::none(),
             "exact"_a = false, nb::sig(signature.c_str()), doc.c_str());
}

void define_binary(nb::class_<PyExpr>& type, const std::string& method, Op op, bool reflected) {
  // Type checkers want `==` and `!=` to take any object and to give what could be a bool.
  const bool overrides = op == Op::eq || op == Op::ne;
  const std::string signature = "def " + method +
                                (overrides ? "(self, other: object, /) -> typing.Any"
                                           : "(self, other: lanefold._types.Operand, /) -> Expr");
  const auto build = [op, reflected](nb::pointer_and_handle<PyExpr> self,
                                     Operand other) -> nb::object {
    const std::optional<PyExpr> operand =
        find_operand(narrowed(op, std::array{self.h, other.object}, 1));
    if (!operand) return nb::borrow(Py_NotImplemented);
    return nb::cast(reflected ? call(op, *operand, *self.p) : call(op, *self.p, *operand));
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
  // NumPy and CuPy then leave `theirs + ours` to the reflected operators, and refuse
  // `theirs += ours`.
  type.attr("__array_ufunc__") = nb::none();
}

void bind_expr(nb::module_& module) {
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
      .def("__bool__",
           [](const PyExpr&) -> bool {
             raise(PyExc_TypeError,
                   "an expression has no truth value; use lanefold.read(lanefold.all(x)), and "
                   "& | ~ in place of and, or, not");
           })
      .def("__float__",
           [](const PyExpr&) -> double {
             raise(PyExc_TypeError, "an expression has no value yet; lanefold.read gives it");
           })
      .def(
          "__array__",
          [](const PyExpr&, Anything, Anything) {
            raise(PyExc_TypeError,
                  "an expression has no elements yet; lanefold.read gives them, and takes several "
                  "expressions as arguments, not in a list");
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None)"
                  " -> lanefold._types.NumPyArray"))
      .def("__repr__", [](nb::pointer_and_handle<PyExpr> self) {
        const AnyExpr& value = self.p->value;
        return nb::str("{}(shape={}, dtype={}, device='{}')")
            .format(self.h.type().attr("__name__"), to_string(value.shape()), name(value.dtype()),
                    value.device().name());
      });
  define_operators(type);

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

void bind_conversions_and_sources(nb::module_& module) {
  module.def(
      "cast",
      [](Operand x, DTypeLike dtype) {
        const DType type = to_dtype(dtype);
        // The engine would first give a plain integer a 64-bit type.
        if (PyLong_Check(x.object.ptr()) && detail::is_float(detail::part_of(type))) {
          return PyExpr{AnyExpr(to_number("cast", narrowed(x, type)), type)};
        }
        const PyExpr operand = to_operand("cast", x);
        return PyExpr{lanefold::cast(operand.value, type), operand.sources};
      },
      "x"_a, "dtype"_a,
      "Converts each element. Integers wrap; a float is truncated to an integer and saturates,\n"
      "with NaN giving 0; a complex number gives a real type its real part.");
  module.def(
      "saturate_cast",
      [](Operand x, DTypeLike dtype, int scale) {
        const PyExpr operand = to_operand("saturate_cast", x);
        return PyExpr{saturate_cast(operand.value, to_dtype(dtype), {scale}), operand.sources};
      },
      "x"_a, "dtype"_a, nb::kw_only(), "scale"_a = 0,
      "Multiplies by 2**-scale, rounds to nearest with ties to even, and saturates, once.");
  module.def(
      "full",
      [](ShapeLike shape, Operand given, DTypeLike dtype) {
        const nb::object value =
            dtype.is_none() ? nb::borrow(given) : narrowed(given, to_dtype(dtype));
        const PyExpr fill = to_operand("full", value);
        const auto as = [&](DType type) {
          const bool plain = PyLong_Check(value.ptr()) || PyComplex_Check(value.ptr());
          return plain ? AnyExpr(to_number("full", value), type) : lanefold::cast(fill.value, type);
        };
        return PyExpr{full(to_dims(shape), dtype.is_none() ? fill.value : as(to_dtype(dtype))),
                      fill.sources};
      },
      "shape"_a, "value"_a, "dtype"_a = nb::none(),
      "`value` broadcast to `shape`. It takes no memory.");
  module.def(
      "iota",
      [](ShapeLike shape, DTypeLike dtype) {
        return PyExpr{iota(to_dims(shape), to_dtype(dtype))};
      },
      "shape"_a, "dtype"_a = "int64", "0, 1, 2 and so on, in row-major order. It takes no memory.");
}

}  // namespace

void bind_expressions(nb::module_& module) {
  bind_expr(module);
  bind_conversions_and_sources(module);

  nb::list ops;
  for (const Op op : all_ops) {
    with_arity(arity(op), [&](auto operands) { define_op(module, op, operands); });
    ops.append(name(op));
  }
  module.attr("all_ops") = nb::tuple(ops);

  nb::list stats;
  for (const Stat stat : all_stats) {
    with_arity(arity(stat), [&](auto operands) { define_stat(module, stat, operands); });
    stats.append(name(stat));
  }
  module.attr("all_stats") = nb::tuple(stats);
}

}  // namespace lanefold::python
