#include "tensor_loan.hpp"

namespace lanefold::python {
namespace {

Import before_write{"lanefold._torch", "before_write"};
Import forbid_resize{"lanefold._torch", "forbid_resize"};

nb::object storage_of(nb::handle tensor) {
  static const TensorMember untyped_storage("untyped_storage");
  return untyped_storage.call(tensor);
}

}  // namespace

TensorLoan::TensorLoan(nb::handle tensor)
    : tensor_(nb::borrow(tensor)), storage_(storage_of(tensor)), place_(find()) {}

TensorLoan::Place TensorLoan::find() const {
  static const TensorMember data_ptr("data_ptr");
  static const TensorMember nbytes("nbytes");
  return {nb::cast<std::uintptr_t>(data_ptr.call(tensor_)),
          nb::cast<std::uintptr_t>(data_ptr.call(storage_)),
          nb::cast<std::size_t>(nbytes.call(storage_))};
}

void TensorLoan::check() const {
  if (find() == place_) return;
  raise(PyExc_BufferError,
        "the tensor's memory has moved since lanefold took it, as by `.data =`, `set_`, "
        "`resize_` or `share_memory_`; make the array, expression or plan again");
}

void TensorLoan::check_room(std::size_t bytes) const {
  if (bytes == 0 || place_.first_element + bytes <= place_.start + place_.bytes) return;
  raise(PyExc_BufferError, "the tensor's storage has been made too small for its elements");
}

void TensorLoan::check_holds(std::uintptr_t address) const {
  if (place_.start <= address && address < place_.start + place_.bytes) return;
  raise(PyExc_BufferError,
        "the NumPy array views a tensor whose memory has moved, as by `share_memory_`; "
        "make the array again");
}

void TensorLoan::announce_write() const { before_write(tensor_); }

void TensorLoan::pin() const {
  check();
  forbid_resize(tensor_, storage_);
}

}  // namespace lanefold::python
