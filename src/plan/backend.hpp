// What a back end provides. It executes passes and hands out raw memory; planning, pooling and the
// order between streams are settled above it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "core/graph.hpp"
#include "plan/pass.hpp"

namespace lanefold::detail {

/// A point in a queue's work.
class Fence {
 public:
  virtual ~Fence() = default;
  [[nodiscard]] virtual bool done() const = 0;
  virtual void synchronize() const = 0;
};

/// Work that runs in order. Any thread may call any member.
class Queue {
 public:
  virtual ~Queue() = default;

  [[nodiscard]] virtual void* native_handle() const = 0;
  /// Copies between this device and the host, or another that it `can_copy_with`. Waits if host
  /// memory that is not pinned takes part.
  virtual void copy(void* target, const void* source, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// Null if all work so far is known to be done.
  virtual std::shared_ptr<Fence> record() = 0;
  virtual void wait(const Fence& fence) = 0;
  /// Whether work is being recorded for a later replay rather than run.
  [[nodiscard]] virtual bool is_capturing() const { return false; }
  /// Whether the native handle stands for a different queue on each thread.
  [[nodiscard]] virtual bool varies_by_thread() const { return false; }
};

/// A pass, ready to run. Any number of threads may launch it at once.
class Kernel {
 public:
  virtual ~Kernel() = default;

  [[nodiscard]] virtual std::size_t scratch_bytes() const = 0;
  /// Compiles now whatever a launch with these addresses would.
  virtual void warm(const Arguments& /*arguments*/) const {}
  virtual void launch(Queue& queue, const Arguments& arguments) const = 0;
};

enum class Memory {
  device,
  pinned,  ///< on the host, and addressable by the device's copies
};

class Backend : public Place {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view kind() const = 0;
  [[nodiscard]] virtual int index() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  /// Whether its memory is the host's, and its work is done when a call returns.
  [[nodiscard]] virtual bool is_host() const { return false; }

  /// Whether kernels can use the address, as far as that can be told.
  [[nodiscard]] virtual bool can_address(const void* /*address*/) const { return true; }
  /// Whether kernels can use pinned memory.
  [[nodiscard]] virtual bool can_address_pinned() const { return true; }
  /// Whether copies to and from another device need not pass through the host.
  [[nodiscard]] virtual bool can_copy_with(const Backend& other) const {
    return other.kind() == kind();
  }

  /// Aligned to `scratch_alignment`; null if there is not enough memory.
  virtual void* allocate(std::size_t bytes, Memory memory) = 0;
  /// Waits for any work that uses the memory.
  virtual void deallocate(void* address, Memory memory) noexcept = 0;

  virtual std::unique_ptr<Queue> create_queue() = 0;
  virtual std::unique_ptr<Queue> adopt_queue(void* native) = 0;

  /// `pass` outlives the kernel.
  virtual std::unique_ptr<Kernel> prepare(const Pass& pass) = 0;
};

}  // namespace lanefold::detail
