// OpenCL's buffers have no addresses, and the rest of the library needs them, to slice arrays and
// to find overlaps. So each buffer is given a range of the host's addresses that nothing can touch.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/opencl/api.hpp"
#include "planner/backend.hpp"

namespace lanefold::opencl {

/// A byte of a buffer; `buffer` is null if there is none.
struct Spot {
  Handle buffer = nullptr;
  std::size_t offset = 0;
};

/// The buffers of one context. Any thread may call any member.
class AddressSpace {
 public:
  /// The address of the buffer's first byte, or null if addresses have run out. Until as many calls
  /// of `remove`, it holds the buffer and gives it the same address.
  std::byte* add(Handle buffer);
  void remove(const void* start);

  [[nodiscard]] Spot find(const void* address) const;

 private:
  struct Range {
    Owned buffer;
    std::size_t bytes;
    std::shared_ptr<void> reservation;
    int holders;
  };

  mutable std::mutex mutex_;
  std::map<std::uintptr_t, Range> ranges_;
  std::map<Handle, std::byte*> starts_;
};

/// Host memory that copies need not wait for: buffers that stay mapped, and that no kernel sees.
class PinnedMemory {
 public:
  /// Takes the buffer. Null if it cannot be mapped.
  void* add(Handle queue, Owned buffer, std::size_t bytes);
  /// Waits for the copies that use it.
  void remove(Handle queue, void* start);

  /// If the address is pinned, keeps its memory until `copy` is done, and says so.
  bool hold_for(const void* address, const std::shared_ptr<detail::Fence>& copy);

 private:
  struct Block {
    Owned buffer;
    std::size_t bytes;
    std::vector<std::shared_ptr<detail::Fence>> copies;
  };

  std::mutex mutex_;
  std::map<std::uintptr_t, Block> blocks_;
};

}  // namespace lanefold::opencl
