// Sharing memory with other libraries: host.cpp for NumPy and buffers, dlpack.cpp for the rest.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "values.hpp"

namespace lanefold::python {

/// Whether it is a NumPy array or scalar.
bool is_numpy(nb::handle object);
bool is_numpy_scalar(nb::handle object);
/// Whether its class derives from NumPy's array, as that of a masked array does.
bool is_numpy_subclass(nb::handle object);

/// A NumPy array or scalar, a buffer, a list, a tuple or what has `__array__`; nothing for any
/// other object.
std::optional<PyArray> import_host(nb::handle object);

/// A NumPy view of a CPU array.
nb::object to_numpy(const PyArray& array);

/// The type slots through which `Array` offers the buffer protocol.
const PyType_Slot* buffer_slots();

/// Makes a CPU array fit for the host to read: a copy is refreshed, and transfers are awaited.
void hand_to_host(const PyArray& array);

PyArray import_dlpack(nb::handle object);

/// DLPack's device type and number.
using DlpackDevice = std::pair<int, int>;
DlpackDevice dlpack_device(const Device& device);

/// `Array.__dlpack__`, as the array API standard specifies it.
nb::object export_dlpack(const PyArray& array, std::optional<std::intptr_t> stream,
                         std::optional<std::pair<int, int>> max_version,
                         std::optional<DlpackDevice> dl_device, std::optional<bool> copy);

}  // namespace lanefold::python
