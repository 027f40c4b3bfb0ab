// The accumulator that Python holds.
#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "evaluation.hpp"
#include "lanefold/accumulator.hpp"

namespace lanefold::python {

/// Its value is read and replaced under the GIL, so a reader, a signal handler or a forked child
/// sees it between two changes. Changes work on a copy, and take turns.
class PyAccumulator {
 public:
  PyAccumulator() = default;
  explicit PyAccumulator(Accumulator value) : value_(std::move(value)) {}

  /// Calls `change(accumulator)`, or `change(accumulator, stream)`, without the GIL.
  template <class Change>
  void apply(const Sources& sources, const HeldStream* stream, const Change& change) {
    release_finished();
    const Turn turn(*this);
    Accumulator changed = value_;
    evaluate(sources, stream, Work::queued, [&] {
      if (stream == nullptr) return change(changed);
      change(changed, stream->stream);
    });
    value_ = changed;
  }

  [[nodiscard]] Accumulator snapshot() const { return value_; }

 private:
  struct Lock {
    pid_t process = getpid();
    std::timed_mutex mutex;
    std::thread::id holder;  ///< under the GIL
  };

  class Turn {
   public:
    explicit Turn(PyAccumulator& of);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    std::shared_ptr<Lock> lock_;
  };

  std::shared_ptr<Lock> lock_;
  Accumulator value_;
};

}  // namespace lanefold::python
