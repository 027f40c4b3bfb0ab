#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "opencl/hardware.hpp"
#include "opencl/memory.hpp"
#include "plan/backend.hpp"

namespace lanefold::opencl {

/// A compiled kernel. Its arguments are state, so `mutex` is held from setting them to the launch.
struct Function {
  std::mutex mutex;
  Handle kernel = nullptr;
};

/// One device in one OpenCL context, the library's own or a user's. It is never destroyed.
class Context final : public detail::Backend {
 public:
  /// With no `adopted` context, it makes one at first use.
  Context(int index, Hardware hardware, Handle adopted = nullptr);

  [[nodiscard]] std::string_view kind() const override { return "opencl"; }
  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] std::string description() const override;
  [[nodiscard]] std::size_t memory_bytes() const override { return hardware_.memory_bytes; }
  [[nodiscard]] bool can_address(const void* address) const override;
  [[nodiscard]] bool can_address_pinned() const override { return false; }
  [[nodiscard]] bool can_copy_with(const Backend& /*other*/) const override { return false; }

  void* allocate(std::size_t bytes, detail::Memory memory) override;
  void deallocate(void* address, detail::Memory memory) noexcept override;

  std::unique_ptr<detail::Queue> create_queue() override;
  std::unique_ptr<detail::Queue> adopt_queue(void* native) override;
  std::unique_ptr<detail::Kernel> prepare(const detail::Pass& pass) override;

  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  [[nodiscard]] Handle handle();
  /// Whether the queue is of this context and this device.
  [[nodiscard]] bool owns_queue(Handle queue) const;
  [[nodiscard]] AddressSpace& addresses() { return addresses_; }
  [[nodiscard]] PinnedMemory& pinned() { return pinned_; }
  /// The kernel of this source: from memory, from the disk, or compiled.
  Function& function(const std::string& source);

 private:
  Handle new_queue();
  /// A queue for placing and mapping memory, which never waits behind a user's work.
  Handle service_queue();

  int index_;
  Hardware hardware_;
  AddressSpace addresses_;
  PinnedMemory pinned_;

  std::mutex mutex_;
  std::atomic<Handle> context_;
  std::once_flag service_made_;
  Handle service_ = nullptr;
  std::map<std::string, Function> functions_;
};

}  // namespace lanefold::opencl
