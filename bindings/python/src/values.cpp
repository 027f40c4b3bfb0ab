#include "values.hpp"

#include <nanobind/stl/string.h>

#include "exchange.hpp"
#include "foreign.hpp"
#include "selections.hpp"
#include "tensors.hpp"

namespace lanefold::python {
namespace {

Import dtype_name{"lanefold._numpy", "dtype_name"};
Import integer_pair{"lanefold._types", "IntegerPair"};

Number integer_from(nb::handle object) {
  int overflow = 0;
  const long long small = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return small;
  const nb::object upper = object >> nb::int_(64);
  const long long high = PyLong_AsLongLongAndOverflow(upper.ptr(), &overflow);
  if (overflow != 0) raise(PyExc_OverflowError, "an integer has more than 128 bits; use a float");
  return Number::from_limbs(high, PyLong_AsUnsignedLongLongMask(object.ptr()));
}

/// One of Python's own numbers. NumPy's float64 and complex128 derive from those, but are not weak.
std::optional<Number> find_plain_number(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyBool_Check(raw)) return Number(raw == Py_True);
  if (PyLong_Check(raw)) return integer_from(object);
  if (PyFloat_CheckExact(raw)) return Number(PyFloat_AS_DOUBLE(raw));
  if (is_numpy(object)) return std::nullopt;
  if (PyFloat_Check(raw)) return Number(PyFloat_AS_DOUBLE(raw));
  if (!PyComplex_Check(raw)) return std::nullopt;
  if (object.type().is(*integer_pair)) {
    return Number::from_parts(integer_from(nb::object(object.attr("real"))),
                              integer_from(nb::object(object.attr("imag"))));
  }
  return Number(std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw)));
}

std::optional<PyArray> find_foreign_array(nb::handle object) {
  static PyObject* const dlpack = PyUnicode_InternFromString("__dlpack__");
  static PyObject* const cuda_array = PyUnicode_InternFromString("__cuda_array_interface__");
  if (is_numpy(object)) return import_host(object);
  if (instance<PySelection>(object) != nullptr) return std::nullopt;  // its `__array__` only raises
  if (auto tensor = import_plain_tensor(object)) return tensor;
  if (nb::hasattr(object, dlpack)) return import_dlpack(object);
  if (nb::hasattr(object, cuda_array)) return import_cuda_array(object);
  return import_host(object);
}

Number only_element(const PyArray& host) {
  if (host.sources) call_python(host.sources->refresh);
  return host.array().item();
}

[[noreturn]] void refuse(std::string_view caller, std::string_view wanted, nb::handle object) {
  raise(PyExc_TypeError,
        std::string(caller) + " takes " + std::string(wanted) + ", not " + class_name(object));
}

}  // namespace

PyArray PyArray::fresh(const AnyArray& array) {
  PyArray made{{array}};
  if (array.device() != Device()) {
    made.sources = Sources::single();
    made.sources->device = array.device();
  }
  return made;
}

std::optional<PyExpr> find_operand(nb::handle object) {
  if (const auto* expr = instance<PyExpr>(object)) return *expr;
  if (const auto number = find_plain_number(object)) return PyExpr{AnyExpr(*number)};
  const std::optional<PyArray> array = find_foreign_array(object);
  if (!array) return std::nullopt;
  if (is_numpy_scalar(object)) return PyExpr{AnyExpr(only_element(*array), array->value.dtype())};
  return *array;
}

PyExpr to_operand(std::string_view caller, nb::handle object) {
  if (const auto* expr = instance<PyExpr>(object)) return *expr;  // saves a copy
  std::optional<PyExpr> operand = find_operand(object);
  if (!operand) refuse_operand(caller, object);
  return std::move(*operand);
}

void refuse_operand(std::string_view caller, nb::handle object) {
  if (instance<PySelection>(object) != nullptr) {
    raise(PyExc_TypeError, std::string(caller) +
                               " takes no Selection, whose length is not known yet; lanefold.eval "
                               "makes an array of it");
  }
  refuse(caller, "expressions, arrays and numbers", object);
}

PyArray to_array(std::string_view caller, nb::handle object) {
  if (const auto* array = instance<PyArray>(object)) return *array;
  if (instance<PyExpr>(object) != nullptr) refuse(caller, "an array, such as eval gives", object);
  std::optional<PyArray> array = find_foreign_array(object);
  if (!array) refuse(caller, "an array", object);
  return std::move(*array);
}

PyArray to_target(std::string_view caller, nb::handle object) {
  PyArray target = to_array(caller, object);
  check_target(caller, target);
  return target;
}

void check_target(std::string_view caller, const PyArray& target) {
  if (target.sources && target.sources->refresh.is_valid()) {
    raise(PyExc_ValueError, std::string(caller) +
                                ": the target is byte-swapped, is unaligned or has strides that "
                                "are not whole elements, so it can only be read");
  }
}

Number to_number(std::string_view caller, nb::handle object) {
  if (const auto number = find_plain_number(object)) return *number;
  if (!is_numpy_scalar(object)) refuse(caller, "a number", object);
  return only_element(to_array(caller, object));
}

DType to_dtype(nb::handle object) {
  if (const auto* given = instance<PyDType>(object)) return given->type;
  if (nb::isinstance<nb::str>(object)) {
    if (const auto type = find_dtype(nb::cast<std::string>(object))) return *type;
  }
  const auto spelling = nb::cast<std::string>(dtype_name(object));
  if (const auto type = find_dtype(spelling)) return *type;
  raise(PyExc_TypeError, "lanefold has no element type " + spelling);
}

Device to_device(nb::handle object) {
  if (object.is_none()) return {};
  if (const auto* device = instance<Device>(object)) return *device;
  if (!nb::isinstance<nb::str>(object)) refuse("device", "a Device or its name", object);
  const auto name = nb::cast<std::string>(object);
  return without_gil([&name] { return Device(name); });
}

Dims to_dims(nb::handle object, std::string_view name) {
  const auto one = [name](nb::handle item) {
    if (PyIndex_Check(item.ptr()) == 0) {
      raise(PyExc_TypeError,
            std::string(name) + " takes an integer or several, not " + class_name(item));
    }
    const nb::object whole = checked(PyNumber_Index(item.ptr()));
    if (std::int64_t value = 0; nb::try_cast(whole, value)) return value;
    raise(PyExc_OverflowError,
          std::string(name) + ": " + nb::str(whole).c_str() + " does not fit int64");
  };
  const auto* expr = instance<PyExpr>(object);
  const bool is_scalar = expr != nullptr && expr->value.rank() == 0;
  if (is_scalar || PySequence_Check(object.ptr()) == 0) return {one(object)};
  Dims dims;
  for (const nb::handle length : object) dims.push_back(one(length));
  return dims;
}

nb::object from_number(const Number& number) {
  if (number.is_complex()) {
    if (number.is_integer()) {
      return integer_pair(from_number(number.real()), from_number(number.imag()));
    }
    return checked(PyComplex_FromDoubles(number.real(), number.imag()));
  }
  if (number.is_bool()) return nb::bool_(number.as<bool>());
  if (!number.is_integer()) return nb::float_(number.as<double>());
  const detail::Int128 value = detail::exact_value(number);
  if (const auto small = static_cast<std::int64_t>(value); small == value) return nb::int_(small);
  return checked(PyLong_FromString(to_string(number).c_str(), nullptr, 10));
}

nb::typed<nb::tuple, int, nb::ellipsis> from_dims(const Dims& dims) {
  nb::list lengths;
  for (const std::int64_t length : dims) lengths.append(length);
  return nb::steal<nb::typed<nb::tuple, int, nb::ellipsis>>(nb::tuple(lengths).release());
}

}  // namespace lanefold::python
