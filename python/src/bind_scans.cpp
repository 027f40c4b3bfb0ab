// Scans and selections.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "scans.hpp"
#include "selections.hpp"
#include "values.hpp"
#include "wide_integers.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

/// One of the module's functions, or its name.
Op to_scan_op(nb::handle module, nb::handle given) {
  for (const Op op : {Op::add, Op::mul, Op::minimum, Op::maximum}) {
    const nb::object spelling = nb::cast(name(op));
    const bool matches = nb::isinstance<nb::str>(given) ? given.equal(spelling)
                                                        : given.is(nb::getattr(module, spelling));
    if (matches) return op;
  }
  raise(PyExc_ValueError,
        std::string("op is lanefold's add, mul, minimum or maximum, or its name, not ") +
            nb::repr(given).c_str());
}

void define_scan(nb::module_& module, const char* function, bool exclusive, const char* summary) {
  const std::string signature =
      std::string("def ") + function +
      "(x: lanefold._types.Operand, /, init: lanefold._types.Operand | None = None, *, "
      "axis: int | None = None, "
      "op: lanefold._types.ScanOp = 'add', dtype: lanefold._types.DTypeLike | None = None) -> Expr";
  const std::string doc =
      std::string(summary) +
      "\nThe elements are taken in row-major order, and the result has one axis.\n\n"
      "init: a scalar that comes before the first element; by default, one that changes nothing.\n"
      "axis: scans each line along it on its own, and the result has the shape of `x`.\n"
      "op: `add`, `mul`, `minimum` or `maximum`, or its name.\n"
      "dtype: the result's type; by default that of `sum`, promoted with that of `init`.";
  const auto build = [home = nb::handle(module), function, exclusive](
                         Operand x, Operand init, Anything axis, Anything op, DTypeLike dtype) {
    const PyExpr operand = to_operand(function, x);
    ScanOptions options = to_scan_options(home, axis, op, dtype);
    options.exclusive = exclusive;
    Sources sources = operand.sources;
    if (!init.is_none()) {
      const PyExpr first =
          to_operand("init", narrowed(init, options.dtype.value_or(operand.value.dtype())));
      options.init = first.value;
      sources += first.sources;
    }
    return PyExpr{scan(operand.value, options), sources};
  };
  module.def(function, build, nb::arg(), "init"_a = nb::none(), nb::kw_only(),
             "axis"_a = nb::none(), "op"_a = "add", "dtype"_a = nb::none(),
             nb::sig(signature.c_str()), doc.c_str());
}

PySelection select_elements(Operand x, Operand mask) {
  const PyExpr operand = to_operand("copy_if", x);
  const PyExpr keep = to_operand("copy_if", mask);
  if (keep.value.rank() > 1 && keep.value.rank() < operand.value.rank()) {
    raise(PyExc_ValueError, "copy_if: a mask of shape " + to_string(keep.value.shape()) +
                                " could mean the first or the last axes of shape " +
                                to_string(operand.value.shape()) +
                                "; give it one axis, or all, as mask[..., None] does");
  }
  PySelection selection{{operand.value, keep.value}, operand.sources};
  selection.sources += keep.sources;
  return selection;
}

PySelection select_flat_indices(Operand mask) {
  const PyExpr keep = to_operand("flatnonzero", mask);
  return {nonzero(keep.value), keep.sources};
}

PySelection select_indices(Operand mask) {
  const PyExpr keep = to_operand("nonzero", mask);
  if (keep.value.rank() > 1) {
    raise(PyExc_ValueError, "nonzero takes one axis, not shape " + to_string(keep.value.shape()) +
                                "; flatnonzero gives flat indices");
  }
  return {nonzero(keep.value), keep.sources};
}

void bind_selection(nb::module_& module) {
  nb::class_<PySelection>(module, "Selection",
                          "A lazy result whose length is not known, so it is no operand.\n"
                          "`read` and `eval` wait for it; `into` does not.")
      .def_prop_ro(
          "dtype", [](const PySelection& self) { return PyDType{self.value.dtype()}; },
          "The element type.")
      .def_prop_ro(
          "device", [](const PySelection& self) { return self.value.device(); },
          "Where its arrays live.")
      .def_prop_ro(
          "largest_shape",
          [](const PySelection& self) { return from_dims(self.value.largest_shape()); },
          "Its shape if everything is kept. Only the first length can be less.")
      .def("__bool__",
           [](const PySelection&) -> bool {
             raise(PyExc_TypeError,
                   "a selection has no truth value; use lanefold.read(lanefold.any(mask))");
           })
      .def(
          "__array__",
          [](const PySelection&, Anything, Anything) {
            raise(PyExc_TypeError, "a selection has no elements yet; lanefold.read gives them");
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None)"
                  " -> lanefold._types.NumPyArray"))
      .def("__repr__", [](const PySelection& self) {
        return nb::str("Selection(largest_shape={}, dtype={}, device='{}')")
            .format(to_string(self.value.largest_shape()), name(self.value.dtype()),
                    self.value.device().name());
      });
  module.def("copy_if", select_elements, "x"_a, "mask"_a,
             "The elements of `x` where `mask`, broadcast to its shape, is not zero, in order and\n"
             "along one axis. If `mask` has one axis and `x` has more, the rows that it picks.\n"
             "A mask with several axes must have as many as `x`.");
  module.def("nonzero", select_indices, "mask"_a,
             "The indices at which `mask`, which has one axis, is not zero.");
  module.def("flatnonzero", select_flat_indices, "mask"_a,
             "The flat indices at which `mask` is not zero.");
}

}  // namespace

ScanOptions to_scan_options(nb::handle module, nb::handle axis, nb::handle op, nb::handle dtype) {
  ScanOptions options{.op = to_scan_op(module, op)};
  if (!dtype.is_none()) options.dtype = to_dtype(dtype);
  if (!axis.is_none()) options.axis = to_dims(axis);
  return options;
}

void bind_scans(nb::module_& module) {
  define_scan(module, "inclusive_scan", false, "Running results, each with its own element.");
  define_scan(module, "exclusive_scan", true, "Running results, each without its own element.");
  bind_selection(module);
}

}  // namespace lanefold::python
