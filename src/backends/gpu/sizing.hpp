// What the choices of geometry share.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "planner/axes.hpp"

namespace lanefold::gpu {

inline constexpr int vector_bytes = 16;
inline constexpr int warp_threads = 32;
inline constexpr int bytes_in_flight = 128;  ///< per thread of a fold
/// Instructions, over all of a thread's elements, past which unrolling only slows the compiler.
inline constexpr int unrolled_work = 1536;

inline int floor_power(std::int64_t n, int most) {
  return static_cast<int>(std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(n, 1, most)));
}

/// Rounded up to a power of two, but no further than `most`, which is one.
inline int ceil_power(std::int64_t n, int most) {
  return floor_power(2 * std::min<std::int64_t>(n, most) - 1, most);
}

inline std::int64_t step_of(const detail::Operand& operand) {
  return operand.strides[operand.strides.rank() - 1];
}

/// What a body loads and stores for each element.
struct Traffic {
  explicit Traffic(const detail::Pass& pass) {
    for (const detail::Operand& operand : pass.body.operands) {
      if (is_uniform(operand)) continue;
      widest = std::max(widest, static_cast<int>(itemsize(operand.type)));
      bytes += static_cast<int>(itemsize(operand.type));
      any_adjacent = any_adjacent || step_of(operand) == 1;
    }
  }

  int widest = 1;  ///< the bytes of a type
  int bytes = 0;
  bool any_adjacent = false;
};

/// The elements of a vector of the `widest` type. It stays within one row.
inline int vector_width(const detail::Pass& pass, int widest, int most_elements) {
  int width = std::max(vector_bytes / widest, 1);
  const std::int64_t row = pass.shape.rank() > 1 ? pass.shape[pass.shape.rank() - 1] : 0;
  while (width > 1 && (width > most_elements || row % width != 0)) width /= 2;
  return width;
}

inline int work_per_element(const detail::Pass& pass) {
  auto work = static_cast<int>(16 * pass.tables.size());
  for (const detail::Fold& fold : pass.folds)
    work += fold.kind != detail::Prim::fold_exact ? 3 : fold.second < 0 ? 16 : 32;
  for (const detail::Instruction& instruction : pass.body.code)
    work += divides(instruction.prim) ? 16 : is_math(instruction.prim) ? 48 : 1;
  return std::max(work, 1);
}

/// The length of segments that are short enough to get a kernel of their own, and otherwise 0. Such
/// a kernel finds its places without arithmetic: on an H200 that takes a third off the variances of
/// rows of 10. `SegmentGrid` never splits segments this short.
inline int fixed_length_of(const detail::Pass& pass) {
  return pass.prefix || pass.segment_length() > 32 ? 0 : static_cast<int>(pass.segment_length());
}

/// Whether the arrays of one element are too many to hold in registers, as those of a table are.
inline bool has_many_uniforms(const detail::Pass& pass) {
  return pass.count() > 1 && std::ranges::count_if(pass.body.operands, detail::is_uniform) > 24;
}

/// Whether it has only stores and described folds, and no lagging load. Any skeleton takes those.
inline bool is_plain(const detail::Pass& pass) {
  return !pass.prefix && !pass.gather && pass.tables.empty() &&
         std::ranges::all_of(pass.folds, detail::is_described, &detail::Fold::kind) &&
         !pass.body.lags();
}

}  // namespace lanefold::gpu
