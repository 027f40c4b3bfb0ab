// `describe` and `compare`, with a property for each row of reports.def.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <vector>

#include "bindings.hpp"
#include "evaluation.hpp"
#include "results.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

Import new_object{"copyreg", "__newobj__"};

/// A report's fields by name. The engine's own class cannot be rebuilt from a pickle.
template <class Report>
struct PyReport {
  explicit PyReport(const Report& report) {
    report.for_each_field(
        [this](std::string_view field, const Number& value) { fields.emplace_back(field, value); });
  }

  [[nodiscard]] Number at(std::string_view name) const {
    return std::find_if(fields.begin(), fields.end(),
                        [name](const auto& field) { return field.first == name; })
        ->second;
  }

  std::vector<std::pair<std::string_view, Number>> fields;
};

template <class Report>
nb::class_<PyReport<Report>> report_class(nb::module_& module, const char* title, const char* doc) {
  using Self = PyReport<Report>;
  nb::class_<Self> type(module, title, doc);
  type.def("__repr__", [title](const Self& self) {
    std::string text;
    for (const auto& [field, value] : self.fields) {
      text.append(text.empty() ? "" : ", ").append(field).append("=");
      text.append(nb::repr(from_number(value)).c_str());
    }
    return std::string(title) + "(" + text + ")";
  });
  type.def(
      "__reduce__",
      [](const Self& self) {
        const nb::dict state;
        for (const auto& [field, value] : self.fields) state[nb::cast(field)] = from_number(value);
        return nb::make_tuple(*new_object, nb::make_tuple(nb::type<Self>()), state);
      },
      nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  type.def("__setstate__", [](Self* self, Anything state) {
    Self report{Report{}};
    for (auto& [field, value] : report.fields)
      value = to_number("a report", nb::object(state.object[nb::cast(field)]));
    new (self) Self(std::move(report));
  });
  return type;
}

PyReport<Description> describe_one(Operand x, const HeldStream* stream) {
  const PyExpr operand = to_operand("describe", x);
  Description report;
  evaluate(operand.sources, stream, Work::finished, [&] {
    report = stream != nullptr ? describe(stream->stream, operand.value) : describe(operand.value);
  });
  release_finished();
  return PyReport(report);
}

PyReport<Comparison> compare_two(Operand want, Operand got, double atol, double rtol,
                                 const HeldStream* stream) {
  const PyExpr a = to_operand("compare", want);
  const PyExpr b = to_operand("compare", got);
  Sources sources = a.sources;
  sources += b.sources;
  Comparison report;
  evaluate(sources, stream, Work::finished, [&] {
    report = stream != nullptr ? compare(stream->stream, a.value, b.value, atol, rtol)
                               : compare(a.value, b.value, atol, rtol);
  });
  release_finished();
  return PyReport(report);
}

}  // namespace

nb::object from_report(const Description& report) { return nb::cast(PyReport(report)); }
nb::object from_report(const Comparison& report) { return nb::cast(PyReport(report)); }

void bind_reports(nb::module_& module) {
  auto description = report_class<Description>(module, "Description", "What `describe` gives.");
  auto comparison = report_class<Comparison>(module, "Comparison", "What `compare` gives.");
#define LANEFOLD_DESCRIPTION(name, type, summary)                                                 \
  description.def_prop_ro(                                                                        \
      #name, [](const PyReport<Description>& self) { return static_cast<type>(self.at(#name)); }, \
      summary ".");
#define LANEFOLD_COMPARISON(name, type, summary)                                                 \
  comparison.def_prop_ro(                                                                        \
      #name, [](const PyReport<Comparison>& self) { return static_cast<type>(self.at(#name)); }, \
      summary ".");
#include "lanefold/base/reports.def"
  // Otherwise `assert compare(want, got)` would pass whatever the arrays held.
  comparison.def(
      "__bool__", [](const PyReport<Comparison>& self) { return self.at("ok").as<bool>(); },
      "The same as `ok`.");

  module.def("describe", describe_one, "x"_a, nb::kw_only(), "stream"_a = nb::none(),
             "The usual questions about one array, answered at once in one pass.");
  module.def("compare", compare_two, "want"_a, "got"_a, nb::kw_only(), "atol"_a = 0.0,
             "rtol"_a = 0.0, "stream"_a = nb::none(),
             "Compares arrays of equal shapes and any two element types, at once and in one pass.\n"
             "Integers differ exactly. Two NaNs, or the same infinity, are equal; any other pair\n"
             "that is not finite is a mismatch.");
}

}  // namespace lanefold::python
