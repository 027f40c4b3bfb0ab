#include "streams.hpp"

#include <algorithm>
#include <list>

namespace lanefold::python {
namespace {

Import current_streams{"lanefold._streams", "current_streams"};
Import torch_stream{"lanefold._streams", "torch_stream"};
Import find_libraries{"lanefold._streams", "libraries_on"};

auto is_stream(const Device& device, std::uintptr_t handle) {
  return [device, handle](const HeldStream& held) {
    return handle_of(held.stream) == handle && held.stream.device() == device;
  };
}

/// Adopted streams are cached because dropping one can wait for it. Each keeps its Python object:
/// an exported array may record an event on the stream long after the user has let go of that.
HeldStream adopt(const Device& device, std::uintptr_t handle, nb::handle owner) {
  constexpr std::size_t most_cached = 128;
  static auto& cache = *new std::list<HeldStream>;  // latest first; outlives the driver

  const auto known = std::find_if(cache.begin(), cache.end(), is_stream(device, handle));
  if (known != cache.end()) {
    cache.splice(cache.begin(), cache, known);
  } else {
    cache.push_front({nullptr, Stream(device, reinterpret_cast<void*>(handle))});
  }
  if (!cache.front().owner && !owner.is_none()) cache.front().owner = own(owner);
  HeldStream adopted = cache.front();
  if (cache.size() > most_cached) {
    std::list<HeldStream> evicted;  // its owner may run Python code, so the cache is whole by then
    evicted.splice(evicted.end(), cache, std::prev(cache.end()));
  }
  return adopted;
}

}  // namespace

std::uintptr_t handle_of(const Stream& stream) {
  return std::max(reinterpret_cast<std::uintptr_t>(stream.native_handle()), legacy_stream);
}

void add_current_streams(Libraries libraries, const Device& device,
                         std::vector<HeldStream>& streams) {
  const auto add = [&](std::uintptr_t handle, nb::handle owner) {
    if (std::none_of(streams.begin(), streams.end(), is_stream(device, handle)))
      streams.push_back(adopt(device, handle, owner));
  };
  // Each tensor of each call comes here, so PyTorch alone takes the short way.
  if (libraries == torch_library)
    return add(nb::cast<std::uintptr_t>(torch_stream(device.index())), nb::none());
  const nb::object found = current_streams(libraries, device.index());
  for (const nb::handle entry : found)
    add(nb::cast<std::uintptr_t>(entry[0]), nb::object(entry[1]));
}

Libraries libraries_on(const Device& device, std::uintptr_t handle) {
  return nb::cast<Libraries>(find_libraries(handle, device.index()));
}

}  // namespace lanefold::python
