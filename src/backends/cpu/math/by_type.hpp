#pragma once

#include <type_traits>

namespace lanefold::cpu {

/// The first value if `T` is float and the second if it is double. Their types may differ.
template <class T, class ForFloat, class ForDouble>
constexpr auto by_type(const ForFloat& for_float, const ForDouble& for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

}  // namespace lanefold::cpu
