// What surrounds each call into the engine that touches arrays.
#pragma once

#include <vector>

#include "lanefold/binding.hpp"
#include "sources.hpp"

namespace lanefold::python {

/// Whether a call's work is over when it returns.
enum class Work : bool { queued, finished };

/// Runs the handlers of the signals that have come, and throws what they raise. Needs no GIL.
void handle_signals();

/// Makes a call without the GIL, which a signal's handler can end, as that of Ctrl-C does.
template <class Call>
void interruptibly(const Call& call) {
  const detail::Interruptible scope(handle_signals);
  without_gil(call);
}

/// Orders one call both ways with the libraries that share its arrays. Needs the GIL.
class Evaluation {
 public:
  /// Brings copied inputs up to date, and raises if a tensor has moved. The sources must outlive
  /// this object.
  explicit Evaluation(const Sources& sources);

  /// Says that the call queues work on `stream`, which from here on follows the libraries' work.
  void use(const Stream& stream);
  /// The same for `named`, or else for the default stream on the sources' device.
  void use_or_default(const Stream* named);

  /// Makes the call without the GIL.
  template <class Call>
  void run(Work work, const Call& call) {
    try {
      interruptibly(call);
    } catch (...) {
      finish(Work::queued);  // a call of several steps may have queued some
      throw;
    }
    finish(work);
  }

 private:
  void finish(Work work);

  std::vector<Source*> shared_;
  std::vector<HeldStream> theirs_;
  std::vector<Stream> ours_;
};

inline const Stream* stream_of(const HeldStream* held) {
  return held != nullptr ? &held->stream : nullptr;
}

/// Makes a call that uses the `named` stream, or else the default one.
template <class Call>
void evaluate(const Sources& sources, const HeldStream* named, Work work, const Call& call) {
  if (!sources) return interruptibly(call);
  Evaluation evaluation(sources);
  evaluation.use_or_default(stream_of(named));
  evaluation.run(work, call);
}

}  // namespace lanefold::python
