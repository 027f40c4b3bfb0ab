// What the scans share with the offsets of ranks.
#pragma once

#include "interpreter.hpp"
#include "lanefold/scan.hpp"

namespace lanefold::python {

/// `op` is one of `module`'s functions, or its name.
ScanOptions to_scan_options(nb::handle module, nb::handle axis, nb::handle op, nb::handle dtype);

}  // namespace lanefold::python
