// Calls the library's exported symbols on guarded memory.
#pragma once

#include "lanefold/stream.hpp"
#include "npp/values.hpp"

namespace lanefold::npp {

/// The address of an exported symbol; throws if there is none.
void* exported(const char* name);

/// Calls the symbol's size function.
NppStatus ask_size(const Symbol& symbol, std::size_t n, std::size_t* bytes,
                   const NppStreamContext& context);

NppStreamContext context_for(const Stream& stream);

/// Expects the case's status and results, from one pass with no wait or allocation, and that no
/// other byte changes.
void check(const Stream& stream, const Case& each);

}  // namespace lanefold::npp
