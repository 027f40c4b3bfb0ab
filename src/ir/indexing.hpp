// Loads by index, binary search and concatenation, lowered to primitives. Callers have checked the
// types, the axes and the devices.
#pragma once

#include <optional>
#include <span>

#include "ir/faults.hpp"
#include "ir/graph.hpp"

namespace lanefold::detail {

/// The int32 or int64 `value` where it is from 0 to below `bound`, which is positive. Elsewhere it
/// is 0, and evaluating it is an error.
Ref checked(const Ref& value, std::int64_t bound, Fault fault);

/// The elements of `x` at flat, row-major `indices`.
Ref take_flat(const Ref& x, const Ref& indices);

/// In the result, which has `shape`, the axes from `axis` on stand for that one of `x`, and those
/// around them for its others. `indices` broadcasts to it.
Ref take_along(const Ref& x, const Ref& indices, int axis, const Shape& shape);

/// How many elements of `sorted` come before each value; with `after_equals`, or equal it.
Ref search_sorted(const Ref& sorted, const Ref& values, bool after_equals);

/// As `search_sorted` with `after_equals`, for floats and with any result for NaN. `places` says
/// roughly where each value lies, counted in elements. It is quick where that is within a half.
Ref search_near(const Ref& sorted, const Ref& values, const Ref& places);

/// Parts of one type, which make up `shape` along the axis.
Ref concat(std::span<const Ref> parts, int axis, const Shape& shape);

}  // namespace lanefold::detail
