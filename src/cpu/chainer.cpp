#include "cpu/chainer.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

/// A scan's memory has the identity just before this offset, then its running results, and then
/// room for results that cannot be written in place.
constexpr std::size_t running_home = 64;

}  // namespace

std::size_t Chainer::room(std::size_t bytes) {
  return (tuning::chain_chunk + tile_padding) * bytes;
}

Chainer::Chainer(const detail::Pass& pass, bool past_cache)
    : chain_(*pass.chain),
      past_cache_(past_cache),
      carry_bytes_(chain_.selects ? 0 : itemsize(pass.body.code[chain_.init].type)) {
  for (const detail::Target& target : chain_.targets) {
    const DType type = target.operand.type;
    const std::size_t bytes = itemsize(detail::part_of(type));
    streams_.push_back(
        {&target, Access(target.shape, target.operand), bytes, memory_bytes_,
         find_compress_kernel(bytes),
         chain_.selects ? ScanKernels{}
                        : find_scan_kernels(chain_.op, pass.body.code[chain_.term].type, type)});
    memory_bytes_ += room(itemsize(type));
  }
  if (!chain_.selects) memory_bytes_ = running_home + 2 * room(carry_bytes_);
}

std::uint64_t Chainer::first_carry(const Input* values) const {
  std::uint64_t carry = 0;
  if (!chain_.selects) std::memcpy(&carry, values[chain_.init].data, carry_bytes_);
  return carry;
}

std::size_t Chainer::add(std::byte* memory, std::size_t length, const Input* values,
                         std::size_t n) const {
  if (!chain_.selects) {
    const ScanKernels& scan = streams_.front().scan;
    if (length == 0)
      std::memcpy(memory + running_home - carry_bytes_, &scan.identity, carry_bytes_);
    scan.accumulate(memory + running_home + length * carry_bytes_, values[chain_.term], n);
    return length + n;
  }
  std::size_t kept = 0;
  for (const Stream& stream : streams_) {
    std::byte* to = memory + stream.home + length * stream.bytes;
    for (const int value : stream.target->values) {
      if (value >= 0) kept = stream.compress(to, values[value], values[chain_.term], n);
      to += room(stream.bytes);
    }
  }
  return length + kept;
}

std::uint64_t Chainer::next_carry(const std::byte* memory, std::size_t length,
                                  std::uint64_t carry) const {
  if (chain_.selects) return carry + length;
  std::uint64_t total = 0;
  std::memcpy(&total, memory + running_home + (length - 1) * carry_bytes_, carry_bytes_);
  return streams_.front().scan.combine(carry, total);
}

void Chainer::write(std::byte* memory, std::size_t length, std::uint64_t carry, std::int64_t first,
                    const detail::Arguments& arguments) const {
  for (const Stream& stream : streams_) {
    std::byte* base = arguments.address(stream.target->operand);
    if (chain_.selects) {
      const auto start = static_cast<std::int64_t>(carry);
      const std::int64_t fits = std::min(static_cast<std::int64_t>(length),
                                         detail::element_count(stream.target->shape) - start);
      const std::byte* re = memory + stream.home;
      if (fits <= 0) continue;
      stream.access.scatter(base, start, static_cast<std::size_t>(fits), re,
                            stream.target->values[1] >= 0 ? re + room(stream.bytes) : nullptr,
                            false);
      continue;
    }
    const std::byte* running = memory + running_home - (chain_.exclusive ? carry_bytes_ : 0);
    if (std::byte* direct = stream.access.direct(base, first, length)) {
      (past_cache_ ? stream.scan.finish_past_cache : stream.scan.finish)(direct, running, carry,
                                                                         length);
      continue;
    }
    // Pieces that stay in the first-level cache on their way.
    std::byte* out = memory + running_home + room(carry_bytes_);
    for (std::size_t done = 0; done < length; done += tuning::shortest_tile) {
      const std::size_t n = std::min(tuning::shortest_tile, length - done);
      stream.scan.finish(out, running + done * carry_bytes_, carry, n);
      stream.access.scatter(base, first + static_cast<std::int64_t>(done), n, out, nullptr,
                            past_cache_);
    }
  }
}

}  // namespace lanefold::cpu
