#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/gpu/kernel_cache.hpp"
#include "backends/opencl/hardware.hpp"
#include "backends/opencl/memory.hpp"
#include "planner/backend.hpp"

namespace lanefold::opencl {

/// Arguments that a kernel reads from memory. The buffer is never written again, so any queue may
/// use it.
struct Upload {
  std::vector<std::uint64_t> words;
  Owned buffer;
};

/// A compiled kernel. Its arguments are state, so `mutex` is held from setting them to the launch.
struct Function {
  std::mutex mutex;
  Owned kernel;  ///< the driver keeps it for the launches that are queued
  std::atomic<bool> loaded = false;
  std::deque<Upload> uploads;  ///< the latest, which a plan's next run may use again
};

/// All that a device holds of its OpenCL context. Plan caches may outlive it, so it takes the
/// kernels out of their functions when it goes.
struct Session final : detail::Lease {
  explicit Session(Owned held) : context(std::move(held)) {}
  ~Session() override;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Owned context;
  /// For placing and mapping memory, which thus never waits behind a user's work.
  Owned service_queue;
  gpu::KernelCache<Function> functions;
};

/// One device in one OpenCL context, the library's own or a user's. It is never destroyed, since a
/// `Device` may name it at any time; but a user's context is released with its session.
class Context final : public detail::Backend {
 public:
  /// With no `adopted` context, it makes one at first use.
  Context(int index, Hardware hardware, Handle adopted = nullptr);

  [[nodiscard]] std::string_view kind() const override { return "opencl"; }
  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] std::string description() const override;
  [[nodiscard]] std::size_t memory_bytes() const override { return hardware_.memory_bytes; }
  [[nodiscard]] detail::IdleLimits idle_limits() const override;
  [[nodiscard]] bool is_inherited() const override { return opencl::is_inherited(); }
  std::shared_ptr<detail::Lease> lease() override { return adopted_ ? session() : nullptr; }
  [[nodiscard]] bool can_address(const void* address) const override;
  [[nodiscard]] bool can_address_pinned() const override { return false; }
  [[nodiscard]] bool can_copy_with(const Backend& /*other*/) const override { return false; }

  void* allocate(std::size_t bytes, detail::Memory memory) override;
  void deallocate(void* address, detail::Memory memory) noexcept override;

  std::unique_ptr<detail::Queue> create_queue() override;
  std::unique_ptr<detail::Queue> adopt_queue(void* native) override;
  std::unique_ptr<detail::Kernel> prepare(const detail::Pass& pass) override;
  std::unique_ptr<detail::Kernel> prepare_batch(std::span<const detail::Pass> passes) override;
  [[nodiscard]] detail::CostModel cost_model() const override;

  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  /// The `cl_context`. A user's is not held by this call.
  [[nodiscard]] Handle handle();
  /// The session, which is begun if there is none. A user's context must be known to be alive.
  std::shared_ptr<Session> open();
  /// Whether the queue is of this context and this device.
  [[nodiscard]] bool owns_queue(Handle queue) const;
  [[nodiscard]] AddressSpace& addresses() { return addresses_; }
  [[nodiscard]] PinnedMemory& pinned() { return pinned_; }
  /// The kernel of this source: from memory, from the disk, or compiled.
  std::shared_ptr<Function> function(const std::string& source);

 private:
  /// Throws if a user's context has been released.
  std::shared_ptr<Session> session();
  Handle new_context() const;
  Handle new_queue(Handle context) const;

  int index_;
  Hardware hardware_;
  AddressSpace addresses_;
  PinnedMemory pinned_;

  bool adopted_;
  std::atomic<Handle> context_;
  std::mutex mutex_;
  std::weak_ptr<Session> session_;
  std::shared_ptr<Session> own_session_;  ///< the library's own context is never released
};

}  // namespace lanefold::opencl
