#include "backends/cpu/scan/prefix_runner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

/// A scan's memory starts with `is_long`, and has the identity just before this offset. Then come
/// its running results, room for results that cannot be written in place, and with a long carry the
/// excess of the identity and of each running result.
constexpr std::size_t running_home = 64;

bool& is_long(std::byte* memory) { return *reinterpret_cast<bool*>(memory); }

scalar::lf_long_carry as_long(Carry carry) {
  return {std::bit_cast<double>(carry.bits), carry.excess};
}
Carry from_long(scalar::lf_long_carry carry) {
  return {std::bit_cast<std::uint64_t>(carry.value), carry.excess};
}

}  // namespace

std::size_t PrefixRunner::room(std::size_t bytes) {
  return (tuning::prefix_chunk + tile_padding) * bytes;
}

PrefixRunner::PrefixRunner(const detail::Pass& pass, bool past_cache)
    : prefix_(*pass.prefix),
      past_cache_(past_cache),
      carry_bytes_(prefix_.selects ? 0 : itemsize(pass.body.code[prefix_.init].type)),
      long_(find_long_scan_kernels(pass)) {
  for (const detail::Target& target : prefix_.targets) {
    const DType type = target.operand.type;
    const std::size_t bytes = itemsize(detail::part_of(type));
    outputs_.push_back(
        {&target, OperandAccess(target.shape, target.operand), bytes, memory_bytes_,
         find_compress_kernel(bytes),
         prefix_.selects ? ScanKernels{}
                         : find_scan_kernels(prefix_.op, pass.body.code[prefix_.term].type, type),
         takes_positions(pass, target)});
    memory_bytes_ += room(itemsize(type));
  }
  if (!prefix_.selects)
    memory_bytes_ = running_home + (long_ != nullptr ? 3 : 2) * room(carry_bytes_);
}

LongCarries PrefixRunner::running_in(std::byte* memory) {
  const auto at = [memory](std::size_t offset) {
    return reinterpret_cast<double*>(memory + running_home + offset);
  };
  return {at(0), at(2 * room(sizeof(double))) + 1};
}

void PrefixRunner::make_long(std::byte* memory, std::size_t length) {
  if (!std::exchange(is_long(memory), true))
    std::fill_n(running_in(memory).excess - 1, length + 1, 0.0);
}

Carry PrefixRunner::first_carry(const Input* values) const {
  Carry carry;
  if (!prefix_.selects) std::memcpy(&carry.bits, values[prefix_.init].data, carry_bytes_);
  return long_ != nullptr ? from_long(long_->of(as_long(carry).value)) : carry;
}

std::size_t PrefixRunner::add(std::byte* memory, std::size_t length, const Input* values,
                              std::int64_t first, std::size_t n) const {
  if (!prefix_.selects) {
    const ScanKernels& scan = outputs_.front().scan;
    if (length == 0) {
      std::memcpy(memory + running_home - carry_bytes_, &scan.identity, carry_bytes_);
      is_long(memory) = false;
    }
    if (!is_long(memory)) {
      scan.accumulate(memory + running_home + length * carry_bytes_, values[prefix_.term], n);
      if (long_ == nullptr || long_->are_plain(running_in(memory).value + length, n))
        return length + n;
      make_long(memory, length);
    }
    long_->accumulate(running_in(memory) + length, values[prefix_.term], n);
    return length + n;
  }
  std::size_t kept = 0;
  for (const Output& output : outputs_) {
    if (output.has_positions) {
      static_assert(tuning::prefix_chunk <= 1 << 16);
      kept = positions_.find(reinterpret_cast<std::uint16_t*>(memory + output.home) + length,
                             values[prefix_.term],
                             static_cast<std::uint16_t>(first % tuning::prefix_chunk), n);
      continue;
    }
    std::byte* to = memory + output.home + length * output.bytes;
    for (const int value : output.target->values) {
      if (value >= 0) kept = output.compress(to, values[value], values[prefix_.term], n);
      to += room(output.bytes);
    }
  }
  return length + kept;
}

Carry PrefixRunner::next_carry(std::byte* memory, std::size_t length, Carry carry) const {
  if (prefix_.selects) return {carry.bits + length};
  Carry total;
  std::memcpy(&total.bits, memory + running_home + (length - 1) * carry_bytes_, carry_bytes_);
  if (long_ == nullptr) return {outputs_.front().scan.combine(carry.bits, total.bits)};
  if (is_long(memory)) total.excess = running_in(memory).excess[length - 1];
  return from_long(long_->combine(as_long(carry), as_long(total)));
}

void PrefixRunner::write_positions(const Output& output, std::byte* base, std::int64_t start,
                                   std::size_t n, const std::byte* memory,
                                   std::int64_t first) const {
  const auto* offsets = reinterpret_cast<const std::uint16_t*>(memory + output.home);
  if (std::byte* direct = output.access.direct(base, start, n))
    return positions_.widen(reinterpret_cast<std::int64_t*>(direct), offsets, first, n);
  std::array<std::int64_t, tuning::shortest_tile> tile{};
  for (std::size_t done = 0; done < n; done += tile.size()) {
    const std::size_t count = std::min(tile.size(), n - done);
    positions_.widen(tile.data(), offsets + done, first, count);
    output.access.scatter(base, start + static_cast<std::int64_t>(done), count, tile.data(),
                          nullptr, false);
  }
}

void PrefixRunner::write(std::byte* memory, std::size_t length, Carry given, std::int64_t first,
                         const detail::Arguments& arguments) const {
  std::uint64_t carry = given.bits;
  if (long_ != nullptr && (is_long(memory) || given.excess != 0)) {
    make_long(memory, length);
    long_->finish(running_in(memory) + (prefix_.exclusive ? -1 : 0), as_long(given), length);
    carry = outputs_.front().scan.identity;
  }
  for (const Output& output : outputs_) {
    std::byte* base = arguments.address(output.target->operand);
    if (prefix_.selects) {
      const auto start = static_cast<std::int64_t>(carry);
      const std::int64_t fits = std::min(static_cast<std::int64_t>(length),
                                         detail::element_count(output.target->shape) - start);
      const std::byte* re = memory + output.home;
      if (fits <= 0) continue;
      if (output.has_positions) {
        write_positions(output, base, start, static_cast<std::size_t>(fits), memory, first);
        continue;
      }
      output.access.scatter(base, start, static_cast<std::size_t>(fits), re,
                            output.target->values[1] >= 0 ? re + room(output.bytes) : nullptr,
                            false);
      continue;
    }
    const std::byte* running = memory + running_home - (prefix_.exclusive ? carry_bytes_ : 0);
    if (std::byte* direct = output.access.direct(base, first, length)) {
      (past_cache_ ? output.scan.finish_past_cache : output.scan.finish)(direct, running, carry,
                                                                         length);
      continue;
    }
    // Pieces that stay in the first-level cache on their way.
    std::byte* out = memory + running_home + room(carry_bytes_);
    for (std::size_t done = 0; done < length; done += tuning::shortest_tile) {
      const std::size_t n = std::min(tuning::shortest_tile, length - done);
      output.scan.finish(out, running + done * carry_bytes_, carry, n);
      output.access.scatter(base, first + static_cast<std::int64_t>(done), n, out, nullptr,
                            past_cache_);
    }
  }
}

}  // namespace lanefold::cpu
