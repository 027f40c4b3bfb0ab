#include "views.hpp"

#include <algorithm>
#include <string>

#include "interpreter.hpp"
#include "lanefold/indexing.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

Import picked{"lanefold._methods", "picked"};

AnyExpr sliced(const AnyExpr& array, int axis, nb::handle slice) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice.ptr(), &start, &stop, &step) != 0) throw nb::python_error();
  return array.slice(axis, start, stop, step);
}

AnyExpr selected(const AnyExpr& array, int axis, nb::handle item) {
  if (PyBool_Check(item.ptr()) || PyIndex_Check(item.ptr()) == 0) {
    raise(PyExc_TypeError,
          "an index is an integer, a slice, ..., None or an array of integers or booleans, not " +
              class_name(item));
  }
  const Py_ssize_t index = PyNumber_AsSsize_t(item.ptr(), PyExc_IndexError);
  if (index == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  const std::int64_t length = array.shape()[axis];
  if (index < -length || index >= length) {
    raise(PyExc_IndexError, "index " + std::to_string(index) + " is outside an axis of length " +
                                std::to_string(length));
  }
  return array.select(axis, index < 0 ? index + length : index);
}

AnyExpr with_new_axis(const AnyExpr& array, int position) {
  Shape shape;
  for (int axis = 0; axis <= array.rank(); ++axis) {
    if (axis == position) shape.push_back(1);
    if (axis < array.rank()) shape.push_back(array.shape()[axis]);
  }
  return array.reshape(shape);
}

/// The items of a key, and how many axes its ellipsis stands for.
struct Key {
  Key(const AnyExpr& x, nb::handle key)
      : items(nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key)),
        spare_axes(x.rank()) {
    int ellipses = 0;
    for (const nb::handle item : items) {
      if (item.is(Py_Ellipsis)) {
        ++ellipses;
      } else if (!item.is_none()) {
        --spare_axes;
      }
    }
    if (ellipses > 1) raise(PyExc_IndexError, "an index has at most one ellipsis");
    if (spare_axes < 0)
      raise(PyExc_IndexError, "too many indices for shape " + to_string(x.shape()));
  }

  nb::tuple items;
  int spare_axes;
};

bool is_basic(nb::handle item) {
  return item.is(Py_Ellipsis) || item.is_none() || PySlice_Check(item.ptr());
}

/// The item as an array of indices; nothing if it is of another kind. A host's scalar is an
/// integer.
std::optional<PyExpr> index_array(nb::handle item) {
  if (is_basic(item) || PyLong_Check(item.ptr())) return std::nullopt;
  std::optional<PyExpr> found = find_operand(item);
  if (!found || found->value.dtype() == DType::bool_) return std::nullopt;
  const bool is_lazy = instance<PyExpr>(item) != nullptr && instance<PyArray>(item) == nullptr;
  if (found->value.rank() == 0 && !is_lazy) return std::nullopt;
  return found;
}

bool has_several_arrays(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) return false;
  const auto items = nb::borrow<nb::tuple>(key);
  const auto is_array = [](nb::handle item) { return index_array(item).has_value(); };
  return std::count_if(items.begin(), items.end(), is_array) > 1;
}

/// `x[key]`, if one item of the key is an array of indices.
std::optional<PyExpr> gathered(const PyExpr& x, nb::handle given) {
  if (is_basic(given) || PyLong_Check(given.ptr())) return std::nullopt;
  const Key key(x.value, given);
  std::optional<PyExpr> indices;
  nb::list basic;
  int axis = 0;
  int position = 0;
  // NumPy counts integers as arrays. If those are not all adjacent, their axes come first.
  int runs = 0;
  bool in_run = false;
  for (const nb::handle item : key.items) {
    runs += !is_basic(item) && !in_run ? 1 : 0;
    in_run = !is_basic(item);
    std::optional<PyExpr> found = index_array(item);
    basic.append(found ? checked(PySlice_New(nullptr, nullptr, nullptr)) : nb::borrow(item));
    if (found) {
      indices = std::move(found);
      axis = position;
    }
    position += item.is(Py_Ellipsis) ? key.spare_axes : is_basic(item) ? 1 : 0;
  }
  if (!indices) return std::nullopt;
  AnyExpr view = indexed(x.value, nb::tuple(basic));
  if (runs > 1) {
    Dims order{axis};
    for (int other = 0; other < view.rank(); ++other) {
      if (other != axis) order.push_back(other);
    }
    view = view.transpose(order);
    axis = 0;
  }
  PyExpr result{take(view, indices->value, lanefold::axis(axis)), x.sources};
  result.sources += indices->sources;
  return result;
}

/// Integers given one by one, or as one sequence.
Dims dims_from(const nb::args& given, std::string_view name) {
  return given.size() == 1 ? to_dims(nb::object(given[0]), name) : to_dims(given, name);
}

/// What has the views of `self`, with C++'s rules for its class.
const AnyExpr& viewed(const PyExpr& self) { return self.value; }
AnyArray viewed(const PyArray& self) { return self.array(); }

template <class Self>
Self with(const Self& self, const AnyExpr& view) {
  return Self{PyExpr{view, self.sources}};
}

template <class Self, class Class>
void define(Class& type, const std::string& name, const char* reshape_help) {
  const std::string reshape = "def reshape(self, *shape: lanefold._types.ShapeLike) -> " + name;
  const std::string transpose =
      "def transpose(self, *axes: lanefold._types.ShapeLike | None) -> " + name;
  const auto get_item = [](const Self& self, Anything key) {
    if (has_array(key, true) || has_several_arrays(key)) return picked(self, nb::handle(key));
    if (const auto taken = gathered(self, key)) return nb::cast(*taken);
    return nb::cast(with(self, indexed(self.value, key)));
  };
  // The same function twice, so that type checkers know which keys give an array.
  if constexpr (std::is_same_v<Self, PyArray>) {
    type.def("__getitem__", get_item, nb::arg().none(),
             nb::sig("def __getitem__(self, key: lanefold._types.BasicIndex, /) -> Array"));
  }
  type.def("__getitem__", get_item, nb::arg().none(),
           nb::sig("def __getitem__(self, key: object, /) -> Expr"),
           "A view, by NumPy's basic indexing: integers, slices, ... and None.\n"
           "If one index is an array of integers, it gives an expression, as `take` does.\n"
           "A mask, or several arrays, are evaluated at once and give a new array.")
      .def("__len__",
           [](const Self& self) {
             if (self.value.rank() == 0) raise(PyExc_TypeError, "an array of rank 0 has no length");
             return self.value.shape()[0];
           })
      .def(
          "reshape",
          [](const Self& self, const nb::args& shape) {
            return with(self, viewed(self).reshape(dims_from(shape, "shape")));
          },
          nb::sig(reshape.c_str()), reshape_help)
      .def(
          "transpose",
          [](const Self& self, const nb::args& axes) {
            const bool reverses = axes.size() == 1 ? axes[0].is_none() : axes.begin() == axes.end();
            const auto order = reverses ? std::nullopt : std::optional(dims_from(axes, "axes"));
            return with(self, self.value.transpose(order));
          },
          nb::sig(transpose.c_str()), "A view with the axes in the given order, or reversed.")
      .def_prop_ro(
          "T", [](const Self& self) { return with(self, self.value.transpose()); },
          "A view with the axes reversed.")
      .def(
          "broadcast_to",
          [](const Self& self, ShapeLike shape) {
            return with(self, self.value.broadcast_to(to_dims(shape)));
          },
          "shape"_a, "A read-only view that repeats the elements, by NumPy's broadcasting.");
}

}  // namespace

AnyExpr indexed(const AnyExpr& x, nb::handle key) {
  const auto [items, spare_axes] = Key(x, key);
  AnyExpr view = x;
  int axis = 0;
  for (const nb::handle item : items) {
    if (item.is(Py_Ellipsis)) {
      axis += spare_axes;
    } else if (item.is_none()) {
      view = with_new_axis(view, axis++);
    } else if (PySlice_Check(item.ptr())) {
      view = sliced(view, axis++, item);
    } else {
      view = selected(view, axis, item);
    }
  }
  return view;
}

bool has_array(nb::handle key, bool of_booleans) {
  const auto is_one = [of_booleans](nb::handle item) {
    if (is_basic(item) || PyLong_Check(item.ptr())) return false;
    const std::optional<PyExpr> found = find_operand(item);
    return found && found->value.rank() > 0 &&
           (!of_booleans || found->value.dtype() == DType::bool_);
  };
  if (!nb::isinstance<nb::tuple>(key)) return is_one(key);
  const auto items = nb::borrow<nb::tuple>(key);
  return std::any_of(items.begin(), items.end(), is_one);
}

void define_views(nb::class_<PyExpr>& type) {
  define<PyExpr>(type, "Expr", "A view in row-major order; one length may be -1.");
}

void define_views(nb::class_<PyArray, PyExpr>& type) {
  define<PyArray>(
      type, "Array",
      "A view in row-major order; one length may be -1. ValueError if that needs a copy.");
}

}  // namespace lanefold::python
