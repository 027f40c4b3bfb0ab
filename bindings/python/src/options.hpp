// Python's spelling of the registry's options.
#pragma once

#include <string>

#include "lanefold/registry.hpp"
#include "sources.hpp"

namespace lanefold::python {

/// The options of one call, and the sources of the expressions among them.
struct PyOptions {
  /// None leaves the option out. An operation may be given as the function of `module`.
  void set(nb::handle module, registry::Option option, nb::handle given);

  registry::Options value;
  Sources sources;
};

/// The type that the stubs show for an option, apart from None.
std::string annotation(registry::Option option);

}  // namespace lanefold::python
