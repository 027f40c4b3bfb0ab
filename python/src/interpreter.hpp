// The binding's ways into the interpreter.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string>

namespace lanefold::python {

namespace nb = nanobind;

/// A member of a module. It is never released, so it may be kept in a static variable.
inline nb::handle imported(const char* module, const char* name) {
  return nb::object(nb::module_::import_(module).attr(name)).release();
}

/// A member of a module that is imported at first use. A function's static variable would not do:
/// an import gives up the GIL, and a second thread would wait for the variable while holding it.
class Import {
 public:
  constexpr Import(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle operator*() {
    if (member_ == nullptr) member_ = imported(module_, name_).ptr();
    return member_;
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* member_ = nullptr;
};

/// Deletes, on any thread, an object whose destructor needs the GIL. Leaks it if Python has ended.
struct DeleteWithGil {
  template <class T>
  void operator()(const T* object) const noexcept {
    if (Py_IsInitialized() == 0) return;
    const nb::gil_scoped_acquire gil;
    const nb::error_scope pending_error;
    delete object;
  }
};

/// Keeps something of Python's alive. Any thread may drop it, with or without the GIL.
using Owner = std::shared_ptr<const void>;

inline Owner own(nb::handle object) {
  return {new nb::object(nb::borrow(object)), DeleteWithGil{}};
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

[[noreturn]] inline void raise(PyObject* type, const std::string& message) {
  PyErr_SetString(type, message.c_str());
  throw nb::python_error();
}

inline std::string class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

/// Takes over what a function of Python's C interface returned, or throws its error.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace lanefold::python
