// Python's `Selection`, which the verbs take beside operands.
#pragma once

#include "lanefold/selection.hpp"
#include "sources.hpp"

namespace lanefold::python {

struct PySelection {
  AnySelection value;
  Sources sources{};
};

}  // namespace lanefold::python
