#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/gpu/geometry.hpp"
#include "backends/gpu/kernel_cache.hpp"
#include "planner/backend.hpp"

namespace lanefold::cuda {

/// A compiled kernel, which stays loaded while it is held.
struct Function {
  std::mutex loading;
  Handle module = nullptr;
  Handle kernel = nullptr;
  /// Whether a graph has captured it. That may run it at any later time, so it is never unloaded.
  std::atomic<bool> captured = false;
  std::atomic<bool> has_run = false;
};

/// One GPU. It works in the device's primary context, which the CUDA runtime uses too.
class Gpu final : public detail::Backend {
 public:
  /// Throws, with its name and the remedy, if no kernel can be compiled for it.
  explicit Gpu(int index);

  [[nodiscard]] std::string_view kind() const override { return "cuda"; }
  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] std::string description() const override;
  [[nodiscard]] std::size_t memory_bytes() const override { return memory_bytes_; }
  [[nodiscard]] detail::IdleLimits idle_limits() const override {
    return detail::IdleLimits::of_gpu(memory_bytes_);
  }
  [[nodiscard]] bool is_inherited() const override { return cuda::is_inherited(); }
  [[nodiscard]] bool can_address(const void* address) const override;

  void* allocate(std::size_t bytes, detail::Memory memory) override;
  void deallocate(void* address, detail::Memory memory) noexcept override;

  std::unique_ptr<detail::Queue> create_queue() override;
  std::unique_ptr<detail::Queue> adopt_queue(void* native) override;
  void synchronize_all_streams() override;
  std::unique_ptr<detail::Kernel> prepare(const detail::Pass& pass) override;
  std::unique_ptr<detail::Kernel> prepare_batch(std::span<const detail::Pass> passes) override;
  [[nodiscard]] detail::CostModel cost_model() const override;

  /// Created at first use, so that listing the devices takes none of their memory.
  [[nodiscard]] Handle context() const;
  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }
  [[nodiscard]] const gpu::Abilities& abilities() const { return abilities_; }
  /// The most that a kernel's parameters may have.
  [[nodiscard]] std::size_t parameter_bytes() const;
  /// Whether the address is ordinary host memory, which the driver knows nothing of.
  [[nodiscard]] bool is_pageable(const void* address) const;
  /// The kernel of this source: from memory, from the disk, or compiled.
  std::shared_ptr<Function> function(const std::string& source);
  /// Waits for the device and unloads the kernels that nothing holds, if there are enough to be
  /// worth that.
  void unload_retired();

 private:
  /// A kernel that nothing holds may still be running, so its module waits for `unload_retired`.
  void retire(const Function& function) noexcept;

  std::optional<Compiler> compiler_;  ///< set once it is constructed
  int index_;
  int device_ = 0;
  int capability_;
  int multiprocessors_;
  bool reads_pageable_;
  gpu::Abilities abilities_;
  std::size_t memory_bytes_ = 0;

  mutable std::atomic<Handle> context_ = nullptr;
  gpu::KernelCache<Function> functions_;
  std::mutex mutex_;
  std::vector<Handle> retired_;
};

}  // namespace lanefold::cuda
