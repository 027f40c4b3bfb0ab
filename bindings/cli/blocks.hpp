// Going through files in blocks that take little memory.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "lanefold/io.hpp"

namespace lanefold::cli {

/// A box of the elements of an array.
struct Block {
  Shape whole;
  Dims start;
  Shape extent;

  /// The flat index in the array of the element with this flat index in the block; -1 stays.
  [[nodiscard]] std::int64_t index_in_whole(std::int64_t index) const;
  /// Its elements, of an array with the shape `whole`.
  [[nodiscard]] AnyArray of(AnyArray array) const;
};

/// Whether an array's memory runs along its first axes, and it is large enough for that to matter.
bool runs_by_columns(const AnyArray& array);

bool is_one_block(const io::Reader& file);

/// Cuts files of one shape into blocks that lie in long runs in each file, whatever its order, and
/// visits them. An empty array is one block. While there are several, a terminal on standard error
/// shows a bar after `label`.
void for_each_block(std::span<const io::Reader> files, std::string_view label,
                    const std::function<void(const Block&)>& visit);

/// The index along each axis of the element with a flat index.
Dims position_of(std::int64_t index, const Shape& shape);

}  // namespace lanefold::cli
