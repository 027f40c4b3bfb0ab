// What the engine does not know about an expression's arrays. Everything here needs the GIL.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "streams.hpp"

namespace lanefold::python {

/// An array, with all its views, that needs attention at each evaluation: any on a GPU, since
/// another library may come to share it; a pinned one; and one that is read through a copy.
struct Source {
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  /// Leaves `memory` held until the work that uses it is done. Does not wait.
  ~Source();

  /// The end of the last evaluation on one stream.
  struct Use {
    std::uintptr_t stream;
    Event end;
  };

  Device device;
  bool pinned = false;
  Libraries libraries = 0;        ///< those that can touch the memory
  Owner memory;                   ///< of another library's GPU array
  std::optional<Event> imported;  ///< the work that its library had queued when it was imported
  std::vector<Use> uses;          ///< kept only where there is `memory`
  nb::object refresh;             ///< brings the copy up to date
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
  std::shared_ptr<Node> root_;
};

/// Gives back the memory of dropped sources, oldest first, up to one whose work has not finished.
void release_finished();
/// Gives back that of every one whose work has finished, at the cost of a query for each.
void release_all_finished();

}  // namespace lanefold::python
