// Going through an array in blocks that take little memory.
#pragma once

#include <functional>
#include <string_view>

#include "lanefold/base/shape.hpp"

namespace lanefold::cli {

/// A box of elements that are consecutive in row-major order.
struct Block {
  std::int64_t first;  ///< the flat index of `start`
  Dims start;
  Shape extent;
};

/// Visits, in order, the blocks of an array whose elements take `itemsize` bytes. An empty array is
/// one block. While there are several, a terminal on standard error shows a bar after `label`.
void for_each_block(const Shape& shape, std::size_t itemsize, std::string_view label,
                    const std::function<void(const Block&)>& visit);

std::int64_t size_of(const Shape& shape);

/// The index along each axis of the element with a flat index.
Dims position_of(std::int64_t index, const Shape& shape);

}  // namespace lanefold::cli
