#include "backends/cpu/rows/block_memory.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/own_addresses.hpp"

namespace lanefold::cpu {

using detail::Operand;

BlockMemory::BlockMemory(detail::Pass& pass, std::int64_t segments)
    : segments_(segments), length_(pass.segment_length()) {
  for (detail::Stage* stage : {&pass.body, &pass.epilogue}) {
    for (Operand& operand : stage->operands) {
      const Operand array{
          std::exchange(operand.is_temporary, false), operand.index, DType::uint8, {}};
      operand.index = std::ranges::find(arrays_, array) - arrays_.begin();
      if (operand.index == arrays_.size()) arrays_.push_back(array);
    }
  }
}

std::size_t BlockMemory::add(const Moving& moving) {
  moving_.push_back(moving);
  return arrays_.size() + moving_.size() - 1;
}

std::size_t BlockMemory::add_buffer(std::size_t segment_bytes) {
  const auto home = static_cast<std::int64_t>(buffer_bytes_);
  buffer_bytes_ += detail::round_up(segments_ * segment_bytes + tile_padding * sizeof(double), 64);
  return add({Moving::Base::buffers, home, -static_cast<std::int64_t>(segment_bytes)});
}

std::size_t BlockMemory::add_table(const void* data) {
  return add({.base = Moving::Base::table, .table = data});
}

std::size_t BlockMemory::add_share(const Operand& array, std::int64_t start, std::int64_t rate,
                                   std::int64_t ahead) {
  const auto size = static_cast<std::int64_t>(itemsize(array.type));
  return add({Moving::Base::array,
              array.offset * size + segments_ * length_ * (size + start) - ahead,
              length_ * (size - rate), array.index});
}

std::size_t BlockMemory::memory_bytes() const {
  return own_addresses::memory_bytes(arrays_.size() + moving_.size()) + buffer_bytes_;
}

const detail::Arguments& BlockMemory::begin(std::byte* memory,
                                            const detail::Arguments& arguments) const {
  const detail::Arguments& own = own_addresses::begin(memory, arrays_, arguments);
  point(memory, 0);
  return own;
}

void BlockMemory::point(std::byte* memory, std::int64_t segment) const {
  std::byte** addresses = own_addresses::in(memory);
  std::byte* buffers = memory + memory_bytes() - buffer_bytes_;
  std::ranges::transform(moving_, addresses + arrays_.size(), [&](const Moving& each) {
    std::byte* base = each.base == Moving::Base::buffers ? buffers
                      : each.base == Moving::Base::array
                          ? addresses[each.array]
                          : static_cast<std::byte*>(const_cast<void*>(each.table));
    return base + (each.offset + segment * each.step);
  });
}

}  // namespace lanefold::cpu
