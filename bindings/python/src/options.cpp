#include "options.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <cmath>

#include "evaluation.hpp"
#include "lanefold/histogram.hpp"
#include "lanefold/verbs.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

namespace field = registry::field;
using registry::Option;
using registry::OptionKind;

Number element(const AnyArray& list, std::int64_t index) {
  const std::int64_t step = list.strides()[0] * static_cast<std::int64_t>(itemsize(list.dtype()));
  return Number::load(list.dtype(), static_cast<const std::byte*>(list.data()) + index * step);
}

/// `convert` takes each element that float64 may have rounded. A long list is cast in one pass.
std::vector<double> doubles(const AnyArray& list, double (*convert)(const Number&)) {
  std::vector<double> values(list.size());
  const bool is_long = values.size() > 64;
  if (is_long) run(into(view(values), list));
  for (std::int64_t i = 0; i < list.size(); ++i) {
    if (!is_long || std::fabs(values[i]) >= 0x1p53) values[i] = convert(element(list, i));
  }
  return values;
}

/// Converts one object to the field of any kind of option.
struct Converter {
  void operator()(field::flag& to) const { to = as<bool>("True or False"); }
  void operator()(field::integer& to) const { to = as<int>("an integer of 32 bits"); }
  void operator()(field::dtype& to) const { to = to_dtype(given); }
  void operator()(field::dims& to) const { to = to_dims(given, name()); }

  void operator()(field::expression& to) const {
    const PyExpr operand = to_operand(name(), given);
    to = operand.value;
    sources += operand.sources;
  }

  void operator()(field::word& to) const {
    to = registry::word(option, as<std::string_view>("a string"));
  }

  void operator()(field::operation& to) const {
    for (const std::string_view word : registry::words(option)) {
      if (given.is(nb::getattr(module, nb::cast(word)))) to = find_op(word);
    }
    if (to) return;
    const nb::str text = nb::isinstance<nb::str>(given) ? nb::str(given) : nb::repr(given);
    to = find_op(registry::word(option, nb::cast<std::string_view>(text)));
  }

  void operator()(field::interval& to) const {
    const PyExpr ends = to_operand(name(), given);
    if (ends.value.shape() != Shape(2)) refuse_shape("two numbers", ends);
    const AnyArray both = on_host(ends);
    to = registry::enclosing(element(both, 0), element(both, 1));
  }

  void operator()(field::bins& to) const {
    if (PyLong_Check(given.ptr())) {
      to = bin_count();
      return;
    }
    const PyExpr bins = to_operand(name(), given);
    if (bins.value.rank() > 1) refuse_shape("a count or one list of edges", bins);
    if (bins.value.rank() == 1) {
      to = doubles(on_host(bins), registry::edge);
    } else {
      to = bin_count();
    }
  }

  void operator()(field::levels& to) const {
    if (PyFloat_Check(given.ptr())) {
      to = PyFloat_AsDouble(given.ptr());
      return;
    }
    PyExpr levels = to_operand(name(), given);
    if (levels.value.rank() > 1) refuse_shape("a number or one list of numbers", levels);
    std::vector<double> values =
        doubles(on_host(levels), [](const Number& each) { return each.as<double>(); });
    to = levels.value.rank() == 0 ? field::levels(values[0]) : field::levels(std::move(values));
  }

  void operator()(field::toggle& to) const { (*this)(to.emplace()); }

  [[nodiscard]] std::string name() const { return std::string(info(option).name); }

  [[noreturn]] void refuse(const char* wanted) const {
    raise(PyExc_TypeError, name() + " takes " + wanted + ", not " + nb::repr(given).c_str());
  }

  [[noreturn]] void refuse_shape(const char* wanted, const PyExpr& values) const {
    raise(PyExc_ValueError,
          name() + " takes " + wanted + ", not shape " + to_string(values.value.shape()));
  }

  template <class T>
  T as(const char* wanted) const {
    T value{};
    if (!nb::try_cast(given, value)) refuse(wanted);
    return value;
  }

  /// `histogram` checks any count that fits an int64.
  [[nodiscard]] std::int64_t bin_count() const {
    if (PyIndex_Check(given.ptr()) == 0) refuse("a whole number or a list of edges");
    const nb::object whole = checked(PyNumber_Index(given.ptr()));
    if (std::int64_t count = 0; nb::try_cast(whole, count)) return count;
    raise(PyExc_ValueError, "histogram: there must be 1 to " + std::to_string(max_bins) +
                                " bins, not " + nb::str(whole).c_str());
  }

  /// The elements of `given`, which has at most one axis. A plain array on the CPU takes no pass.
  [[nodiscard]] AnyArray on_host(const PyExpr& list) const {
    if (detail::is_pair(list.value.dtype())) refuse("real numbers");
    const bool is_lazy = instance<PyExpr>(given) != nullptr && instance<PyArray>(given) == nullptr;
    AnyExpr elements = list.value;
    if (is_lazy || list.sources || list.value.rank() == 0)
      evaluate(list.sources, nullptr, Work::finished, [&] { elements = read(list.value); });
    return AnyArray(elements).reshape({elements.size()});
  }

  nb::handle module;
  Option option;
  nb::handle given;
  Sources& sources;
};

std::string literal(Option option) {
  std::string words;
  for (const std::string_view word : registry::words(option))
    words.append(words.empty() ? "'" : ", '").append(word).append("'");
  return "typing.Literal[" + words + "]";
}

}  // namespace

void PyOptions::set(nb::handle module, Option option, nb::handle given) {
  if (given.is_none()) return value.none.insert(option);
  value.visit(option, Converter{module, option, given, sources});
}

std::string annotation(Option option) {
  switch (info(option).kind) {
    case OptionKind::flag:
    case OptionKind::toggle: return "bool";
    case OptionKind::integer: return "int";
    case OptionKind::dtype: return "lanefold._types.DTypeLike";
    case OptionKind::expression: return "lanefold._types.Operand";
    case OptionKind::dims: return "lanefold._types.ShapeLike";
    case OptionKind::word: return literal(option);
    case OptionKind::operation: return literal(option) + " | lanefold._types.BinaryFunction";
    case OptionKind::interval: return "lanefold._types.ArrayLike";
    case OptionKind::bins: return "int | lanefold._types.ArrayLike";
    case OptionKind::levels: return "float | lanefold._types.ArrayLike";
  }
  __builtin_unreachable();
}

}  // namespace lanefold::python
