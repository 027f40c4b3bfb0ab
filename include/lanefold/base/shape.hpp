#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

#include "lanefold/base/export.hpp"

namespace lanefold {

inline constexpr int max_rank = 8;

/// One integer per axis, for at most `max_rank` axes.
class LANEFOLD_API Dims {
 public:
  template <std::integral... Values>
  requires(sizeof...(Values) <= max_rank) constexpr Dims(Values... values)
      : values_{static_cast<std::int64_t>(values)...}, rank_(sizeof...(Values)) {}

  /// From any container of integers.
  template <class Range>
  requires std::integral<typename Range::value_type>
  explicit Dims(const Range& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  [[nodiscard]] constexpr int rank() const { return rank_; }
  constexpr std::int64_t operator[](int axis) const { return begin()[axis]; }
  constexpr std::int64_t& operator[](int axis) { return values_[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] constexpr const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] constexpr const std::int64_t* end() const { return begin() + rank_; }

  /// Appends an axis; throws past `max_rank`.
  void push_back(std::int64_t value);

  friend constexpr bool operator==(const Dims& a, const Dims& b) {
    bool same = a.rank_ == b.rank_;
    for (int axis = 0; same && axis < a.rank_; ++axis) same = a[axis] == b[axis];
    return same;
  }

 private:
  std::array<std::int64_t, max_rank> values_{};
  int rank_ = 0;
};

/// The length of each axis.
using Shape = Dims;
/// The step along each axis, in elements. Negative and zero steps are allowed.
using Strides = Dims;

/// As Python prints a tuple: "(512, 512)".
LANEFOLD_API std::string to_string(const Dims& dims);

namespace detail {

/// For a shape that an array can have, so that the product fits.
inline std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  return count;
}

}  // namespace detail
}  // namespace lanefold
