// Slices, reshapes, transposes and broadcasts of any expression.
//
// A view moves down through element-wise operations to the arrays, so it costs no pass and no
// temporary. Where it meets a statistic, a scan or a table, it reads that result back from memory.
// The whole expression is read back if strides cannot express a reshape, or if it is a stencil so
// large that further shifted copies of it would cost more than storing it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ir/graph.hpp"

namespace lanefold::detail {

// These take what the members of `Layout` take, and throw what those throw.
Ref slice(const Ref& x, int axis, std::optional<std::int64_t> start,
          std::optional<std::int64_t> stop, std::int64_t step);
Ref select(const Ref& x, int axis, std::int64_t index);
Ref reshape(const Ref& x, const Shape& shape);
Ref transpose(const Ref& x, const std::optional<Dims>& axes);
Ref broadcast_to(const Ref& x, const Shape& shape);
Ref windows(const Ref& x, int axis, std::int64_t width, std::int64_t step);

/// Some elements of `memory`, which is an array, an iota, or a value that is to be stored. The
/// layout says where it has those of the whole expression.
using Pick = std::function<Ref(const Ref& memory, const Layout& layout)>;

/// `count` elements of `x`. If they are few, they are computed from what `pick` gives of its
/// arrays.
Ref picked(const Ref& x, std::int64_t count, const Pick& pick);

/// If `x` is made of a reshaped expression and of arrays: its elements in that expression's shape.
/// Storing those needs no temporary, and lets the expression share a pass with its statistics.
/// Otherwise null.
Ref before_reshape(const Ref& x);

}  // namespace lanefold::detail
