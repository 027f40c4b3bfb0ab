// A schedule with its kernels, and the cache of them.
#pragma once

#include <memory>
#include <vector>

#include "planner/request.hpp"
#include "runtime/stream_state.hpp"

namespace lanefold::detail {

class Executable {
 public:
  Executable(const Request& request, Backend& backend);

  /// From the calling thread's cache, or else new. The reference is good until its next call.
  static const std::shared_ptr<const Executable>& find(const Request& request, Backend& backend);

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  /// Aligned to `scratch_alignment`.
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Compiles now whatever a run of `request` would.
  void warm(const Request& request) const;
  /// Queues the passes, in order with other streams' uses of the owned arrays. Scratch comes from
  /// the workspace unless it is given.
  void run(const Request& request, StreamState& stream, const ArrayNode* scratch = nullptr) const;

 private:
  Schedule schedule_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::size_t scratch_bytes_;
};

}  // namespace lanefold::detail
