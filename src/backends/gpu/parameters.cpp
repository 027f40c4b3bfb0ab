#include "backends/gpu/parameters.hpp"

#include <algorithm>
#include <bit>

#include "backends/gpu/tile_geometry.hpp"
#include "planner/axes.hpp"

namespace lanefold::gpu {

bool follows_flat_index(const detail::Pass& pass, const detail::Operand& operand) {
  return operand.strides.rank() == pass.shape.rank() && is_contiguous(pass, operand);
}

bool has_short_offsets(const detail::Pass& pass) {
  constexpr std::int64_t limit = 1 << 30;
  const auto is_near = [&pass](const detail::Operand& operand) {
    std::int64_t reach = 0;
    for (int axis = 0; axis < operand.strides.rank(); ++axis)
      reach += std::abs(operand.strides[axis]) * std::max<std::int64_t>(pass.shape[axis] - 1, 0);
    return reach < 2 * limit;
  };
  const auto is_target_near = [&](const detail::Target& target) {
    return pass.segment_rank == 0 || is_near(target.operand);
  };
  return pass.shape.rank() > 1 && std::max(pass.count(), pass.segments()) <= limit &&
         std::ranges::all_of(pass.body.operands, is_near) &&
         std::ranges::all_of(pass.epilogue.operands, is_near) &&
         (!pass.prefix || std::ranges::all_of(pass.prefix->targets, is_target_near));
}

// Granlund and Montgomery's division: below 2^(bits - 1), n / length is
// (high(n multiplier) + n) >> shift.
void Parameters::add_divisors(const Shape& shape, int bits) {
  for (int axis = 1; axis < shape.rank(); ++axis) {
    const auto length = std::max<std::uint64_t>(shape[axis], 1);
    const std::uint64_t shift = std::bit_width(length - 1);
    const __uint128_t excess = (std::uint64_t{1} << shift) - length;
    words_.insert(words_.end(),
                  {length, static_cast<std::uint64_t>((excess << bits) / length + 1), shift});
  }
}

Parameters::Parameters(const detail::Pass& pass, const Geometry& geometry)
    : pass_(pass), words_(axes_word) {
  words_[count_word] = static_cast<std::uint64_t>(pass.count());
  const int bits = has_short_offsets(pass) ? 32 : 64;
  add_divisors(pass.shape, bits);
  for (std::size_t i = 0; pass.prefix && i < pass.prefix->targets.size(); ++i) {
    const detail::Target& target = pass.prefix->targets[i];
    operands_[&target.operand] = words_.size();
    words_.insert(words_.end(),
                  {0, static_cast<std::uint64_t>(detail::element_count(target.shape))});
    for (int axis = 0; axis < target.shape.rank(); ++axis) {
      words_.push_back(target.shape[axis]);
      words_.push_back(target.operand.strides[axis]);
    }
  }
  for (const detail::Stage* stage : {&pass.body, &pass.epilogue}) {
    for (const detail::Operand& operand : stage->operands) {
      operands_[&operand] = words_.size();
      words_.push_back(0);
      if (is_uniform(operand) || follows_flat_index(pass, operand)) continue;
      words_.insert(words_.end(), operand.strides.begin(), operand.strides.end());
      // The epilogue does not move within a segment.
      words_.resize(words_.size() + pass.shape.rank() - operand.strides.rank());
    }
    for (const detail::Instruction& instruction : stage->code) {
      if (instruction.prim == detail::Prim::length) {
        lengths_[&instruction] = words_.size();
        words_.push_back(instruction.immediate);
      }
      if (instruction.prim != detail::Prim::constant) continue;
      if (scalars_.try_emplace(instruction.immediate, words_.size()).second) words_.push_back(0);
    }
  }
  tables_word_ = words_.size();
  for (const detail::Table& table : pass.tables)
    words_.insert(words_.end(), {static_cast<std::uint64_t>(table.slots),
                                 static_cast<std::uint64_t>(table.size)});
  tiles_word_ = words_.size();
  if (geometry.skeleton == Skeleton::tiles) {
    const Shape tiles = tile_counts(pass, geometry);
    words_.push_back(detail::element_count(tiles));
    words_.insert(words_.end(), pass.shape.begin(), pass.shape.end());
    add_divisors(tiles, bits);
  }
  launch_word_ = words_.size();
  if (geometry.is_stepped() || pass.segment_rank > 0)
    words_.resize(launch_word_ + (geometry.is_stepped() ? step_words : launch_words));
}

std::size_t Parameters::word_of_strides(const detail::Operand& operand) const {
  const auto alike =
      std::ranges::find(pass_.body.operands, operand.strides, &detail::Operand::strides);
  return word_of(alike != pass_.body.operands.end() ? *alike : operand) + 1;
}

std::vector<std::size_t> Parameters::address_words() const {
  std::vector<std::size_t> words;
  words.reserve(operands_.size());
  for (const auto& [operand, word] : operands_) words.push_back(word);
  std::sort(words.begin(), words.end());
  return words;
}

void Parameters::fill(const detail::Arguments& arguments, std::vector<std::uint64_t>& words) const {
  words = words_;
  for (const auto& [operand, word] : operands_) {
    words[word] = reinterpret_cast<std::uintptr_t>(arguments.address(*operand));
  }
  for (const auto& [index, word] : scalars_) words[word] = arguments.scalars[index];
}

}  // namespace lanefold::gpu
