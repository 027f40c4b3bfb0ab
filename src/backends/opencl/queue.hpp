#pragma once

#include "backends/opencl/context.hpp"

namespace lanefold::opencl {

class CommandQueue final : public detail::Queue {
 public:
  /// Takes one reference to `queue`, which runs its commands in order.
  CommandQueue(Context& context, Handle queue)
      : context_(context), queue_(queue, {&Api::clReleaseCommandQueue}) {}

  [[nodiscard]] void* native_handle() const override { return queue_.get(); }
  void copy(void* target, const void* source, std::size_t bytes) override;
  void start_copy(void* target, const void* source, std::size_t bytes) override;
  void synchronize() override;
  std::shared_ptr<detail::Fence> record() override;
  void wait(const detail::Fence& fence) override;

 private:
  /// Gives a fence after the copy if the host takes part, and otherwise null.
  std::shared_ptr<detail::Fence> enqueue_copy(void* target, const void* source, std::size_t bytes);
  /// Also submits the commands so far, since another queue may wait only for those.
  std::shared_ptr<detail::Fence> fence_of(Handle event);

  Context& context_;
  Owned queue_;
};

}  // namespace lanefold::opencl
