// NumPy's masked arrays, among the arguments of a function of the registry.
#pragma once

#include <span>

#include "interpreter.hpp"
#include "lanefold/registry.hpp"

namespace lanefold::python {

/// If the function takes `mask`, replaces each masked operand or weight by its data, and narrows
/// that option to what none of them hides. Gives an object that keeps the new arguments alive.
/// Any other masked array is left, and so is refused when it is imported.
nb::object move_masks_to_option(std::span<const registry::Parameter> parameters,
                                std::span<nb::handle> arguments);

}  // namespace lanefold::python
