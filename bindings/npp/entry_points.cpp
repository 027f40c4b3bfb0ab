// The exported functions, one or two per row of the table in lanefold/npps.h.
#include <algorithm>
#include <type_traits>

#include "npp/execute.hpp"
#include "npp/toolkit.hpp"

namespace lanefold::npp {
namespace {

/// Stores one argument, and says whether it is a null pointer.
template <class Member, class Argument>
bool take(Member& member, Argument argument) {
  member = argument;
  if constexpr (std::is_pointer_v<Argument>) return argument == nullptr;
  return false;
}

bool any(std::initializer_list<bool> tests) {
  return std::find(tests.begin(), tests.end(), true) != tests.end();
}

NppStatus give_size(std::size_t size, std::size_t* bytes) {
  if (has_int_lengths()) return NPP_NOT_IMPLEMENTED_ERROR;
  if (bytes == nullptr) return NPP_NULL_POINTER_ERROR;
  if (reinterpret_cast<std::uintptr_t>(bytes) % alignof(std::size_t) != 0)
    return NPP_BAD_ARGUMENT_ERROR;
  *bytes = size;
  return NPP_SUCCESS;
}

}  // namespace

#define LANEFOLD_TAKE(type, name) take(call.name, name)
#define LANEFOLD_PLAIN(family, suffix, form, A, B, R)                             \
  extern "C" LANEFOLD_NPPS_PROTOTYPE(family, suffix, form, A, B, R) {             \
    static constexpr Function function = LANEFOLD_NPPS_FUNCTION(family, A, B, R); \
    Call call;                                                                    \
    const bool has_null = any({LANEFOLD_NPPS_##form(LANEFOLD_TAKE, A, B, R)});    \
    return execute(function, call, has_null, context);                            \
  }
#define LANEFOLD_SIZED(stem, family, suffix, ...)                 \
  extern "C" LANEFOLD_NPPS_SIZE_PROTOTYPE(stem, suffix) {         \
    static_cast<void>(context);                                   \
    return give_size(buffer_bytes_for(Family::family, n), bytes); \
  }                                                               \
  LANEFOLD_PLAIN(family, suffix, __VA_ARGS__)
LANEFOLD_NPPS_FUNCTIONS(LANEFOLD_PLAIN, LANEFOLD_SIZED)
LANEFOLD_NPPS_INTEGRAL(LANEFOLD_PLAIN)

extern "C" LANEFOLD_API NppStatus nppsIntegralGetBufferSize_32s(std::size_t n, std::size_t* bytes) {
  return give_size(buffer_bytes_for(Family::Integral, n), bytes);
}

}  // namespace lanefold::npp
