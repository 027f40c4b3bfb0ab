// Writing to arrays, of which their other users must hear. Everything here needs the GIL.
#pragma once

#include <vector>

#include "lanefold/verbs.hpp"
#include "values.hpp"

namespace lanefold::python {

/// Something of the engine's, with the sources of all its arrays and the arrays that it writes.
template <class T>
struct Writing {
  T value;
  Sources sources{};
  std::vector<PyArray> targets{};
};

using PyAssignment = Writing<Assignment>;

/// `into`, for an operand or a selection.
PyAssignment assign(const PyArray& target, nb::handle value);

/// Call this before the work that writes to `target` is queued.
void announce_write(const PyArray& target);

/// `run`, for one assignment on the default stream.
void write(const PyAssignment& assignment);

}  // namespace lanefold::python
