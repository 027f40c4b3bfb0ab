// The parts of the module, in the order in which they are defined.
#pragma once

#include "interpreter.hpp"

namespace lanefold::python {

void bind_dtypes(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_expressions(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_methods(nb::module_& module);
void bind_selection(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_verbs(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_reports(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_accumulator(nb::module_& module);
void bind_ranks(nb::module_& module);

/// Applies to the functions that the module has by then.
void reword_mistakes(nb::module_& module);

}  // namespace lanefold::python
