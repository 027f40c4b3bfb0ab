// Many values of a struct of numbers, with an array for each number, so that a loop over them
// vectorises.
#pragma once

#include <cstddef>
#include <type_traits>

namespace lanefold::cpu {

struct AnyMember {
  template <class T>
  operator T() const;  // only ever asked about
};

template <class Struct, class... Members>
constexpr std::size_t member_count() {
  if constexpr (requires { Struct{Members{}..., AnyMember{}}; }) {
    return member_count<Struct, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

/// Calls `visit` with each number of `value`, also those of the structs within it.
template <class Struct, class Visit>
[[gnu::always_inline]] inline void for_each_number(Struct& value, const Visit& visit) {
#define LANEFOLD_WITH(count, ...)                       \
  else if constexpr (member_count<Struct>() == count) { \
    auto& [__VA_ARGS__] = value;                        \
    for_each_number_of(visit, __VA_ARGS__);             \
  }
  if constexpr (std::is_arithmetic_v<Struct>) {
    visit(value);
  }
  LANEFOLD_WITH(1, a)
  LANEFOLD_WITH(2, a, b)
  LANEFOLD_WITH(3, a, b, c)
  LANEFOLD_WITH(4, a, b, c, d)
  LANEFOLD_WITH(5, a, b, c, d, e)
  LANEFOLD_WITH(6, a, b, c, d, e, f)
  else {
    static_assert(sizeof(Struct) == 0, "a run or a state has at most six members");
  }
#undef LANEFOLD_WITH
}

template <class Visit, class... Members>
[[gnu::always_inline]] inline void for_each_number_of(const Visit& visit, Members&... members) {
  (for_each_number(members, visit), ...);
}

/// Moves the numbers of one struct from or to a lane of a block of `Lanes` structs. Their offsets
/// are constants, so the compiler drops the store of a number that has not changed.
template <std::size_t Lanes, bool Stores>
struct LaneMover {
  std::byte* block;
  std::size_t lane;
  const void* whole;

  template <class Number>
  [[gnu::always_inline]] void operator()(Number& number) const {
    const std::size_t offset =
        reinterpret_cast<const std::byte*>(&number) - static_cast<const std::byte*>(whole);
    Number& held = reinterpret_cast<Number*>(block + offset * Lanes)[lane];
    (Stores ? held : number) = Stores ? number : held;
  }
};

template <class Struct, std::size_t Lanes>
[[gnu::always_inline]] inline Struct load_lane(std::byte* block, std::size_t lane) {
  Struct value;
  for_each_number(value, LaneMover<Lanes, false>{block, lane, &value});
  return value;
}

template <std::size_t Lanes, class Struct>
[[gnu::always_inline]] inline void store_lane(std::byte* block, std::size_t lane, Struct value) {
  for_each_number(value, LaneMover<Lanes, true>{block, lane, &value});
}

}  // namespace lanefold::cpu
