// What PyTorch's tensors need beyond DLPack. Everything here needs the GIL.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpreter.hpp"

namespace lanefold::python {

/// A member of tensors. Python caches the lookup of a name that is interned.
class TensorMember {
 public:
  explicit TensorMember(const char* name) : name_(PyUnicode_InternFromString(name)) {}

  [[nodiscard]] nb::object of(nb::handle self) const {
    return checked(PyObject_GetAttr(self.ptr(), name_));
  }
  /// Without arguments.
  [[nodiscard]] nb::object call(nb::handle self) const {
    PyObject* result = nullptr;
    call_or_park([&] { result = PyObject_CallMethodNoArgs(self.ptr(), name_); });
    return checked(result);
  }

 private:
  PyObject* name_;
};

/// A tensor whose memory is borrowed. The tensor can be given another storage, and a storage other
/// memory. The checks raise `BufferError`.
class TensorLoan {
 public:
  explicit TensorLoan(nb::handle tensor);

  [[nodiscard]] void* first_element() const {
    return reinterpret_cast<void*>(place_.first_element);
  }

  /// That the memory is where it was.
  void check() const;
  /// That the storage has `bytes` from the tensor's first element on.
  void check_room(std::size_t bytes) const;
  /// For a NumPy view, which may be older than a move.
  void check_holds(std::uintptr_t address) const;

  /// Lets autograd refuse to use values that it had saved. Raises if it would miss the write.
  void announce_write() const;
  /// For a consumer that cannot check: as after `numpy()`, the storage cannot be resized.
  void pin() const;

 private:
  struct Place {
    std::uintptr_t first_element;
    std::uintptr_t start;
    std::size_t bytes;
    friend bool operator==(const Place&, const Place&) = default;
  };

  [[nodiscard]] Place find() const;

  nb::object tensor_;
  nb::object storage_;
  Place place_;
};

}  // namespace lanefold::python
