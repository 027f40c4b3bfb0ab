// What a binding to another language needs beyond the public interface.
#pragma once

#include "lanefold/device.hpp"

namespace lanefold::detail {

/// While it lives, the thread calls `check` every few tens of milliseconds of an evaluation on the
/// CPU. What `check` throws ends the evaluation, whose outputs may then be partly written. `check`
/// may itself evaluate.
class LANEFOLD_API Interruptible {
 public:
  explicit Interruptible(void (*check)());
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  void (*outer_)();
};

/// Waits for all the work on a CUDA device, that of other libraries too.
LANEFOLD_API void synchronize_all_streams(const Device& device);

}  // namespace lanefold::detail
