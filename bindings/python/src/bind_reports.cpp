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
Import seal_fields{"lanefold._pickles", "seal_fields"};
Import unseal_fields{"lanefold._pickles", "unseal_fields"};
Import numpy_all{"numpy", "all"};

/// A report's fields by name: numbers, or along axes NumPy arrays.
template <class Report>
struct PyReport {
  explicit PyReport(const Report& report = {}) {
    report.for_each_field([this](std::string_view field, const Number& value) {
      fields.emplace_back(field, from_number(value));
    });
  }

  [[nodiscard]] nb::object at(std::string_view name) const {
    return std::ranges::find(fields, name, &Field::first)->second;
  }

  using Field = std::pair<std::string_view, nb::object>;
  std::vector<Field> fields;
};

/// From the values of `report_parts`.
template <class Report, auto Write>
PyReport<Report> from_parts(const nb::tuple& values, bool along_axes) {
  if (!along_axes) {
    std::vector<Number> numbers;
    for (const nb::handle value : values) numbers.push_back(to_number("a report", value));
    return PyReport<Report>(Write(numbers));
  }
  PyReport<Report> report;
  for (std::size_t i = 0; i < report.fields.size(); ++i) report.fields[i].second = values[i];
  return report;
}

template <class Report, auto Write>
nb::class_<PyReport<Report>> report_class(nb::module_& module, const char* title, const char* doc) {
  using Self = PyReport<Report>;
  nb::class_<Self> type(module, title, doc);
  type.def_static("_from_parts", from_parts<Report, Write>);
  type.def("__repr__", [title](const Self& self) {
    std::string text;
    for (const auto& [field, value] : self.fields) {
      text.append(text.empty() ? "" : ", ").append(field).append("=");
      text.append(nb::repr(value).c_str());
    }
    return std::string(title) + "(" + text + ")";
  });
  type.def(
      "__reduce__",
      [](const Self& self) {
        const nb::dict state;
        for (const auto& [field, value] : self.fields) state[nb::cast(field)] = value;
        return nb::make_tuple(*new_object, nb::make_tuple(nb::type<Self>()), seal_fields(state));
      },
      nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  type.def("__setstate__", [title](Self* self, Anything state) {
    const auto stored = nb::cast<nb::dict>(unseal_fields(state.object, title));
    Self report;
    // A report from before a field was added did not measure it.
    for (auto& [field, value] : report.fields) value = stored.get(nb::cast(field), nb::none());
    new (self) Self(std::move(report));
  });
  return type;
}

nb::tuple report_parts(const nb::list& operands, Operand mask, ShapeLike axis, double atol,
                       double rtol) {
  detail::ReportRequest request{.operands = {}, .atol = atol, .rtol = rtol};
  Sources sources;
  const auto take = [&](nb::handle given) {
    const PyExpr operand = to_operand(operands.size() == 1 ? "describe" : "compare", given);
    sources += operand.sources;
    return operand.value;
  };
  for (const nb::handle given : operands) request.operands.push_back(take(given));
  if (!mask.is_none()) request.mask = take(mask);
  if (!axis.is_none()) request.axis = to_dims(axis, "axis");
  nb::list parts;
  for (const AnyExpr& part : detail::report_parts(request)) parts.append(PyExpr{part, sources});
  return nb::tuple(parts);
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
  auto description = report_class<Description, detail::description_of>(module, "Description",
                                                                       "What `describe` gives.");
  auto comparison = report_class<Comparison, detail::comparison_of>(module, "Comparison",
                                                                    "What `compare` gives.");
  const auto add_field = []<class Self>(nb::class_<Self>& type, const char* name, const char* doc) {
    type.def_prop_ro(
        name, [name](const Self& self) { return self.at(name); },
        nb::sig(("def " + std::string(name) + "(self) -> typing.Any").c_str()), doc);
  };
#define LANEFOLD_DESCRIPTION(name, type, summary) add_field(description, #name, summary ".");
#define LANEFOLD_COMPARISON(name, type, summary) add_field(comparison, #name, summary ".");
#include "lanefold/base/reports.def"
  // Otherwise `assert compare(want, got)` would pass whatever the arrays held.
  comparison.def(
      "__bool__",
      [](const PyReport<Comparison>& self) { return bool(nb::bool_(numpy_all(self.at("ok")))); },
      "The same as `ok`, or along axes whether all of it is true.");

  // _reports.py has the public functions.
  module.def("_describe", describe_one, "x"_a, "stream"_a.none());
  module.def("_compare", compare_two, "want"_a, "got"_a, "atol"_a, "rtol"_a, "stream"_a.none());
  module.def("_report_parts", report_parts, "operands"_a, "mask"_a.none(), "axis"_a.none(),
             "atol"_a = 0.0, "rtol"_a = 0.0);
}

}  // namespace lanefold::python
