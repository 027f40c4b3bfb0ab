// A kernel's arguments, as 64-bit words. No address, scalar, length or stride is in its source.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "backends/gpu/geometry.hpp"

namespace lanefold::gpu {

/// Whether the operand's offsets are the flat indices of the pass, so that it needs no strides.
bool follows_flat_index(const detail::Pass& pass, const detail::Operand& operand);

/// Whether the pass computes places from indices, and can do so in 32 bits with room to look past
/// the end. That takes a third of the instructions.
bool has_short_offsets(const detail::Pass& pass);

class Parameters {
 public:
  static constexpr int count_word = 0;
  static constexpr int scratch_word = 1;
  static constexpr int ticket_word = 2;
  static constexpr int prefix_word = 3;
  static constexpr int axes_word = 4;
  static constexpr int launch_words = 9;
  static constexpr int step_words = 17;  ///< the most of a kernel that `is_stepped`

  /// `pass` outlives it.
  Parameters(const detail::Pass& pass, const Geometry& geometry);

  [[nodiscard]] std::size_t size() const { return words_.size(); }
  /// The word with the address of an operand of the pass. Its strides follow, unless it is uniform
  /// or contiguous. After that of a target come its size, and the length and the stride of each
  /// axis.
  [[nodiscard]] std::size_t word_of(const detail::Operand& operand) const {
    return operands_.at(&operand);
  }
  /// Where an operand's strides are. Operands of the body that have the same give the same word,
  /// so that a kernel finds their offsets once.
  [[nodiscard]] std::size_t word_of_strides(const detail::Operand& operand) const;
  [[nodiscard]] std::size_t word_of_scalar(std::uint64_t index) const { return scalars_.at(index); }

  /// The word of a Prim::length of the epilogue.
  [[nodiscard]] std::size_t word_of(const detail::Instruction& length) const {
    return lengths_.at(&length);
  }

  /// The word with the slots of a row of a table; its size follows.
  [[nodiscard]] std::size_t word_of_table(std::size_t index) const {
    return tables_word_ + 2 * index;
  }

  /// See kernels/tiles.h.
  [[nodiscard]] std::size_t tiles_word() const { return tiles_word_; }

  /// The first of the words that the pass's `Launches` write, if it has those.
  [[nodiscard]] std::size_t launch_word() const { return launch_word_; }

  /// The words with the addresses of operands, in rising order.
  [[nodiscard]] std::vector<std::size_t> address_words() const;

  /// Writes all the words but those that point into the scratch.
  void fill(const detail::Arguments& arguments, std::vector<std::uint64_t>& words) const;

 private:
  /// Appends what lf_split_by needs for the axes after the first.
  void add_divisors(const Shape& shape, int bits);

  const detail::Pass& pass_;
  std::vector<std::uint64_t> words_;
  std::map<const detail::Operand*, std::size_t> operands_;
  std::map<std::uint64_t, std::size_t> scalars_;
  std::map<const detail::Instruction*, std::size_t> lengths_;
  std::size_t tables_word_;
  std::size_t tiles_word_;
  std::size_t launch_word_;
};

}  // namespace lanefold::gpu
