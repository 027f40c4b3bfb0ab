#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "lanefold/device.hpp"

namespace lanefold {

class AnyArray;

namespace detail {
class FaultLog;
class Fence;
class Pool;
class StreamState;
}  // namespace detail

/// A point in a stream's work.
class LANEFOLD_API Event {
 public:
  /// An event that is done.
  Event() = default;

  /// Whether everything before the point has finished. Does not wait.
  [[nodiscard]] bool done() const;
  /// Waits for it, and throws as `Stream::synchronize` does.
  void synchronize() const;

 private:
  friend class Stream;
  std::shared_ptr<detail::Fence> fence_;
  std::shared_ptr<detail::FaultLog> faults_;
};

/// A stream's memory for scratch and results, recycled in stream order without waiting. The
/// workspaces of a device together keep a bounded amount of idle memory, and give back the rest.
class LANEFOLD_API Workspace {
 public:
  /// Bytes taken from the system or the driver and not given back.
  [[nodiscard]] std::size_t bytes_held() const;
  /// The part of them that live arrays use.
  [[nodiscard]] std::size_t bytes_in_use() const;
  /// Caps `bytes_held`: a call that needs more throws. There is no cap at first.
  void set_limit(std::size_t bytes) const;
  /// Gives back what is not in use.
  void trim() const;

 private:
  friend class Stream;
  explicit Workspace(std::shared_ptr<detail::Pool> pool) : pool_(std::move(pool)) {}
  std::shared_ptr<detail::Pool> pool_;
};

/// A queue of work on one device. Copies share the queue, and any thread may use it. On the CPU,
/// work is done before the call returns.
class LANEFOLD_API Stream {
 public:
  explicit Stream(const Device& device);
  /// Adopts a `cudaStream_t`, which must outlive this object and its copies, or a
  /// `cl_command_queue` of the device's context. For one of any other, see `opencl::adopt`.
  Stream(const Device& device, void* native);

  [[nodiscard]] Device device() const;
  /// The `cudaStream_t` or the `cl_command_queue`; null on the CPU.
  [[nodiscard]] void* native_handle() const;
  [[nodiscard]] Workspace workspace() const;

  /// Waits until all work so far has finished. If that met an index out of range, this throws,
  /// once, and the stream stays usable.
  void synchronize() const;
  /// Marks the end of the work so far.
  [[nodiscard]] Event record() const;
  /// Makes later work on this stream start after `event`. A GPU's stream does not block the host.
  void wait(const Event& event) const;
  /// Call this before you touch an owned array through `data()` on this stream. Your work then
  /// follows the library's earlier uses of the array and precedes its next use and its recycling.
  void acquire(const AnyArray& array) const;

 private:
  friend struct detail::Access;
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::StreamState> state_;
};

/// The calling thread's stream on `device`, which verbs use when none is named. An adopted OpenCL
/// context has one for all threads, which lasts until the context is released.
LANEFOLD_API const Stream& default_stream(const Device& device);

}  // namespace lanefold
