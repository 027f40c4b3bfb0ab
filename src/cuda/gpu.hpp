#pragma once

#include <map>
#include <mutex>
#include <string>

#include "cuda/compiler.hpp"
#include "cuda/driver.hpp"
#include "plan/backend.hpp"

namespace lanefold::cuda {

/// One GPU. It works in the device's primary context, which the CUDA runtime uses too.
class Gpu final : public detail::Backend {
 public:
  Gpu(int index, const Compiler& compiler);

  [[nodiscard]] std::string_view kind() const override { return "cuda"; }
  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] std::string description() const override;
  [[nodiscard]] std::size_t memory_bytes() const override { return memory_bytes_; }
  [[nodiscard]] bool can_address(const void* address) const override;

  void* allocate(std::size_t bytes, detail::Memory memory) override;
  void deallocate(void* address, detail::Memory memory) noexcept override;

  std::unique_ptr<detail::Queue> create_queue() override;
  std::unique_ptr<detail::Queue> adopt_queue(void* native) override;
  std::unique_ptr<detail::Kernel> prepare(const detail::Pass& pass) override;

  /// Created at first use, so that listing the devices takes none of their memory.
  [[nodiscard]] Handle context() const;
  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }
  /// Whether the address is ordinary host memory, which the driver knows nothing of.
  [[nodiscard]] bool is_pageable(const void* address) const;
  /// The kernel of this source: from memory, from the disk, or compiled. It stays loaded, since a
  /// captured graph may run it at any later time.
  Handle function(const std::string& source);

 private:
  struct Loaded {
    std::mutex mutex;
    Handle function = nullptr;
  };

  const Compiler& compiler_;
  int index_;
  int device_ = 0;
  int capability_;
  int multiprocessors_;
  bool reads_pageable_;
  std::size_t memory_bytes_ = 0;

  mutable std::mutex mutex_;
  mutable std::atomic<Handle> context_ = nullptr;
  std::map<std::string, Loaded> kernels_;
};

}  // namespace lanefold::cuda
