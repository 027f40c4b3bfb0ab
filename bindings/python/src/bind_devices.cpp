// Devices, streams, events, workspaces and the counters.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "lanefold/base/counters.hpp"
#include "lanefold/binding.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;
using WithoutGil = nb::call_guard<ReleasedGil>;

Import native_handle{"lanefold._streams", "native_handle"};

void make_stream(HeldStream* self, DeviceLike device, Anything native) {
  const Device place = to_device(device);
  if (native.is_none()) {
    new (self) HeldStream{nullptr, Stream(place)};
    return;
  }
  if (place.kind() == "opencl") raise(PyExc_ValueError, "only CUDA streams can be adopted");
  const auto handle = nb::cast<std::uintptr_t>(native_handle(nb::handle(native)));
  new (self) HeldStream{own(native), Stream(place, reinterpret_cast<void*>(handle))};
}

template <class Waitable>
void synchronize(const Waitable& waitable) {
  without_gil([&waitable] { waitable.synchronize(); });
  release_all_finished();
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device", "Where arrays live and passes run.")
      .def(
          "__init__", [](Device* self, DeviceLike name) { new (self) Device(to_device(name)); },
          "name"_a = "cpu",
          R"("cpu", "cuda", "cuda:1" or "opencl". RuntimeError says why one is missing.)")
      .def_prop_ro("name", &Device::name, R"("cpu", "cuda:0" or "opencl:0".)")
      .def_prop_ro("kind", &Device::kind, R"("cpu", "cuda" or "opencl".)")
      .def_prop_ro("index", &Device::index, "The device's number among those of its kind.")
      .def_prop_ro("description", &Device::description, "The hardware, in words.")
      .def(
          "__eq__",
          [](const Device& self, Anything other) {
            const auto* device = instance<Device>(other);
            return device != nullptr && *device == self;
          },
          nb::is_operator())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.name())); })
      .def(
          "__reduce__",
          [](const Device& self) {
            return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.name()));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def("__str__", &Device::name)
      .def("__repr__", [](const Device& self) { return "Device('" + self.name() + "')"; });

  nb::class_<BackendStatus>(module, "BackendStatus", "What one back end offers on this machine.")
      .def_prop_ro("kind", &BackendStatus::kind, R"("cpu", "cuda" or "opencl".)")
      .def_prop_ro("devices", &BackendStatus::devices, nb::rv_policy::copy, "Its usable devices.")
      .def_prop_ro("problem", &BackendStatus::problem,
                   "Why some or all of its devices cannot be used, with the remedy; or empty.")
      .def("__repr__", [](const BackendStatus& self) {
        return nb::str("BackendStatus(kind={!r}, devices={}, problem={!r})")
            .format(self.kind(), std::vector(self.devices()), self.problem());
      });

  module.def("devices", devices, WithoutGil(), "Every usable device, the CPU first.");
  module.def("backends", backends, WithoutGil(), "Each back end, usable here or not.");
  module.attr("__version__") = version();
}

void bind_stream(nb::module_& module) {
  nb::class_<Event>(module, "Event", "A point in a stream's work; see `Stream.record`.")
      .def_prop_ro("done", &Event::done, "Whether all work before it has finished. Does not wait.")
      .def("synchronize", synchronize<Event>, "Waits until it is done.");

  nb::class_<Workspace>(module, "Workspace", "A stream's recycled memory for scratch and results.")
      .def_prop_ro("bytes_held", &Workspace::bytes_held, "Bytes taken and not given back.")
      .def_prop_ro("bytes_in_use", &Workspace::bytes_in_use, "The part that live arrays use.")
      .def("set_limit", &Workspace::set_limit, "bytes"_a, WithoutGil(),
           "Caps `bytes_held`: a call that needs more raises MemoryError.")
      .def("trim", &Workspace::trim, WithoutGil(), "Gives back what is not in use.")
      .def("__repr__", [](const Workspace& self) {
        return nb::str("Workspace(bytes_held={}, bytes_in_use={})")
            .format(self.bytes_held(), self.bytes_in_use());
      });

  const auto address = [](const HeldStream& self) {
    return reinterpret_cast<std::uintptr_t>(self.stream.native_handle());
  };
  nb::class_<HeldStream>(module, "Stream",
                         "A queue of work on one device. On the CPU, work is done at once.")
      .def("__init__", make_stream, "device"_a, "native"_a = nb::none(),
           "A new stream, or one that adopts `native`: a PyTorch or CuPy stream, an object with\n"
           "`__cuda_stream__`, or a `cudaStream_t` as an integer, which must outlive this object.")
      .def_prop_ro(
          "device", [](const HeldStream& self) { return self.stream.device(); }, "Where it runs.")
      .def_prop_ro("native_handle", address,
                   "The `cudaStream_t` or `cl_command_queue`; 0 on the CPU.")
      .def_prop_ro(
          "workspace", [](const HeldStream& self) { return self.stream.workspace(); },
          "Its memory for scratch and results.")
      .def(
          "synchronize", [](const HeldStream& self) { synchronize(self.stream); },
          "Waits until all work so far has finished.")
      .def(
          "record", [](const HeldStream& self) { return self.stream.record(); },
          "Marks the end of the work so far.")
      .def(
          "wait", [](const HeldStream& self, const Event& event) { self.stream.wait(event); },
          "event"_a, WithoutGil(),
          "Makes later work start after `event`. A GPU's stream does not block the host.")
      .def(
          "acquire",
          [](const HeldStream& self, ArrayLike array) {
            const AnyArray owned = to_array("acquire", array).array();
            without_gil([&] { self.stream.acquire(owned); });
          },
          "array"_a,
          "Orders your own work on this stream with lanefold's uses of an array that it owns.\n"
          "Call it before you touch the array through `address`.")
      .def("__repr__", [address](const HeldStream& self) {
        return nb::str("Stream('{}', {:#x})").format(self.stream.device().name(), address(self));
      });

  module.def(
      "default_stream",
      [](DeviceLike device) {
        return HeldStream{nullptr, default_stream(to_device(device))};
      },
      "device"_a, "The calling thread's stream on `device`, which verbs use when none is named.");
}

void bind_counters(nb::module_& module) {
  nb::class_<Counters>(module, "Counters",
                       "What the library has done in this process. Subtract two for a stretch.")
      .def_prop_ro("passes", &Counters::passes, "Trips through the data.")
      .def_prop_ro("launches", &Counters::launches, "Kernels started; on the CPU, one per pass.")
      .def_prop_ro("compilations", &Counters::compilations, "Kernels not found in a cache.")
      .def_prop_ro("allocations", &Counters::allocations,
                   "Requests for array or scratch memory that reached the system or the driver.")
      .def_prop_ro("waits", &Counters::waits, "Times that the host waited for a device.")
      .def(
          "__sub__", [](const Counters& later, const Counters& earlier) { return later - earlier; },
          nb::is_operator())
      .def("__repr__", [](const Counters& c) {
        return nb::str(
                   "Counters(passes={}, launches={}, compilations={}, allocations={}, waits={})")
            .format(c.passes(), c.launches(), c.compilations(), c.allocations(), c.waits());
      });
  module.def("counters", counters, "The counts so far, over all threads.");
}

}  // namespace

void bind_devices(nb::module_& module) {
  module.def("_add_nvidia_packages",
             [](const nb::bytes& folder) { detail::add_nvidia_packages(folder.c_str()); });
  bind_device(module);
  bind_stream(module);
  bind_counters(module);
}

}  // namespace lanefold::python
