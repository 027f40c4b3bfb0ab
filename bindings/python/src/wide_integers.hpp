// Stand-ins for Python's integers beyond the 128 bits that the engine takes.
//
// Any other object is given back as it is. So is a wide integer that nothing can stand in for,
// which its conversion then refuses.
#pragma once

#include <span>

#include "lanefold/base/operations.hpp"
#include "lanefold/base/statistics.hpp"
#include "values.hpp"

namespace lanefold::python {

/// For a number that is converted to `type`: the nearest float, if that type holds floats.
nb::object narrowed(nb::handle object, DType type);

/// For one of the operands of `op` or `stat`: the nearest float where it is computed with as one,
/// and the nearest 128-bit integer where it is only compared with integers.
nb::object narrowed(Op op, std::span<const nb::handle> operands, std::size_t index);
nb::object narrowed(Stat stat, std::span<const nb::handle> operands, std::size_t index);

}  // namespace lanefold::python
