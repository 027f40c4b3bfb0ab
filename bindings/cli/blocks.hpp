// Going through files in blocks that take little memory.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "lanefold/io.hpp"
#include "lanefold/tables.hpp"

namespace lanefold::cli {

using tables::position_of;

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

/// `array` itself if it is there already.
AnyArray on_device(const Device& device, const AnyArray& array);

bool is_one_block(const io::Reader& file);

/// Cuts files of one shape into blocks that lie in long runs in each file, whatever its order. A
/// block has up to so many bytes, or one chunk of up to 64 MiB. An empty array is one block.
std::vector<Block> blocks_of(std::span<const io::Reader> files, std::int64_t most_bytes);

/// `arrays` has the block's elements in each file.
using VisitBlock = std::function<void(const Block& block, std::span<const AnyArray> arrays)>;

/// Visits blocks of up to 32 MiB on `device`. If there are several, a terminal shows a bar after
/// `label`.
void for_each_block(std::span<const io::Reader> files, const Device& device, std::string_view label,
                    const VisitBlock& visit);

}  // namespace lanefold::cli
