// `Selection`, which `copy_if` and `nonzero` give.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "selections.hpp"
#include "values.hpp"

namespace lanefold::python {

using namespace nb::literals;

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
}

}  // namespace lanefold::python
