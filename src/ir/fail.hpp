// Throwing an Error whose message is put together from names and values.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "lanefold/base/dtype.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/base/number.hpp"
#include "lanefold/base/shape.hpp"

namespace lanefold::detail {

template <class T>
void append(std::string& text, const T& piece) {
  if constexpr (std::convertible_to<T, std::string_view>) {
    text += std::string_view(piece);
  } else if constexpr (std::same_as<T, DType>) {
    text += name(piece);
  } else if constexpr (std::integral<T>) {
    text += std::to_string(piece);
  } else {
    text += to_string(piece);
  }
}

/// The pieces, one after another: text, integers, types, shapes and numbers.
template <class... Pieces>
std::string join(const Pieces&... pieces) {
  std::string text;
  (append(text, pieces), ...);
  return text;
}

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Pieces&... pieces) {
  throw Error(code, join(pieces...));
}

/// For a case that an earlier stage has ruled out.
template <class... Parts>
[[noreturn]] void impossible(const Parts&... parts) {
  fail(ErrorCode::compilation, "a fault in lanefold: it has no code for ", parts...);
}

}  // namespace lanefold::detail
