// The accumulator that Python holds.
#pragma once

#include <mutex>

#include "evaluation.hpp"
#include "lanefold/accumulator.hpp"

namespace lanefold::python {

/// Calls give up the GIL, so threads take turns by a lock, which is only ever taken without it.
class PyAccumulator {
 public:
  PyAccumulator() = default;
  explicit PyAccumulator(Accumulator value) : value_(std::move(value)) {}

  /// Calls `change(accumulator)`, or `change(accumulator, stream)`.
  template <class Change>
  void apply(const Sources& sources, const HeldStream* stream, const Change& change) {
    release_finished();
    evaluate(sources, stream, Work::queued, [&] {
      const std::lock_guard lock(mutex_);
      if (stream == nullptr) return change(value_);
      change(value_, stream->stream);
    });
  }

  Accumulator snapshot() {
    return without_gil([this] {
      const std::lock_guard lock(mutex_);
      return value_;
    });
  }

 private:
  std::mutex mutex_;
  Accumulator value_;
};

}  // namespace lanefold::python
