// What the verbs and the reports share with the accumulator.
#pragma once

#include <vector>

#include "lanefold/reports.hpp"
#include "sources.hpp"

namespace lanefold::python {

/// Something of the engine's, with the sources of the arrays in it.
template <class T>
struct Sourced {
  T value;
  Sources sources{};
};

/// Throws `TypeError` if there are none.
Sourced<std::vector<AnyExpr>> gather_results(std::string_view caller, const nb::args& given);

/// Python's `read`.
nb::object read_results(const nb::args& given, const HeldStream* stream);

nb::object from_report(const Description& report);
nb::object from_report(const Comparison& report);

}  // namespace lanefold::python
