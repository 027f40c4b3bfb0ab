// `Array`, its views, and the functions that make one.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "copies.hpp"
#include "evaluation.hpp"
#include "exchange.hpp"
#include "foreign.hpp"
#include "operators.hpp"
#include "views.hpp"
#include "writes.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

Import numpy_array{"numpy", "array"};
Import scatter{"lanefold._methods", "scatter"};
Import describe_array{"lanefold._numpy", "array_repr"};

PyArray allocate(DeviceLike device, ShapeLike shape, DTypeLike dtype) {
  const Device place = to_device(device);
  const Shape lengths = to_dims(shape);
  const DType type = to_dtype(dtype);
  return PyArray::fresh(without_gil([&] { return AnyArray(place, type, lengths); }));
}

PyArray allocate_pinned(DeviceLike device, ShapeLike shape, DTypeLike dtype) {
  const Device place = to_device(device);
  const Shape lengths = to_dims(shape);
  const DType type = to_dtype(dtype);
  PyArray array{{without_gil([&] { return pinned(place, type, lengths); }), Sources::single()}};
  array.sources->pinned = true;
  return array;
}

PyArray asarray(ArrayLike object, DeviceLike device) {
  PyArray array = to_array("asarray", object);
  if (!array.sources && (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object))) {
    // The copy is read-only, as a write would not reach the list; but here the caller keeps it.
    const AnyArray copy = array.array();
    array.value = AnyArray::borrow(copy.data(), copy.dtype(), copy.shape(), copy.strides(), {},
                                   std::make_shared<AnyArray>(copy));
  }
  if (device.is_none()) return array;
  const Device wanted = to_device(device);
  return wanted == array.value.device() ? array : copy_to_device(wanted, array);
}

Number item(const PyArray& self) {
  Number value;
  evaluate(self.sources, nullptr, Work::finished, [&] { value = self.array().item(); });
  return value;
}

nb::object as_index(const PyArray& self) {
  const DType type = self.value.dtype();
  if (self.value.rank() != 0 || !detail::is_integral(type) || type == DType::bool_) {
    raise(PyExc_TypeError, "only an integer array of rank 0 is an index");
  }
  return from_number(item(self));
}

nb::object as_complex(const PyArray& self) {
  const Number value = item(self);
  return checked(PyComplex_FromDoubles(value.real(), value.imag()));
}

void set_item(const PyArray& self, Anything key, Operand value) {
  if (has_array(key, false)) {
    check_target("an assignment", self);
    scatter(self, nb::handle(key), nb::handle(value));
    return;
  }
  const PyArray target = self.with(AnyArray(indexed(self.value, key)));
  check_target("an assignment", target);
  // `x[key] += y` ends by assigning the view that it has just written to itself.
  if (const auto* given = instance<PyArray>(value)) {
    const AnyArray from = given->array();
    const AnyArray to = target.array();
    if (from.data() == to.data() && from.dtype() == to.dtype() && from.shape() == to.shape() &&
        from.strides() == to.strides() && from.device() == to.device() && to.is_writable())
      return;
  }
  write(assign(target, value));
}

/// As in NumPy, a result may be narrowed to the array's type, but not to another kind of integer.
void check_kind(const std::string& method, DType result, DType target) {
  if ((target == DType::bool_ && result != DType::bool_) ||
      (detail::is_unsigned(target) && detail::is_signed(result))) {
    raise(PyExc_TypeError, method + ": " + std::string(name(result)) + " is not stored as " +
                               std::string(name(target)) + " without a cast");
  }
}

void define_writes(nb::class_<PyArray, PyExpr>& type) {
  type.def("__setitem__", set_item, nb::arg().none(), nb::arg(),
           "Writes to the view that the index gives, as `run(into(...))` does.\n"
           "An index with a mask or with arrays of integers works as in NumPy.");
  for (const auto& [stem, op] : arithmetic_operators) {
    const std::string method = "__i" + std::string(stem) + "__";
    const std::string signature =
        "def " + method + "(self, other: lanefold._types.Operand, /) -> Array";
    const auto update = [method, op = op, plain = "__" + std::string(stem) + "__"](
                            nb::pointer_and_handle<PyArray> self, Operand other) -> nb::object {
      nb::object result = self.h.attr(plain.c_str())(other.object);
      if (result.is(Py_NotImplemented))
        raise(PyExc_TypeError, method + " takes no " + class_name(other));
      check_target(method, *self.p);
      // A power of integers has 64 bits and a sign whatever its base has.
      const DType own = self.p->value.dtype();
      if (op != Op::pow || own == DType::bool_)
        check_kind(method, instance<PyExpr>(result)->value.dtype(), own);
      write(assign(*self.p, result));
      return nb::borrow(self.h);
    };
    type.def(method.c_str(), update, nb::sig(signature.c_str()));
  }
}

void define_exports(nb::class_<PyArray, PyExpr>& type) {
  type.def("item", item, "The only element, as a Python number. On a GPU this waits.")
      .def("__int__", [](const PyArray& self) { return nb::int_(from_number(item(self))); })
      .def("__float__", [](const PyArray& self) { return nb::float_(from_number(item(self))); })
      .def("__complex__", as_complex, nb::sig("def __complex__(self) -> complex"))
      .def("__index__", as_index, nb::sig("def __index__(self) -> int"))
      .def(
          "__array__",
          [](const PyArray& self, Anything dtype, Anything copy) {
            return (*numpy_array)(to_numpy(self), nb::handle(dtype), "copy"_a = nb::handle(copy));
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None)"
                  " -> lanefold._types.NumPyArray"))
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           "A DLPack capsule. On a GPU, `stream` is made to wait for the work on the array.")
      .def(
          "_form",
          [](const PyArray& self) {
            const Shape& shape = self.value.shape();
            std::string form = self.value.device().name() + '\0';
            form += static_cast<char>(self.value.dtype());
            form.append(reinterpret_cast<const char*>(shape.begin()),
                        shape.rank() * sizeof shape[0]);
            return nb::bytes(form.data(), form.size());
          },
          "The device, the element type and the shape, as a key that is quick to make.")
      .def("__dlpack_device__",
           [](const PyArray& self) { return dlpack_device(self.value.device()); })
      .def("__repr__", [](nb::handle_t<PyArray> self) { return nb::str(describe_array(self)); });
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<PyArray, PyExpr> type(module, "Array", nb::type_slots(buffer_slots()),
                                   "Strided memory on one device. Views share it.");
  type.def(
          "__init__",
          [](PyArray* self, DeviceLike device, ShapeLike shape, DTypeLike dtype) {
            new (self) PyArray(allocate(device, shape, dtype));
          },
          "device"_a, "shape"_a, "dtype"_a, "A new row-major array, not initialised.")
      .def_prop_ro(
          "address",
          [](const PyArray& self) { return reinterpret_cast<std::uintptr_t>(self.array().data()); },
          "The address, on its device, of the element at index zero.")
      .def_prop_ro(
          "strides",
          [](const PyArray& self) {
            return from_dims(in_bytes(self.array().strides(), self.value.dtype()));
          },
          "The step along each axis, in bytes.")
      .def_prop_ro(
          "is_writable", [](const PyArray& self) { return self.array().is_writable(); },
          "Whether it can be the target of `into` and `copy`.")
      .def_prop_ro(
          "is_contiguous", [](const PyArray& self) { return self.array().is_contiguous(); },
          "Whether the elements are adjacent, in row-major order.");
  define_views(type);
  define_writes(type);
  define_exports(type);

  module.def("asarray", asarray, "array"_a, nb::kw_only(), "device"_a = nb::none(),
             "A view of an array of NumPy, PyTorch, CuPy, JAX or any library with DLPack.\n"
             "If `device` is given and the array is elsewhere, a copy there.");
  module.def(
      "empty",
      [](ShapeLike shape, DTypeLike dtype, DeviceLike device) {
        return allocate(device, shape, dtype);
      },
      "shape"_a, "dtype"_a = "float64", nb::kw_only(), "device"_a = "cpu",
      "`Array`, with NumPy's order of arguments and its defaults.");
  module.def("pinned", allocate_pinned, "device"_a, "shape"_a, "dtype"_a,
             "A CPU array in page-locked memory, which `device` copies to and from without the\n"
             "host waiting. `numpy.asarray` of it waits for those copies.");
}

}  // namespace lanefold::python
