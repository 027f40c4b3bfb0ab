// What the environment may say of a GPU, so that any card can run the kernels of another.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace lanefold::gpu {

/// Which of two words the variable holds; nothing if it is not set. Throws if it holds another.
std::optional<bool> chooses_first(const char* variable, std::string_view first,
                                  std::string_view second);

/// `by_itself`, unless LANEFOLD_FLOAT64 is `slow` or `fast`. Throws if it is anything else.
bool has_slow_float64(bool by_itself);

/// The `own` shared memory of a multiprocessor, or LANEFOLD_SHARED_MEMORY KiB if that is less.
/// Throws unless that is a number from 64.
std::size_t shared_memory(std::size_t own);

}  // namespace lanefold::gpu
