// One call of the drop-in, from its checks to its status.
#pragma once

#include "npp/table.hpp"

namespace lanefold::npp {

/// Queues the call. `function` has static storage, and its address stands for it. `has_null` says
/// whether any of the function's pointers is null.
NppStatus execute(const Function& function, const Call& call, bool has_null,
                  const NppStreamContext& context) noexcept;

}  // namespace lanefold::npp
