// `describe` and `compare`, with a property for each row of reports.def.
#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "evaluation.hpp"
#include "lanefold/reports.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

template <class Report>
nb::class_<Report> report_class(nb::module_& module, const char* title, const char* doc) {
  nb::class_<Report> type(module, title, doc);
  type.def("__repr__", [title](const Report& self) {
    std::string fields;
    self.for_each_field([&fields](std::string_view field, const Number& value) {
      fields.append(fields.empty() ? "" : ", ").append(field).append("=");
      fields.append(nb::repr(from_number(value)).c_str());
    });
    return std::string(title) + "(" + fields + ")";
  });
  return type;
}

Description describe_one(Operand x, const HeldStream* stream) {
  const PyExpr operand = to_operand("describe", x);
  Description report;
  evaluate(operand.sources, stream, Work::finished, [&] {
    report = stream != nullptr ? describe(stream->stream, operand.value) : describe(operand.value);
  });
  release_finished();
  return report;
}

Comparison compare_two(Operand want, Operand got, double atol, double rtol,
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
  return report;
}

}  // namespace

void bind_reports(nb::module_& module) {
  auto description = report_class<Description>(module, "Description", "What `describe` gives.");
  auto comparison = report_class<Comparison>(module, "Comparison", "What `compare` gives.");
#define LANEFOLD_DESCRIPTION(name, type, summary) \
  description.def_prop_ro(#name, &Description::name, summary ".");
#define LANEFOLD_COMPARISON(name, type, summary) \
  comparison.def_prop_ro(#name, &Comparison::name, summary ".");
#include "lanefold/base/reports.def"
  // Otherwise `assert compare(want, got)` would pass whatever the arrays held.
  comparison.def("__bool__", &Comparison::ok, "The same as `ok`.");

  module.def("describe", describe_one, "x"_a, nb::kw_only(), "stream"_a = nb::none(),
             "The usual questions about one array, answered at once in one pass.");
  module.def("compare", compare_two, "want"_a, "got"_a, "atol"_a = 0.0, "rtol"_a = 0.0,
             nb::kw_only(), "stream"_a = nb::none(),
             "Compares arrays of equal shapes and any two element types, at once and in one pass.\n"
             "Integers differ exactly. Two NaNs, or the same infinity, are equal; any other pair\n"
             "that is not finite is a mismatch.");
}

}  // namespace lanefold::python
