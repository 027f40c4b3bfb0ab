#pragma once

#include <memory>
#include <string_view>

#include "ir/graph.hpp"
#include "lanefold/stream.hpp"
#include "runtime/pool.hpp"

namespace lanefold::detail {

/// What the copies of a `Stream` share.
class StreamState {
 public:
  /// `held` is null for a lease's own stream.
  StreamState(Backend& device, std::shared_ptr<Lease> held, std::unique_ptr<Queue> queue);
  ~StreamState();
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;

  [[nodiscard]] Queue& queue() const { return timeline->queue(); }
  /// To be called after each wait for the stream. See faults.hpp.
  void raise_fault() const { timeline->faults()->raise(); }

  /// A row-major array in the workspace.
  [[nodiscard]] Ref new_array(DType type, const Shape& shape) const;

  Backend& backend;
  const std::shared_ptr<Lease> lease;
  const std::shared_ptr<Timeline> timeline;
  const std::shared_ptr<Pool> workspace;
  /// Where kernels write the scalars that `read` gives: pinned memory, if they can address that.
  const std::shared_ptr<Pool> readback;
};

/// The named stream, which must be on `place` unless that is null; or else the default one there.
StreamState& choose_stream(std::string_view caller, const Stream* named, Place* place);

/// An owner that holds `memory`, and after it the lease of its device, if that has one.
std::shared_ptr<const void> with_lease(Backend& device, std::shared_ptr<const void> memory);

/// Throws unless an array of this type and shape can exist; gives its size in bytes.
std::size_t array_bytes(DType type, const Shape& shape);

}  // namespace lanefold::detail
