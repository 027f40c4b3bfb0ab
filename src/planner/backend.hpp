// What a back end provides. It executes passes and hands out raw memory; planning, pooling and the
// order between streams are settled above it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "ir/graph.hpp"
#include "planner/cost_model.hpp"
#include "planner/pass.hpp"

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
  /// Copies between this device and the host, itself, or another that it `can_copy_with`. Waits if
  /// host memory that is not pinned takes part. The two sides do not overlap.
  virtual void copy(void* target, const void* source, std::size_t bytes) = 0;
  /// The same, but it need not wait: the host's side outlasts the work.
  virtual void start_copy(void* target, const void* source, std::size_t bytes) {
    copy(target, source, bytes);
  }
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
  /// How it runs the pass, for `explain`; empty if the back end has only one way.
  [[nodiscard]] virtual std::string method() const { return {}; }
  /// Whether it honours `Arguments::length`.
  [[nodiscard]] virtual bool takes_other_lengths() const { return false; }
  /// Compiles now whatever a launch with these addresses would.
  virtual void warm(const Arguments& /*arguments*/) const {}
  virtual void launch(Queue& queue, const Arguments& arguments) const = 0;
};

enum class Memory {
  device,
  pinned,  ///< on the host, and addressable by the device's copies
};

/// How much memory the pools of a device together keep for reuse. They go beyond `usual` only for
/// sizes that are asked for again just after they were given back, as in a loop.
struct IdleLimits {
  /// For the host's memory, which everything else in the process needs too.
  static IdleLimits of_host(std::size_t memory) {
    return {std::min(memory / 16, std::size_t{256} << 20),
            std::min(memory / 16, std::size_t{512} << 20)};
  }
  /// A GPU keeps more, since giving memory back waits for it.
  static IdleLimits of_gpu(std::size_t memory) {
    return {std::min(memory / 16, std::size_t{1} << 30), memory / 4};
  }

  std::size_t usual;
  std::size_t most;
};

/// Keeps a device that the user lent in service: see `Backend::lease`.
struct Lease {
  virtual ~Lease() = default;

  std::mutex mutex;
  /// All threads share it, so that it can go with the lease. The runtime makes it.
  std::shared_ptr<const void> default_stream;
};

class Backend : public Place {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view kind() const = 0;
  [[nodiscard]] virtual int index() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  [[nodiscard]] virtual IdleLimits idle_limits() const = 0;
  /// Whether its memory is the host's, and its work is done when a call returns.
  [[nodiscard]] virtual bool is_host() const { return false; }
  /// Whether this process was forked from one that had started the device, and so can neither use
  /// it nor take a lock that its users take.
  [[nodiscard]] virtual bool is_inherited() const { return false; }
  /// What its streams and arrays hold; the device is released with the last of them, and this then
  /// throws. Null for a device that lasts as long as the process.
  virtual std::shared_ptr<Lease> lease() { return nullptr; }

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

  /// Waits for every library's work. Does nothing where no other library shares the streams.
  virtual void synchronize_all_streams() {}

  [[nodiscard]] virtual CostModel cost_model() const { return {}; }

  /// `pass` outlives the kernel.
  virtual std::unique_ptr<Kernel> prepare(const Pass& pass) = 0;
  /// One kernel for passes that do not depend on one another. They differ only in their shapes, in
  /// the sizes of their tables, in where their operands lie and in which scalars they take, and
  /// have no selection, gather, ordering or grouping. Null has them run one by one.
  virtual std::unique_ptr<Kernel> prepare_batch(std::span<const Pass> /*passes*/) {
    return nullptr;
  }
};

}  // namespace lanefold::detail
