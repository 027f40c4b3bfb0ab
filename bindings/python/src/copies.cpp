#include "copies.hpp"

#include <algorithm>

#include "evaluation.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/verbs.hpp"
#include "writes.hpp"

namespace lanefold::python {
namespace {

bool has_pinned(const Sources& sources) {
  const std::vector<Source*> members = sources.members();
  return std::any_of(members.begin(), members.end(), [](const Source* s) { return s->pinned; });
}

bool is_array(const AnyExpr& expr) {
  try {
    return AnyArray(expr).data() != nullptr;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void copy_into(const PyArray& target, const PyExpr& source, const HeldStream* named) {
  release_finished();
  announce_write(target);
  Sources sources = target.sources;
  sources += source.sources;
  const Device to = target.value.device();
  const Device from = source.value.device();
  const auto stream_on = [named](const Device& device) {
    const bool is_there = named != nullptr && named->stream.device() == device;
    return is_there ? named->stream : default_stream(device);
  };
  Evaluation evaluation(sources);
  evaluation.use(stream_on(to));
  if (from != to) evaluation.use(stream_on(from));

  // Host memory that another library has page-locked is copied in the background, and nothing would
  // order that copy with the host. So only lanefold's own pinned arrays are spared the wait.
  const bool downloads = to == Device() && from != Device();
  const bool uploads = to != Device() && from == Device() && is_array(source.value);
  const bool waits =
      (downloads && !has_pinned(target.sources)) || (uploads && !has_pinned(source.sources));
  evaluation.run(Work::queued, [&] {
    detail::copy(stream_of(named), target.array(), source.value);
    if (waits) stream_on(downloads ? from : to).synchronize();
  });
}

PyArray copy_to_device(const Device& device, const PyExpr& source) {
  PyArray target = PyArray::fresh(
      without_gil([&] { return AnyArray(device, source.value.dtype(), source.value.shape()); }));
  copy_into(target, source, nullptr);
  return target;
}

}  // namespace lanefold::python
