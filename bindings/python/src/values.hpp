// The values that Python holds, and conversions from what it passes.
#pragma once

#include <optional>

#include "lanefold/array.hpp"
#include "sources.hpp"

namespace lanefold::python {

struct PyExpr {
  AnyExpr value;
  Sources sources{};
};

struct PyParam : PyExpr {};

struct PyArray : PyExpr {
  /// An array that is no view of a known one. On a GPU it gets a source of its own.
  static PyArray fresh(const AnyArray& array);

  [[nodiscard]] AnyArray array() const { return AnyArray(value); }
  /// A view of the same memory.
  [[nodiscard]] PyArray with(const AnyArray& view) const { return {{view, sources}}; }
};

/// A class, where the enumeration would not do: NumPy takes it as one of its own types.
struct PyDType {
  DType type;
};

/// The object, if it is a `T`.
template <class T>
const T* instance(nb::handle object) {
  static auto* const type = reinterpret_cast<PyTypeObject*>(nb::type<T>().ptr());
  const bool is_one = PyObject_TypeCheck(object.ptr(), type) && nb::inst_ready(object);
  return is_one ? nb::inst_ptr<T>(object) : nullptr;
}

/// An expression, an array of any library, or a number; nothing for any other object.
std::optional<PyExpr> find_operand(nb::handle object);
/// These throw `TypeError`, naming `caller` where they take one.
PyExpr to_operand(std::string_view caller, nb::handle object);
[[noreturn]] void refuse_operand(std::string_view caller, nb::handle object);
PyArray to_array(std::string_view caller, nb::handle object);
/// An array that the caller will write to.
PyArray to_target(std::string_view caller, nb::handle object);
void check_target(std::string_view caller, const PyArray& target);
/// A Python or NumPy number.
Number to_number(std::string_view caller, nb::handle object);
DType to_dtype(nb::handle object);
/// A device or its name; None is the CPU.
Device to_device(nb::handle object);
/// An integer or a sequence of them. `name` is the argument's, for errors.
Dims to_dims(nb::handle object, std::string_view name = "shape");

nb::object from_number(const Number& number);
nb::typed<nb::tuple, int, nb::ellipsis> from_dims(const Dims& dims);

/// Any object as an argument, which the stubs show as the type `Name::text`.
template <class Name>
struct Given {
  operator nb::handle() const { return object; }
  [[nodiscard]] bool is_none() const { return object.is_none(); }

  nb::handle object;
};

#define LANEFOLD_GIVEN(alias, annotation)                            \
  struct alias##Name {                                               \
    static constexpr auto text = nb::detail::const_name(annotation); \
  };                                                                 \
  using alias = Given<alias##Name>;
LANEFOLD_GIVEN(Operand, "lanefold._types.Operand")
LANEFOLD_GIVEN(ArrayLike, "lanefold._types.ArrayLike")
LANEFOLD_GIVEN(DTypeLike, "lanefold._types.DTypeLike")
LANEFOLD_GIVEN(ShapeLike, "lanefold._types.ShapeLike")
LANEFOLD_GIVEN(DeviceLike, "Device | str")
LANEFOLD_GIVEN(Anything, "object")
#undef LANEFOLD_GIVEN

}  // namespace lanefold::python

template <class Annotation>
struct nanobind::detail::type_caster<lanefold::python::Given<Annotation>> {
  NB_TYPE_CASTER(lanefold::python::Given<Annotation>, Annotation::text)

  bool from_python(handle object, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = {object};
    return true;
  }
};

/// A `Number` goes to Python as a bool, an int, a float or a complex.
template <>
struct nanobind::detail::type_caster<lanefold::Number> {
  NB_TYPE_CASTER(lanefold::Number, const_name("typing.Any"))

  static handle from_cpp(const Value& number, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return lanefold::python::from_number(number).release();
  }
};
