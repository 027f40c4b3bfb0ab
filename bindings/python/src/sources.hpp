// What the engine does not know about an expression's arrays. Everything here needs the GIL.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lanefold/array.hpp"
#include "streams.hpp"
#include "tensor_loan.hpp"

namespace lanefold::python {

/// The end of one evaluation, which all its sources share.
class WorkEnd {
 public:
  explicit WorkEnd(Event event) : event_(std::move(event)) {}

  /// Asks the device only until the answer is yes.
  bool done() { return done_ = done_ || event_.done(); }

 private:
  Event event_;
  bool done_ = false;
};

/// An array, with all its views, that needs attention at each evaluation: any on a GPU, since
/// another library may come to share it; a pinned one; one that is read through a copy; and a
/// tensor of PyTorch's.
struct Source {
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  /// Leaves `memory` held until the work that uses it is done. Does not wait.
  ~Source();

  /// The end of the last evaluation on one stream.
  struct Use {
    std::uintptr_t stream;
    std::shared_ptr<WorkEnd> end;
    friend bool operator==(const Use&, const Use&) = default;
  };

  Device device;
  bool pinned = false;
  Libraries libraries = 0;        ///< those that can touch the memory
  Owner memory;                   ///< of another library's GPU array
  std::optional<Event> imported;  ///< the work that its library had queued when it was imported
  std::vector<Use> uses;          ///< kept only where there is `memory`
  nb::object refresh;             ///< brings the copy up to date
  nb::object resize_guard;        ///< of what is copied
  std::shared_ptr<const TensorLoan> tensor;

  /// In place of `imported`, for the legacy default stream. That is never destroyed or captured, so
  /// its event can wait until an evaluation needs one.
  std::optional<Stream> imported_on;

  std::optional<HeldStream> own_stream;  ///< one that the array names, besides its libraries'

  /// Exports to consumers on streams that we cannot name, such as JAX's; those that they have given
  /// back; and whether their work may be running. Only a wait for the whole device follows that.
  std::uint64_t unordered_exports = 0;
  std::uint64_t unordered_returns = 0;
  bool unordered_work = false;
};

/// A set of sources. A union takes constant time, and no chain of them is walked by recursion.
class Sources {
 public:
  Sources() = default;
  /// A set of one new source.
  static Sources single();

  explicit operator bool() const { return root_ != nullptr; }
  /// The member of a set made by `single`, which is what an array has if it has any.
  Source* operator->() const;
  Sources& operator+=(const Sources& other);
  [[nodiscard]] std::vector<Source*> members() const;

 private:
  struct Node;
  struct Leaf;
  std::shared_ptr<Node> root_;
};

/// Holds an array that such a consumer has given back, until the device is next waited for. That
/// is not done here: this may be called on a thread of the driver's, which must not call it.
void hold_for_device(const AnyArray& array, const Sources& sources);

/// Gives back the memory of dropped sources, oldest first, up to one whose work has not finished.
void release_finished();
/// Gives back that of every one whose work has finished, at the cost of a query for each.
void release_all_finished();

}  // namespace lanefold::python
