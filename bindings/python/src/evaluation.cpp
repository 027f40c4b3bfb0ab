#include "evaluation.hpp"

#include <algorithm>

namespace lanefold::python {
namespace {

Source::Use* find_use(Source& source, std::uintptr_t stream) {
  const auto found = std::find_if(source.uses.begin(), source.uses.end(),
                                  [stream](const auto& use) { return use.stream == stream; });
  return found != source.uses.end() ? &*found : nullptr;
}

bool same(const Stream& a, const Stream& b) {
  return handle_of(a) == handle_of(b) && a.device() == b.device();
}

}  // namespace

void handle_signals() {
  if (gettid() != getpid()) return;  // handlers run on the main thread only
  const TakenGil taken;
  int status = 0;
  call_or_park([&status] { status = PyErr_CheckSignals(); });
  if (status != 0) throw nb::python_error();
}

Evaluation::Evaluation(const Sources& sources) {
  Device asked_on;
  Libraries asked = 0;
  for (Source* source : sources.members()) {
    if (source->tensor) source->tensor->check();
    if (source->refresh.is_valid()) call_python(source->refresh);
    if (source->libraries == 0) continue;
    shared_.push_back(source);
    if (source->own_stream) theirs_.push_back(*source->own_stream);
    if (std::exchange(asked_on, source->device) != source->device) asked = 0;
    if (const Libraries more = source->libraries & ~asked) {
      add_current_streams(more, source->device, theirs_);
      asked |= more;
    }
  }
}

void Evaluation::use(const Stream& stream) {
  if (shared_.empty() || stream.device() == Device()) return;
  ours_.push_back(stream);
  std::vector<const Stream*> followed{&stream};
  const auto follow = [&](const Stream& other) {
    if (std::ranges::any_of(followed, [&other](const Stream* each) { return same(*each, other); }))
      return;
    stream.wait(other.record());
    followed.push_back(&other);
  };
  for (const HeldStream& other : theirs_) follow(other.stream);
  // An array may have been imported under another current stream. Each stream waits for that once,
  // which leaves a warm call with no event from outside a graph's capture.
  for (Source* source : shared_) {
    if (find_use(*source, handle_of(stream)) != nullptr) continue;
    if (source->imported) stream.wait(*source->imported);
    if (source->imported_on) follow(*source->imported_on);
  }
}

void Evaluation::use_or_default(const Stream* named) {
  if (!shared_.empty()) use(named != nullptr ? *named : default_stream(shared_.front()->device));
}

void Evaluation::finish(Work work) try {
  for (const Stream& stream : ours_) {
    if (work == Work::finished) {
      for (Source* source : shared_) {
        source->imported.reset();
        source->imported_on.reset();
      }
      continue;
    }
    const Event end = stream.record();
    const auto shared_end = std::make_shared<WorkEnd>(end);
    for (Source* source : shared_) {
      if (!source->memory) continue;
      if (Source::Use* use = find_use(*source, handle_of(stream))) {
        use->end = shared_end;
      } else {
        source->uses.push_back({handle_of(stream), shared_end});
      }
    }
    for (const HeldStream& other : theirs_) {
      if (!same(other.stream, stream)) other.stream.wait(end);
    }
  }
} catch (...) {
  // No event now keeps the arrays alive, or orders their libraries' work.
  for (const Stream& stream : ours_) stream.synchronize();
  throw;
}

}  // namespace lanefold::python
