#include "backends/opencl/memory.hpp"

#include <sys/mman.h>

namespace lanefold::opencl {
namespace {

constexpr Flags map_to_read_and_write = 0x1 | 0x2;

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// The entry whose bytes include the address, or the end.
template <class Map>
auto containing(Map& map, const void* address) {
  auto entry = map.upper_bound(number(address));
  if (entry == map.begin()) return map.end();
  --entry;
  return number(address) - entry->first < entry->second.bytes ? entry : map.end();
}

}  // namespace

std::byte* AddressSpace::add(Handle buffer) {
  const Api& cl = api();
  const std::lock_guard lock(mutex_);
  if (const auto known = starts_.find(buffer); known != starts_.end()) {
    ++ranges_.at(number(known->second)).holders;
    return known->second;
  }
  const auto bytes = ask<std::size_t>(cl.clGetMemObjectInfo, buffer, Info::mem_size);
  // A buffer over the user's own memory is only as well aligned as that is.
  const std::size_t skew = number(ask<void*>(cl.clGetMemObjectInfo, buffer, Info::mem_host_ptr)) %
                           detail::scratch_alignment;
  const std::size_t length = skew + bytes;
  void* pages =
      mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  std::shared_ptr<void> reservation(pages, [length](void* first) { munmap(first, length); });
  check(cl.clRetainMemObject(buffer), "holding a buffer");
  std::byte* start = static_cast<std::byte*>(pages) + skew;
  ranges_.emplace(number(start), Range{Owned(buffer, {&Api::clReleaseMemObject}), bytes,
                                       std::move(reservation), 1});
  return starts_[buffer] = start;
}

void AddressSpace::remove(const void* start) {
  api();  // throws after a fork, when the lock may be held for ever
  const std::lock_guard lock(mutex_);
  const auto range = ranges_.find(number(start));
  if (--range->second.holders > 0) return;
  starts_.erase(range->second.buffer.get());
  // The driver keeps the buffer for the commands that still use it.
  ranges_.erase(range);
}

Spot AddressSpace::find(const void* address) const {
  api();  // throws after a fork
  const std::lock_guard lock(mutex_);
  const auto range = containing(ranges_, address);
  if (range == ranges_.end()) return {};
  return {range->second.buffer.get(), number(address) - range->first};
}

void* PinnedMemory::add(Handle queue, Owned buffer, std::size_t bytes) {
  Status status = 0;
  void* start = api().clEnqueueMapBuffer(queue, buffer.get(), 1, map_to_read_and_write, 0, bytes, 0,
                                         nullptr, nullptr, &status);
  if (is_out_of_memory(status)) return nullptr;
  check(status, "pinning memory");
  const std::lock_guard lock(mutex_);
  blocks_.emplace(number(start), Block{std::move(buffer), bytes, {}});
  return start;
}

void PinnedMemory::remove(Handle queue, void* start) {
  std::unique_lock lock(mutex_);
  const Block block = std::move(blocks_.extract(number(start)).mapped());
  lock.unlock();
  for (const auto& copy : block.copies) copy->synchronize();
  api().clEnqueueUnmapMemObject(queue, block.buffer.get(), start, 0, nullptr, nullptr);
  api().clFinish(queue);
}

bool PinnedMemory::hold_for(const void* address, const std::shared_ptr<detail::Fence>& copy) {
  const std::lock_guard lock(mutex_);
  const auto block = containing(blocks_, address);
  if (block == blocks_.end()) return false;
  std::erase_if(block->second.copies, [](const auto& earlier) { return earlier->done(); });
  block->second.copies.push_back(copy);
  return true;
}

}  // namespace lanefold::opencl
