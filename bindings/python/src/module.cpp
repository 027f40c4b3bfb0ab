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
    case ErrorCode::index: return PyExc_IndexError;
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
    // A file's name need not be UTF-8.
    const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
    if (message) PyErr_SetObject(exception_for(error.code()), message.ptr());
  }
}

Import numpy_dtype{"lanefold._numpy", "numpy_dtype"};
Import is_numpy_dtype{"lanefold._numpy", "is_numpy_dtype"};
Import dtype_key{"lanefold._numpy", "dtype_key"};

bool is_same_type(const PyDType& self, Anything other) {
  if (const auto* ours = instance<PyDType>(other)) return ours->type == self.type;
  return nb::cast<bool>(is_numpy_dtype(nb::handle(other), name(self.type)));
}

const char* qualified_name(const PyDType& self) {
  switch (self.type) {
#define LANEFOLD_ROW(id, name, type, kind, bytes) \
  case DType::id: return "lanefold." #id;
    LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
  }
  __builtin_unreachable();
}

}  // namespace

void bind_dtypes(nb::module_& module) {
  const auto name_of = [](const PyDType& self) { return name(self.type); };
  nb::class_<PyDType>(module, "DType",
                      "An element type. NumPy takes it as a dtype, and it equals that dtype.")
      .def(
          "__init__", [](PyDType* self, DTypeLike dtype) { new (self) PyDType{to_dtype(dtype)}; },
          "dtype"_a, "From a name, or a type of NumPy's, PyTorch's or Python's.")
      .def_prop_ro(
          "dtype", [=](const PyDType& self) { return numpy_dtype(name_of(self)); },
          nb::sig("def dtype(self) -> lanefold._types.NumPyDType"), "NumPy's form of the type.")
      .def_prop_ro("name", name_of, "The name, as NumPy spells it where NumPy has the type.")
      .def_prop_ro(
          "itemsize", [](const PyDType& self) { return itemsize(self.type); }, "Bytes per element.")
      .def("__eq__", is_same_type, nb::is_operator())
      .def("__hash__", [=](const PyDType& self) { return nb::hash(dtype_key(name_of(self))); })
      .def("__str__", name_of)
      .def(
          "__reduce__",
          [=](const PyDType& self) {
            return nb::make_tuple(nb::type<PyDType>(), nb::make_tuple(name_of(self)));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def("__repr__", qualified_name);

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
  bind_methods(module);
  bind_selection(module);
  bind_functions(module);
  bind_verbs(module);
  bind_plans(module);
  bind_tensors(module);
  bind_reports(module);
  bind_tables(module);
  bind_accumulator(module);
  bind_ranks(module);
  reword_mistakes(module);
}
