// Shapes and strides: how an index becomes an offset.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lanefold/base/shape.hpp"

namespace lanefold::detail {

/// Throws if a length is negative, or if the lengths times `unit` overflow 64 bits.
void check_shape(std::string_view caller, const Shape& shape, std::int64_t unit = 1);

/// NumPy's broadcasting; nothing if the shapes do not fit.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);

/// `axis`, counted from the end if negative. Throws if there is no such axis.
int resolve_axis(std::string_view caller, std::int64_t axis, int rank);

/// The elements of a view, relative to some base address. Strides and offset are in elements.
struct Layout {
  Shape shape;
  Strides strides;
  std::int64_t offset = 0;

  static Layout row_major(const Shape& shape);

  [[nodiscard]] bool is_contiguous() const;

  // These follow the members of AnyArray with the same names.
  [[nodiscard]] Layout slice(int axis, std::optional<std::int64_t> start,
                             std::optional<std::int64_t> stop, std::int64_t step) const;
  [[nodiscard]] Layout select(int axis, std::int64_t index) const;
  [[nodiscard]] Layout reshape(const Shape& wanted) const;
  [[nodiscard]] Layout transpose(const std::optional<Dims>& axes) const;
  [[nodiscard]] Layout broadcast_to(const Shape& wanted) const;

  /// The windows along the axis take its place, and a new last axis has the elements of each.
  [[nodiscard]] Layout windows(int axis, std::int64_t width, std::int64_t step) const;

  /// `reshape`, or nothing where that would take a copy.
  [[nodiscard]] std::optional<Layout> try_reshape(Shape wanted) const;
};

/// Whether each index has the same offset in both. The stride of an axis of length 1 is not used.
bool same_steps(const Layout& a, const Layout& b);

}  // namespace lanefold::detail
