// The exported functions that allocate, fill and copy, for each type of lanefold/npps.h.
#include <algorithm>
#include <cstdint>

#include "lanefold/binding.hpp"
#include "npp/execute.hpp"
#include "npp/toolkit.hpp"

namespace lanefold::npp {
namespace {

void* allocate(std::size_t n, std::size_t size) noexcept try {
  if (has_int_lengths() || n == 0 || n > SIZE_MAX / size) return nullptr;
  return detail::cuda_allocate(n * size);
} catch (const std::exception&) {
  return nullptr;
}

/// An integer type of the same size and alignment, so that every bit of a NaN arrives.
constexpr DType bits_type(DType type) {
  const std::size_t part = itemsize(detail::part_of(type));
  if (!detail::is_pair(type)) return detail::integer_of(true, part);
  return part == 2 ? DType::cint16 : part == 4 ? DType::cint32 : DType::cint64;
}

/// Writes `value(device)` to the elements. `has_null` is as for `execute`.
template <class Value>
NppStatus write(DType type, void* out, std::size_t n, bool has_null,
                const NppStreamContext& context, const Value& value) {
  if (has_int_lengths()) return NPP_NOT_IMPLEMENTED_ERROR;
  if (n == 0) return NPP_SIZE_ERROR;
  if (has_null) return NPP_NULL_POINTER_ERROR;
  return on_stream(context, [&](const Stream& stream) {
    const AnyArray target = AnyArray::borrow(out, type, {n}, {}, stream.device());
    run(stream, Assignment(target, value(stream.device())));
  });
}

NppStatus set(DType type, const void* value, void* out, std::size_t n,
              const NppStreamContext& context) {
  return write(type, out, n, out == nullptr, context,
               [&](const Device& /*any*/) { return AnyExpr(Number::load(type, value), type); });
}

NppStatus copy(DType type, const void* a, void* out, std::size_t n,
               const NppStreamContext& context) {
  return write(type, out, n, a == nullptr || out == nullptr, context, [&](const Device& device) {
    const auto from = reinterpret_cast<std::uintptr_t>(a);
    const auto to = reinterpret_cast<std::uintptr_t>(out);
    if (from != to && std::max(from, to) - std::min(from, to) < n * itemsize(type))
      throw Error(ErrorCode::invalid_argument, "operands that overlap need a copy");
    return AnyArray::borrow(a, type, {n}, {}, device);
  });
}

}  // namespace

#define LANEFOLD_ROW(T)                                                                            \
  extern "C" LANEFOLD_NPPS_MALLOC(T) { return static_cast<Npp##T*>(allocate(n, sizeof(Npp##T))); } \
  extern "C" LANEFOLD_NPPS_SET(T) { return set(bits_type(type_##T), &value, out, n, context); }    \
  extern "C" LANEFOLD_NPPS_ZERO(T) { return nppsSet_##T##_Ctx({}, out, n, context); }              \
  extern "C" LANEFOLD_NPPS_COPY(T) { return copy(bits_type(type_##T), a, out, n, context); }
LANEFOLD_NPPS_TYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW

extern "C" LANEFOLD_API void nppsFree(void* memory) {
  try {
    if (memory != nullptr) detail::cuda_free(memory);
  } catch (const std::exception&) {
    // It has no way to report a failure, as NPP's has none.
  }
}

}  // namespace lanefold::npp
