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

  /// Aligned to `scratch_alignment`.
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Compiles now whatever a run of `request` would.
  void warm(const Request& request) const;
  /// Queues the passes, in order with other streams' uses of the owned arrays. Scratch comes from
  /// the workspace unless it is given.
  void run(const Request& request, StreamState& stream, const ArrayNode* scratch = nullptr) const;

 private:
  struct Passes {
    Schedule schedule;
    std::vector<std::unique_ptr<Kernel>> kernels;
    bool has_checks = false;
  };

  /// Whether it serves requests that differ only in their `Request::common_length`, which is
  /// `length` now.
  [[nodiscard]] bool takes_other_lengths(std::int64_t length) const;

  std::shared_ptr<const Passes> passes_;  ///< shared with the executables of other lengths
  std::size_t scratch_bytes_;
  std::int64_t length_ = 0;  ///< see `Arguments::length`
};

/// The passes of a request as text for people. It compiles nothing for a GPU.
std::string explain(const Request& request);

}  // namespace lanefold::detail
