// Going through the arrays of archives on all cores, in blocks that take little memory.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "blocks.hpp"

namespace lanefold::cli {

/// Arrays of one shape that are read together: one from each archive.
using Group = std::vector<const ArrayEntry*>;

class ArchiveParts {
 public:
  ArchiveParts(std::span<const io::Archive> archives, std::vector<Group> groups);

  /// The number of threads does not change how a group is cut.
  [[nodiscard]] std::size_t blocks_in(std::size_t group) const {
    return firsts_[group + 1] - firsts_[group];
  }

  [[nodiscard]] std::vector<io::Reader> open(std::size_t group) const;

  using Visit = std::function<void(std::size_t group, std::size_t number, const Block& block,
                                   std::span<const AnyArray> arrays)>;
  /// Visits each block with its number in its group, on several threads at once. A terminal shows a
  /// bar after `label`.
  void for_each(const Device& device, std::string_view label, const Visit& visit) const;

 private:
  /// Blocks of one group, which one thread reads in turn.
  struct Task {
    std::size_t group;
    std::size_t first;
    std::size_t end;
    std::int64_t elements;  ///< of the first block
    std::pair<DType, DType> types;
  };

  std::span<const io::Archive> archives_;
  std::vector<Group> groups_;
  std::vector<Block> blocks_;
  std::vector<std::size_t> firsts_{0};
  std::vector<Task> tasks_;
};

}  // namespace lanefold::cli
