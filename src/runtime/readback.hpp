#pragma once

#include <array>
#include <memory>
#include <vector>

#include "runtime/stream_state.hpp"

namespace lanefold::detail {

/// Where kernels leave scalars for the host. A GPU that can writes them straight to pinned memory,
/// which saves a copy and its latency.
class ScalarReadback {
 public:
  ScalarReadback(StreamState& stream, std::size_t count)
      : stream_(stream), buffer_(stream.readback->take(count * sizeof(Item))), count_(count) {}

  [[nodiscard]] std::byte* target(std::size_t i) const {
    return buffer_->data() + i * sizeof(Item);
  }

  void wait() {
    if (stream_.backend.is_host()) return;
    if (stream_.backend.can_address_pinned()) {
      stream_.queue().synchronize();
    } else {
      fetched_.resize(count_);
      stream_.queue().copy(fetched_.data(), buffer_->data(), count_ * sizeof(Item));
    }
    stream_.raise_fault();
  }

  /// Good after `wait`.
  [[nodiscard]] const void* arrived(std::size_t i) const {
    return fetched_.empty() ? target(i) : fetched_[i].data();
  }

 private:
  using Item = std::array<std::byte, 16>;

  StreamState& stream_;
  std::shared_ptr<Buffer> buffer_;
  std::size_t count_;
  std::vector<Item> fetched_;
};

}  // namespace lanefold::detail
