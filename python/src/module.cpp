#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "lanefold/base/error.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

PyObject* exception_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::shape:
    case ErrorCode::device_mismatch: return PyExc_ValueError;
    case ErrorCode::type: return PyExc_TypeError;
    case ErrorCode::out_of_range: return PyExc_OverflowError;
    case ErrorCode::out_of_memory: return PyExc_MemoryError;
    case ErrorCode::io: return PyExc_OSError;
    case ErrorCode::unavailable:
    case ErrorCode::compilation:
    case ErrorCode::driver: break;
  }
  return PyExc_RuntimeError;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetString(exception_for(error.code()), error.what());
  }
}

bool names_type(const PyDType& self, Anything other) {
  try {
    return to_dtype(other) == self.type;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return false;
  }
}

}  // namespace

void bind_dtypes(nb::module_& module) {
  const auto name_of = [](const PyDType& self) { return name(self.type); };
  nb::class_<PyDType>(module, "DType",
                      "An element type. It equals its name and NumPy's and PyTorch's same type.")
      .def_prop_ro("name", name_of, "The name, as NumPy spells it where NumPy has the type.")
      .def_prop_ro(
          "itemsize", [](const PyDType& self) { return itemsize(self.type); }, "Bytes per element.")
      .def("__eq__", names_type, nb::is_operator())
      .def("__hash__", [=](const PyDType& self) { return nb::hash(nb::cast(name_of(self))); })
      .def("__str__", name_of)
      .def("__repr__", name_of);

  nb::list all;
#define LANEFOLD_ROW(id, name, type, kind, bytes) \
  module.attr(#id) = PyDType{DType::id};          \
  all.append(module.attr(#id));
  LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
  module.attr("all_dtypes") = nb::tuple(all);

  module.def(
      "promote",
      [](DTypeLike a, DTypeLike b) { return PyDType{promote(to_dtype(a), to_dtype(b))}; }, "a"_a,
      "b"_a, "The type in which arrays of these two types meet, by NumPy 2's rules.");
}

}  // namespace lanefold::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace lanefold::python;
  // What a GPU may still be using at exit is left alive on purpose.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  bind_dtypes(module);
  bind_devices(module);
  bind_expressions(module);
  bind_arrays(module);
  bind_verbs(module);
  bind_reports(module);
}
