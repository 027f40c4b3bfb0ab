// NumPy arrays and other buffers, in both directions.
#include <algorithm>
#include <array>
#include <string_view>

#include "exchange.hpp"

namespace lanefold::python {
namespace {

Import numpy_array{"numpy", "ndarray"};
Import numpy_scalar{"numpy", "generic"};
Import numpy_asarray{"numpy", "asarray"};
Import adapt{"lanefold._numpy", "adapt"};
Import is_tensor{"lanefold._torch", "is_tensor"};
Import as_extension_type{"lanefold._numpy", "as_extension_type"};

struct Format {
  std::string_view code;
  DType type;
};

/// The native formats of PEP 3118. An export takes the first that fits, which is NumPy's choice.
constexpr std::array formats{
    Format{"f", DType::float32},
    Format{"d", DType::float64},
    Format{"?", DType::bool_},
    Format{"b", DType::int8},
    Format{"h", DType::int16},
    Format{"i", DType::int32},
    Format{"l", dtype_of<long>},
    Format{"q", DType::int64},
    Format{"B", DType::uint8},
    Format{"H", DType::uint16},
    Format{"I", DType::uint32},
    Format{"L", dtype_of<unsigned long>},
    Format{"Q", DType::uint64},
    Format{"e", DType::float16},
    Format{"Zf", DType::complex64},
    Format{"Zd", DType::complex128},
    Format{"T{h:re:h:im:}", DType::cint16},
    Format{"T{i:re:i:im:}", DType::cint32},
    Format{"T{q:re:q:im:}", DType::cint64},
};

bool is_a(nb::handle object, Import& type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>((*type).ptr())) != 0;
}

struct BorrowedBuffer {
  BorrowedBuffer() = default;
  BorrowedBuffer(const BorrowedBuffer&) = delete;
  BorrowedBuffer& operator=(const BorrowedBuffer&) = delete;
  ~BorrowedBuffer() { PyBuffer_Release(&view); }

  Py_buffer view{};
  nb::object resize_guard;
};

/// The last of the object's bases: a NumPy array that owns its memory, or some other object.
nb::object owner_of(nb::handle object) {
  static PyObject* const base = PyUnicode_InternFromString("base");
  for (nb::object at = nb::borrow(object);;) {
    const bool is_view = PyMemoryView_Check(at.ptr());
    nb::object below = is_view ? nb::getattr(at, "obj") : nb::getattr(at, base, nb::none());
    // What `as_strided` puts in between two arrays has a base too.
    if (below.is_none() || !(is_view || is_a(at, numpy_array) || is_a(below, numpy_array)))
      return at;
    at = std::move(below);
  }
}

/// A weak reference to the NumPy array that owns the memory, if one does. While there is one, NumPy
/// refuses to `resize` that array even with `refcheck=False`, which ignores exported buffers.
nb::object guard_against_resize(nb::handle object) {
  const nb::object owner = owner_of(object);
  return is_a(owner, numpy_array) ? checked(PyWeakref_NewRef(owner.ptr(), nullptr)) : nb::object();
}

/// If `object` views a tensor, makes each use of `array` check that the tensor has not moved.
PyArray watching_tensor(PyArray array, nb::handle object) {
  if (array.value.size() == 0) return array;
  const nb::object owner = owner_of(object);
  std::shared_ptr<const TensorLoan> loan;
  if (const auto* ours = instance<PyArray>(owner)) {
    if (ours->sources) loan = ours->sources->tensor;
  } else if (!is_numpy(owner) && !owner.is(object) && nb::cast<bool>(is_tensor(owner))) {
    const nb::object address = numpy_asarray(object).attr("ctypes").attr("data");
    loan = std::make_shared<TensorLoan>(owner);
    loan->check_holds(nb::cast<std::uintptr_t>(address));
  }
  if (!loan) return array;
  if (!array.sources) array.sources = Sources::single();
  array.sources->tensor = loan;
  return array;
}

/// The object's memory as it lies, with elements of `type` or else of the type that it declares.
/// Nothing if the engine cannot read it so.
std::optional<AnyArray> borrow_buffer(nb::handle object, std::optional<DType> type) {
  const std::shared_ptr<BorrowedBuffer> buffer(new BorrowedBuffer, DeleteWithGil{});
  Py_buffer& view = buffer->view;
  if (PyObject_GetBuffer(object.ptr(), &view, type ? PyBUF_STRIDES : PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (!type) {
    const auto* format = std::find_if(formats.begin(), formats.end(),
                                      [&view](const Format& f) { return f.code == view.format; });
    if (format == formats.end()) return std::nullopt;
    type = format->type;
  }
  const auto item = static_cast<Py_ssize_t>(itemsize(*type));
  const std::size_t alignment = itemsize(detail::part_of(*type));
  if (view.itemsize != item || reinterpret_cast<std::uintptr_t>(view.buf) % alignment != 0) {
    if (view.len > 0) return std::nullopt;
  }
  buffer->resize_guard = guard_against_resize(object);
  Shape shape;
  Strides strides;
  for (int axis = 0; axis < view.ndim; ++axis) {
    if (view.strides[axis] % item != 0 && view.shape[axis] > 1 && view.len > 0) return std::nullopt;
    shape.push_back(view.shape[axis]);
    strides.push_back(view.strides[axis] / item);
  }
  if (view.readonly == 0) return AnyArray::borrow(view.buf, *type, shape, strides, {}, buffer);
  return AnyArray::borrow(static_cast<const void*>(view.buf), *type, shape, strides, {}, buffer);
}

/// Whether a buffer meets what a consumer's flags ask of its layout.
bool meets(const Py_buffer& view, int flags) {
  const auto asks = [flags](int request) { return (flags & request) == request; };
  if (asks(PyBUF_F_CONTIGUOUS)) return PyBuffer_IsContiguous(&view, 'F') != 0;
  if (asks(PyBUF_ANY_CONTIGUOUS)) return PyBuffer_IsContiguous(&view, 'A') != 0;
  return (asks(PyBUF_STRIDES) && !asks(PyBUF_C_CONTIGUOUS)) || PyBuffer_IsContiguous(&view, 'C');
}

struct BufferLayout {
  std::array<Py_ssize_t, max_rank> shape;
  std::array<Py_ssize_t, max_rank> strides;
};

void fill_buffer(nb::handle self, Py_buffer& view, int flags) {
  const auto& held = nb::cast<const PyArray&>(self);
  const AnyArray array = held.array();
  const auto* format = std::find_if(formats.begin(), formats.end(),
                                    [&array](const Format& f) { return f.type == array.dtype(); });
  if (array.device() != Device()) raise(PyExc_BufferError, "the array is not on the CPU");
  if (format == formats.end()) raise(PyExc_BufferError, "a buffer has no such element type");
  if ((flags & PyBUF_WRITABLE) != 0 && !array.is_writable()) {
    raise(PyExc_BufferError, "the array is read-only");
  }
  hand_to_host(held);

  auto layout = std::make_unique<BufferLayout>();
  view = {};
  view.buf = array.data();
  view.itemsize = static_cast<Py_ssize_t>(itemsize(array.dtype()));
  view.len = array.size() * view.itemsize;
  view.readonly = array.is_writable() ? 0 : 1;
  view.ndim = array.rank();
  view.shape = layout->shape.data();
  view.strides = layout->strides.data();
  for (int axis = 0; axis < view.ndim; ++axis) {
    view.shape[axis] = array.shape()[axis];
    view.strides[axis] = array.strides()[axis] * view.itemsize;
  }
  if (!meets(view, flags)) raise(PyExc_BufferError, "the array is not contiguous");
  if ((flags & PyBUF_FORMAT) != 0) view.format = const_cast<char*>(format->code.data());
  if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES) view.strides = nullptr;
  if ((flags & PyBUF_ND) == 0) {
    view.ndim = 1;
    view.shape = nullptr;
  }
  view.internal = layout.release();
  view.obj = self.inc_ref().ptr();
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  try {
    fill_buffer(self, *view, flags);
    return 0;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_BufferError, error.what());
  }
  view->obj = nullptr;
  return -1;
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) {
  delete static_cast<BufferLayout*>(view->internal);
}

}  // namespace

bool is_numpy(nb::handle object) { return is_a(object, numpy_array) || is_numpy_scalar(object); }
bool is_numpy_scalar(nb::handle object) { return is_a(object, numpy_scalar); }
bool is_numpy_subclass(nb::handle object) {
  return is_a(object, numpy_array) && !object.type().is(*numpy_array);
}

std::optional<PyArray> import_host(nb::handle object) {
  if (object.type().is(*numpy_array)) {
    if (const auto array = borrow_buffer(object, {})) return watching_tensor({{*array}}, object);
  }
  const nb::object adapted = adapt(object);
  if (adapted.is_none()) return std::nullopt;
  const nb::object memory = adapted[0];
  const nb::object refresh = adapted[2];
  PyArray array{{borrow_buffer(memory, to_dtype(nb::object(adapted[1]))).value()}};
  if (!refresh.is_none()) {
    array.sources = Sources::single();
    array.sources->refresh = refresh;
    array.sources->resize_guard = guard_against_resize(object);
  }
  return watching_tensor(std::move(array), object);
}

void hand_to_host(const PyArray& array) {
  if (array.sources && array.sources->tensor) array.sources->tensor->pin();
  if (array.sources && array.sources->refresh.is_valid()) call_python(array.sources->refresh);
  without_gil([host = array.array()] { default_stream(Device()).acquire(host); });
}

nb::object to_numpy(const PyArray& array) {
  const AnyArray host = array.array();
  if (host.device() != Device()) {
    raise(PyExc_TypeError, "the array is on " + host.device().name() + "; lanefold.read copies it");
  }
  if (host.dtype() != DType::bfloat16 && !detail::is_float8(host.dtype())) {
    return numpy_asarray(checked(PyMemoryView_FromObject(nb::cast(PyArray(array)).ptr())));
  }
  hand_to_host(array);
  const auto bits = [&host](auto* data) {
    return AnyArray::borrow(data, detail::integer_of(false, itemsize(host.dtype())), host.shape(),
                            host.strides(), {}, std::make_shared<AnyArray>(host));
  };
  const void* read_only = host.data();
  const std::string_view type_name = name(host.dtype());
  return as_extension_type(to_numpy({{host.is_writable() ? bits(host.data()) : bits(read_only)}}),
                           nb::str(type_name.data(), type_name.size()));
}

const PyType_Slot* buffer_slots() {
  static const std::array<PyType_Slot, 3> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
       {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
       {0, nullptr}}};
  return slots.data();
}

}  // namespace lanefold::python
