// Copies between devices, ordered with the libraries on either side.
#pragma once

#include "values.hpp"

namespace lanefold::python {

void copy_into(const PyArray& target, const PyExpr& source, const HeldStream* named);
PyArray copy_to_device(const Device& device, const PyExpr& source);

}  // namespace lanefold::python
