// Calls into the HDF5 library: one thread at a time, with its errors as ours.
#pragma once

#include <hdf5.h>

#include <memory>
#include <mutex>
#include <string>

#include "io/refusal.hpp"

namespace lanefold::io::hdf5 {

/// Held around every call, since most builds of the library are not safe for threads. Meanwhile the
/// library prints no errors.
class Lock {
 public:
  Lock() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &context_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, printer_, context_);
  }

 private:
  inline static std::recursive_mutex mutex;
  std::lock_guard<std::recursive_mutex> guard_{mutex};
  H5E_auto2_t printer_ = nullptr;
  void* context_ = nullptr;
};

/// The result of a call, unless it is negative. The innermost error then names the cause.
template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string cause;
  const auto innermost = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, innermost, &cause);
  if (cause.find("lock") != cause.npos && cause.find("block") == cause.npos)
    refuse("another program has it open for writing");
  refuse("truncated or damaged HDF5: " + detail::printable(cause));
}

/// An identifier of the library's. Copies share it.
class Id {
 public:
  explicit Id(hid_t id)
      : id_(new hid_t(checked(id)), [](const hid_t* owned) {
          const Lock lock;
          H5Idec_ref(*owned);
          delete owned;
        }) {}
  operator hid_t() const { return *id_; }

 private:
  std::shared_ptr<const hid_t> id_;
};

}  // namespace lanefold::io::hdf5
