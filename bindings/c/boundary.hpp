// What every function of lanefold.h does on the way in and out: it checks pointers, looks up names
// and turns exceptions into statuses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanefold/array.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/lanefold.h"
#include "lanefold/scan.hpp"
#include "lanefold/selection.hpp"
#include "lanefold/stream.hpp"

struct lanefold_expr {
  explicit lanefold_expr(const lanefold::AnyExpr& expr) : result(expr) {}
  explicit lanefold_expr(const lanefold::AnySelection& chosen)
      : result(lanefold::detail::as_result(chosen)), selection(chosen) {}

  lanefold::AnyExpr result;
  std::optional<lanefold::AnySelection> selection;
};

struct lanefold_stream {
  lanefold::Stream stream;
};

struct lanefold_report {
  std::vector<std::pair<std::string_view, lanefold::Number>> fields;
};

namespace lanefold::c {

/// Keeps the message of the exception in flight as the thread's last error, and gives its status.
lanefold_status record_failure(const char* function) noexcept;

template <class Body>
lanefold_status guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return LANEFOLD_OK;
  } catch (...) {
    return record_failure(function);
  }
}

[[noreturn]] void refuse(std::string_view subject, std::string_view complaint);

/// Here and below, `what` is the parameter's name in lanefold.h.
template <class T>
T* present(T* pointer, const char* what) {
  if (pointer == nullptr) refuse(what, "is null");
  return pointer;
}

template <class T>
std::span<T> list(T* first, std::size_t count, const char* what) {
  return {count == 0 ? first : present(first, what), count};
}

/// `guarded`, for a function that gives a new handle with the value of `make()`.
template <class Handle, class Make>
lanefold_status created(const char* function, Handle** out, const Make& make) noexcept {
  return guarded(function, [&] {
    *present(out, "out") = nullptr;
    *out = std::make_unique<Handle>(Handle{make()}).release();
  });
}

/// Gives a handle for each of as many values, or none.
template <class Values>
void give_all(const Values& values, std::span<lanefold_expr*> out) {
  std::vector<std::unique_ptr<lanefold_expr>> handles;
  handles.reserve(values.size());
  for (const AnyExpr& each : values) handles.push_back(std::make_unique<lanefold_expr>(each));
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = handles[i].release();
}

template <class Report>
lanefold_report fields_of(const Report& report) {
  lanefold_report result;
  report.for_each_field(
      [&](std::string_view name, const Number& value) { result.fields.emplace_back(name, value); });
  return result;
}

inline const Stream& stream_from(const lanefold_stream* stream) {
  return present(stream, "stream")->stream;
}
/// Null means row-major.
std::optional<Strides> strides_from(const std::int64_t* strides, std::size_t rank);
/// Refuses the options that a scan of `x` does not take.
ScanOptions scan_options_from(const AnyExpr& x, const lanefold_options* options);
const AnyExpr& operand_from(const lanefold_expr* expr, const char* what);
AnyArray array_from(const lanefold_expr* array, const char* what);
Dims dims_from(const std::int64_t* values, std::size_t count, const char* what);
Device device_from(const char* device);
DType dtype_from(const char* dtype);
Number number_from(const char* dtype, const void* value);
/// A failure leaves `value` as it was.
void store(const Number& number, const char* dtype, void* value);

}  // namespace lanefold::c
