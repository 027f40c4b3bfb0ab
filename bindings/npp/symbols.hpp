// The entry points by name, for programs that pick them at run time from this library or NPP's.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "npp/table.hpp"

namespace lanefold::npp {

/// Integral's lacks the context.
using SizeFunction = NppStatus (*)(std::size_t, std::size_t*, NppStreamContext);

struct Symbol : Function {
  const char* name;
  const char* size_name;        ///< null if the function takes no buffer
  std::string_view parameters;  ///< the members of `Call` that it takes: "a, n, out, buffer"
  /// Calls the function at `address`.
  NppStatus (*invoke)(void* address, const Call& call, const NppStreamContext& context);

  /// Whether the function has this parameter, which is not its first.
  [[nodiscard]] bool takes(std::string_view parameter) const {
    return (std::string(parameters) + ",").find(" " + std::string(parameter) + ",") !=
           std::string::npos;
  }
};

#define LANEFOLD_NAME(type, name) name
#define LANEFOLD_ARGUMENT(type, name) static_cast<type>(call.name)
#define LANEFOLD_QUOTE(...) #__VA_ARGS__
#define LANEFOLD_TEXT(...) LANEFOLD_QUOTE(__VA_ARGS__)
#define LANEFOLD_ROW(size_name, family, suffix, form, A, B, R)                                  \
  Symbol{LANEFOLD_NPPS_FUNCTION(family, A, B, R), "npps" #family "_" #suffix "_Ctx", size_name, \
         LANEFOLD_TEXT(LANEFOLD_NPPS_##form(LANEFOLD_NAME, A, B, R)),                           \
         [](void* address, const Call& call, const NppStreamContext& context) {                 \
           return reinterpret_cast<decltype(&npps##family##_##suffix##_Ctx)>(address)(          \
               LANEFOLD_NPPS_##form(LANEFOLD_ARGUMENT, Npp##A, Npp##B, Npp##R), context);       \
         }},
#define LANEFOLD_PLAIN(...) LANEFOLD_ROW(nullptr, __VA_ARGS__)
#define LANEFOLD_SIZED(stem, family, suffix, ...) \
  LANEFOLD_ROW("npps" #stem "GetBufferSize_" #suffix "_Ctx", family, suffix, __VA_ARGS__)
#define LANEFOLD_INTEGRAL(...) LANEFOLD_ROW("nppsIntegralGetBufferSize_32s", __VA_ARGS__)
inline constexpr std::array symbols{LANEFOLD_NPPS_FUNCTIONS(LANEFOLD_PLAIN, LANEFOLD_SIZED)
                                        LANEFOLD_NPPS_INTEGRAL(LANEFOLD_INTEGRAL)};
#undef LANEFOLD_INTEGRAL
#undef LANEFOLD_NAME
#undef LANEFOLD_ARGUMENT
#undef LANEFOLD_QUOTE
#undef LANEFOLD_TEXT
#undef LANEFOLD_ROW
#undef LANEFOLD_PLAIN
#undef LANEFOLD_SIZED

}  // namespace lanefold::npp
