// The binding's ways into the interpreter.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>
#include <string>

namespace lanefold::python {

namespace nb = nanobind;

/// Takes over what a function of Python's C interface returned, or throws its error.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Makes a call to Python's C interface that may take the GIL. During its exit, Python ends a
/// thread that does so by unwinding it, which would abort at the first `noexcept` frame and run
/// destructors without the GIL on the way. Such a thread sleeps here until the process ends.
///
/// Never inlined, since a `noexcept` caller need not run the guard's destructor.
template <class Call>
[[gnu::noinline]] void call_or_park(const Call& call) {
  struct Guard {
    ~Guard() {
      if (returned) return;
      for (;;) pause();
    }
    bool returned = false;
  } guard;
  call();
  guard.returned = true;
}

/// Calls a Python function, which may give up the GIL and take it again. `keywords` may be null.
inline nb::object apply_python(nb::handle function, nb::handle tuple, nb::handle keywords) {
  PyObject* result = nullptr;
  call_or_park([&] { result = PyObject_Call(function.ptr(), tuple.ptr(), keywords.ptr()); });
  return checked(result);
}

template <class... Arguments>
nb::object call_python(nb::handle function, const Arguments&... arguments) {
  return apply_python(function, nb::make_tuple(arguments...), {});
}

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

  template <class... Arguments>
  nb::object operator()(const Arguments&... arguments) {
    return call_python(**this, arguments...);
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
    PyGILState_STATE state{};
    call_or_park([&state] { state = PyGILState_Ensure(); });
    {
      const nb::error_scope pending_error;
      delete object;
    }
    PyGILState_Release(state);
  }
};

/// Keeps something of Python's alive. Any thread may drop it, with or without the GIL.
using Owner = std::shared_ptr<const void>;

inline Owner own(nb::handle object) {
  return {new nb::object(nb::borrow(object)), DeleteWithGil{}};
}

/// Gives up the GIL for its lifetime. Unlike nanobind's guard, it is safe on a daemon thread.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    call_or_park([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

/// Holds the GIL for its lifetime, on a thread that has given it up.
class TakenGil {
 public:
  TakenGil() {
    call_or_park([this] { state_ = PyGILState_Ensure(); });
  }
  TakenGil(const TakenGil&) = delete;
  TakenGil& operator=(const TakenGil&) = delete;
  ~TakenGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

[[noreturn]] inline void raise(PyObject* type, const std::string& message) {
  PyErr_SetString(type, message.c_str());
  throw nb::python_error();
}

inline std::string class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace lanefold::python
