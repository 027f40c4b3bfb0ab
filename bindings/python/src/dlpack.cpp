// DLPack in both directions, with the capsules of version 1 and those from before it.
#include <nanobind/ndarray.h>

#include <array>

#include "copies.hpp"
#include "evaluation.hpp"
#include "exchange.hpp"
#include "foreign.hpp"

namespace lanefold::python {
namespace {

using Tensor = nb::dlpack::dltensor;

struct Unversioned {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  Tensor tensor;
  void* context = nullptr;
  void (*deleter)(Unversioned*) = nullptr;
};

struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t copied = 2;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  Tensor tensor;
};

enum DeviceType { cpu = 1, cuda = 2, cuda_host = 3, opencl = 4, cuda_managed = 13 };

/// Nothing for the integer pairs, which DLPack lacks.
std::optional<nb::dlpack::dtype> dlpack_type(DType type) {
  using Code = nb::dlpack::dtype_code;
  const auto as = [type](Code code) {
    return nb::dlpack::dtype{static_cast<std::uint8_t>(code),
                             static_cast<std::uint8_t>(8 * itemsize(type)), 1};
  };
  switch (detail::kind(type)) {
    case detail::TypeKind::boolean: return as(Code::Bool);
    case detail::TypeKind::signed_integer: return as(Code::Int);
    case detail::TypeKind::unsigned_integer: return as(Code::UInt);
    case detail::TypeKind::real:
      if (type == DType::float8_e4m3fn) return as(Code::Float8_E4M3FN);
      if (type == DType::float8_e5m2) return as(Code::Float8_E5M2);
      return as(type == DType::bfloat16 ? Code::Bfloat : Code::Float);
    case detail::TypeKind::complex: return as(Code::Complex);
    case detail::TypeKind::integer_pair:
    case detail::TypeKind::internal: break;
  }
  return std::nullopt;
}

DType type_of(const Tensor& tensor) {
  for (const DType type : all_dtypes) {
    if (8 * itemsize(type) == tensor.dtype.bits && dlpack_type(type) == tensor.dtype) return type;
  }
  raise(PyExc_TypeError, "lanefold has no element type with DLPack's code " +
                             std::to_string(tensor.dtype.code) + " and " +
                             std::to_string(tensor.dtype.bits * tensor.dtype.lanes) + " bits");
}

Device device_of(const Tensor& tensor) {
  const auto [type, number] = tensor.device;
  if (type == cpu || type == cuda_host) return {};
  if (type == cuda || type == cuda_managed) return cuda_device(number);
  raise(PyExc_BufferError, "lanefold has no back end for DLPack's device " + std::to_string(type));
}

/// Null for what is not a tensor of PyTorch's.
using Lender = std::shared_ptr<const TensorLoan>;

/// Gives a tensor back to its producer.
template <class Managed>
struct Loan {
  Loan(Managed* taken, Lender of) : managed(taken), tensor(std::move(of)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }

  Managed* managed;
  Lender tensor;  ///< holds the storage
};

template <class Managed>
PyArray consume(nb::handle capsule, Libraries library, bool writable, const Lender& lender) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  if (managed == nullptr || PyCapsule_SetName(capsule.ptr(), Managed::used_name) != 0) {
    throw nb::python_error();
  }
  const Owner loan(new Loan(managed, lender), DeleteWithGil{});
  if constexpr (std::same_as<Managed, Versioned>) {
    if (managed->major != 1) raise(PyExc_BufferError, "the tensor is of a DLPack after version 1");
    // What is written to a copy would be lost.
    writable = writable && (managed->flags & (Versioned::read_only | Versioned::copied)) == 0;
  }

  const Tensor& tensor = managed->tensor;
  const DType type = type_of(tensor);
  const auto dims = [&tensor](const std::int64_t* values) {
    return Dims(std::span(values, static_cast<std::size_t>(tensor.ndim)));
  };
  return borrow_foreign({.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
                         .type = type,
                         .shape = dims(tensor.shape),
                         .strides = tensor.strides
                                        ? std::optional(in_bytes(dims(tensor.strides), type))
                                        : std::nullopt,
                         .device = device_of(tensor),
                         .owner = loan,
                         .writable = writable,
                         .library = library,
                         .tensor = lender});
}

/// Where the consumer of an export works. Neither is set on the CPU, nor if it asks for no order.
struct Consumer {
  std::optional<HeldStream> stream{};  ///< the current stream of a library
  /// Any other stream may be destroyed at any time, and need not be the one that does the work.
  bool has_own_streams = false;
};

/// Orders a GPU array's past before the consumer's stream. If that is the current stream of a
/// library, later evaluations are ordered with the library.
Consumer hand_to_stream(const PyArray& array, std::uintptr_t handle) {
  const Device device = array.value.device();
  const Libraries libraries = handle == per_thread_stream ? 0 : libraries_on(device, handle);
  std::vector<HeldStream> current;
  add_current_streams(libraries, device, current);

  const Stream& ordered = current.empty() ? default_stream(device) : current.front().stream;
  Evaluation(array.sources).use(ordered);
  ordered.acquire(array.array());
  if (current.empty()) {
    Stream(device, reinterpret_cast<void*>(handle)).wait(ordered.record());
    return {.has_own_streams = true};
  }
  array.sources->libraries |= libraries;
  return {current.front()};
}

/// What an exported tensor keeps until its consumer lets go.
template <class Managed>
struct Export {
  Export(PyArray exported, Consumer taker)
      : array(std::move(exported)),
        consumer(std::move(taker)),
        shape(array.value.shape()),
        strides(array.array().strides()) {
    if (!consumer.has_own_streams) return;
    ++array.sources->unordered_exports;
    array.sources->unordered_work = true;
  }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;

  /// The consumer's kernels may still be running, and the memory must not be recycled under them.
  ~Export() {
    try {
      if (consumer.stream) consumer.stream->stream.acquire(array.array());
      if (!consumer.has_own_streams) return;
      ++array.sources->unordered_returns;
      hold_for_device(array.array(), array.sources);
    } catch (const std::exception&) {
      // A device that has failed runs no more work, and its next call reports the failure.
    }
  }

  PyArray array;
  Consumer consumer;
  Shape shape;
  Strides strides;
  Managed managed;
};

template <class Managed>
nb::object offer(const PyArray& held, const Consumer& consumer, bool copied) {
  const AnyArray array = held.array();
  auto owned = std::make_unique<Export<Managed>>(held, consumer);
  Managed& managed = owned->managed;
  const auto [device_type, device_number] = dlpack_device(array.device());
  managed.tensor.data = array.size() == 0 ? nullptr : array.data();
  managed.tensor.device = {device_type, device_number};
  managed.tensor.ndim = array.rank();
  managed.tensor.dtype = dlpack_type(array.dtype()).value();
  managed.tensor.shape = &owned->shape[0];
  managed.tensor.strides = &owned->strides[0];
  managed.deleter = [](Managed* self) {
    DeleteWithGil{}(static_cast<Export<Managed>*>(self->context));
  };
  if constexpr (std::same_as<Managed, Versioned>) {
    managed.flags =
        (array.is_writable() ? 0 : Versioned::read_only) | (copied ? Versioned::copied : 0);
  }
  nb::object capsule = checked(PyCapsule_New(&managed, Managed::name, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Managed::name) == 0) return;  // a consumer has taken it over
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::name));
    unused->deleter(unused);
  }));
  managed.context = owned.release();
  return capsule;
}

Import request_capsule{"lanefold._dlpack", "request_capsule"};

}  // namespace

PyArray import_dlpack(nb::handle object) {
  release_finished();
  const nb::object answer = request_capsule(object);
  const nb::object capsule = answer[0];
  const auto library = nb::cast<Libraries>(answer[1]);
  const bool writable = nb::cast<bool>(answer[2]);
  const Lender lender = nb::cast<bool>(answer[3]) ? std::make_shared<TensorLoan>(object) : nullptr;
  return PyCapsule_IsValid(capsule.ptr(), Versioned::name) != 0
             ? consume<Versioned>(capsule, library, writable, lender)
             : consume<Unversioned>(capsule, library, writable, lender);
}

DlpackDevice dlpack_device(const Device& device) {
  return {device == Device() ? cpu : device.kind() == "cuda" ? cuda : opencl, device.index()};
}

nb::object export_dlpack(const PyArray& array, std::optional<std::intptr_t> stream,
                         std::optional<std::pair<int, int>> max_version,
                         std::optional<DlpackDevice> dl_device, std::optional<bool> copy) {
  constexpr std::intptr_t unordered = -1;
  const bool versioned = max_version && max_version->first >= 1;
  const bool moves = dl_device && *dl_device != dlpack_device(array.value.device());
  const bool copies = moves || copy == true;
  const Device device = moves ? Device() : array.value.device();
  if (!dlpack_type(array.value.dtype())) {
    raise(PyExc_BufferError, "DLPack has no type like " + std::string(name(array.value.dtype())));
  }
  // DLPack has no way to name an OpenCL context or queue.
  if (device.kind() == "opencl" ||
      (moves && (*dl_device != dlpack_device(Device()) || copy == false))) {
    raise(PyExc_BufferError, "the array is on " + array.value.device().name() +
                                 ", and can be exported elsewhere only as a copy on the CPU");
  }
  if (!versioned && !copies && !array.array().is_writable()) {
    raise(PyExc_BufferError, "the array is read-only, which DLPack before version 1 cannot say");
  }
  if (stream && *stream != unordered && (*stream < 0 || device == Device())) {
    raise(PyExc_ValueError, std::to_string(*stream) + " is not a stream on " + device.name());
  }

  release_finished();
  if (array.sources && array.sources->tensor) array.sources->tensor->check();
  const PyArray exported = copies ? copy_to_device(device, array) : array;
  Consumer consumer;
  if (device == Device()) {
    hand_to_host(exported);
  } else if (stream != unordered) {
    const auto handle = static_cast<std::uintptr_t>(stream.value_or(0));
    consumer = hand_to_stream(exported, std::max(handle, legacy_stream));
  }
  return versioned ? offer<Versioned>(exported, consumer, copies)
                   : offer<Unversioned>(exported, consumer, copies);
}

}  // namespace lanefold::python
