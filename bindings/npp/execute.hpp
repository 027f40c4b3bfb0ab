// One call of the drop-in, from its checks to its status.
#pragma once

#include <functional>

#include "lanefold/stream.hpp"
#include "npp/table.hpp"

namespace lanefold::npp {

/// Queues the call. `function` has static storage, and its address stands for it. `has_null` says
/// whether any of the function's pointers is null.
NppStatus execute(const Function& function, const Call& call, bool has_null,
                  const NppStreamContext& context) noexcept;

/// Calls `work` with the context's stream, and gives the status of what it throws. It may queue
/// work only on borrowed memory.
NppStatus on_stream(const NppStreamContext& context,
                    const std::function<void(const Stream&)>& work) noexcept;

}  // namespace lanefold::npp
