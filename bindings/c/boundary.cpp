#include "boundary.hpp"

#include <array>
#include <cstdio>
#include <cstring>
#include <new>

namespace lanefold::c {
namespace {

static_assert(LANEFOLD_ERROR_INVALID_ARGUMENT == static_cast<int>(ErrorCode::invalid_argument) &&
              LANEFOLD_ERROR_TYPE == static_cast<int>(ErrorCode::type) &&
              LANEFOLD_ERROR_SHAPE == static_cast<int>(ErrorCode::shape) &&
              LANEFOLD_ERROR_OUT_OF_RANGE == static_cast<int>(ErrorCode::out_of_range) &&
              LANEFOLD_ERROR_DEVICE_MISMATCH == static_cast<int>(ErrorCode::device_mismatch) &&
              LANEFOLD_ERROR_UNAVAILABLE == static_cast<int>(ErrorCode::unavailable) &&
              LANEFOLD_ERROR_OUT_OF_MEMORY == static_cast<int>(ErrorCode::out_of_memory) &&
              LANEFOLD_ERROR_COMPILATION == static_cast<int>(ErrorCode::compilation) &&
              LANEFOLD_ERROR_DRIVER == static_cast<int>(ErrorCode::driver) &&
              LANEFOLD_ERROR_IO == static_cast<int>(ErrorCode::io) &&
              LANEFOLD_ERROR_INDEX == static_cast<int>(ErrorCode::index));

// Of fixed size, so that it can tell of a lack of memory and still serves while a thread exits.
thread_local std::array<char, 2048> last_error{};

}  // namespace

lanefold_status record_failure(const char* function) noexcept {
  const auto record = [function](lanefold_status status, const char* message) {
    std::snprintf(last_error.data(), last_error.size(), "%s: %s", function, message);
    return status;
  };
  try {
    throw;
  } catch (const Error& error) {
    return record(static_cast<lanefold_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return record(LANEFOLD_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(LANEFOLD_ERROR_INTERNAL, error.what());
  } catch (...) {
    return record(LANEFOLD_ERROR_INTERNAL, "an unknown failure");
  }
}

void refuse(std::string_view subject, std::string_view complaint) {
  throw Error(ErrorCode::invalid_argument, std::string(subject).append(" ").append(complaint));
}

const AnyExpr& operand_from(const lanefold_expr* expr, const char* what) {
  if (present(expr, what)->selection) refuse(what, "is a selection; eval it first");
  return expr->result;
}

AnyArray array_from(const lanefold_expr* array, const char* what) {
  return AnyArray(operand_from(array, what));
}

Dims dims_from(const std::int64_t* values, std::size_t count, const char* what) {
  return Dims(list(values, count, what));
}

std::optional<Strides> strides_from(const std::int64_t* strides, std::size_t rank) {
  return strides != nullptr ? std::optional(dims_from(strides, rank, "strides")) : std::nullopt;
}

Device device_from(const char* device) { return Device(present(device, "device")); }

DType dtype_from(const char* dtype) {
  if (const std::optional<DType> type = find_dtype(present(dtype, "dtype"))) return *type;
  std::string message = std::string("\"") + dtype + "\" is none of the element types:";
  for (const DType type : all_dtypes) message.append(" ").append(name(type));
  throw Error(ErrorCode::type, message);
}

Number number_from(const char* dtype, const void* value) {
  return Number::load(dtype_from(dtype), present(value, "value"));
}

void store(const Number& number, const char* dtype, void* value) {
  const DType type = dtype_from(dtype);
  std::array<std::byte, itemsize(DType::complex128)> element{};
  number.store(type, element.data());
  std::memcpy(present(value, "value"), element.data(), itemsize(type));
}

}  // namespace lanefold::c

const char* lanefold_last_error() { return lanefold::c::last_error.data(); }
