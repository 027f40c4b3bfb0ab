#pragma once

#include <atomic>
#include <mutex>

#include "backends/cuda/gpu.hpp"

namespace lanefold::cuda {

class StreamQueue final : public detail::Queue {
 public:
  /// A new stream. Like any made with default flags, it keeps order with the legacy default stream.
  explicit StreamQueue(Gpu& gpu);
  StreamQueue(Gpu& gpu, Handle adopted) : gpu_(gpu), stream_(adopted), owned_(false) {}
  ~StreamQueue() override;
  StreamQueue(const StreamQueue&) = delete;
  StreamQueue& operator=(const StreamQueue&) = delete;

  [[nodiscard]] void* native_handle() const override { return stream_; }
  void copy(void* target, const void* source, std::size_t bytes) override;
  void synchronize() override;
  std::shared_ptr<detail::Fence> record() override;
  void wait(const detail::Fence& fence) override;
  [[nodiscard]] bool is_capturing() const override;
  [[nodiscard]] bool varies_by_thread() const override;

  /// A counter that is 0 between this stream's kernels, which spares each a reset. Null if the
  /// handle stands for a different stream on each thread.
  Handle ticket();

 private:
  Gpu& gpu_;
  Handle stream_ = nullptr;
  bool owned_ = true;
  std::mutex mutex_;
  std::atomic<Handle> ticket_ = nullptr;
};

}  // namespace lanefold::cuda
