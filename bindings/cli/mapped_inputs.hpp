#pragma once

#include <vector>

#include "lanefold/io.hpp"

namespace lanefold::cli {

/// Parts of files, mapped where that is possible, so that they need no copy and may be larger than
/// memory. A file that shrinks meanwhile is an error that names it. Each thread may have its own.
class MappedInputs {
 public:
  MappedInputs() = default;
  MappedInputs(const MappedInputs&) = delete;
  MappedInputs& operator=(const MappedInputs&) = delete;
  ~MappedInputs();

  /// `file` must outlive this object.
  AnyArray add(const io::Reader& file, const Dims& start, const Shape& extent);

  /// Throws if a file has shrunk, in which case the work on its array has read zeros. Work on a
  /// large array is not waited for: the process prints the error and ends at once.
  void check() const;

  struct Watch;

 private:
  struct Input {
    const io::Reader* file;
    AnyArray array;
    Watch* watch;
  };
  std::vector<Input> inputs_;
};

}  // namespace lanefold::cli
