#pragma once

#include <atomic>
#include <csignal>
#include <string>
#include <vector>

#include "lanefold/io.hpp"

namespace lanefold::cli {

/// Parts of files, mapped where that is possible, so that they need no copy and may be larger than
/// memory. A file that shrinks meanwhile is an error that names it. One object may live at a time.
class MappedInputs {
 public:
  MappedInputs();
  MappedInputs(const MappedInputs&) = delete;
  MappedInputs& operator=(const MappedInputs&) = delete;
  ~MappedInputs();

  /// No other thread may be reading an earlier array. `file` must outlive this object.
  AnyArray add(const io::Reader& file, const Dims& start, const Shape& extent);

  /// Throws if a file has shrunk, in which case the work on its array has read zeros. Work on a
  /// large array is not waited for: the process prints the error and ends at once.
  void check() const;

 private:
  struct Input {
    const io::Reader* file;
    AnyArray array;
    char* begin;
    std::size_t bytes;
    std::string complaint;
  };

  static void on_bus_error(int signal, siginfo_t* cause, void* context);

  std::vector<Input> inputs_;
  std::size_t page_bytes_;
  std::atomic<const Input*> shrunk_ = nullptr;
  struct sigaction before_ {};
};

}  // namespace lanefold::cli
