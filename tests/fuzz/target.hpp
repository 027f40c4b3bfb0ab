#pragma once

#include <cstddef>
#include <cstdint>

namespace lanefold::test {
/// How many inputs were refused.
inline int refusals = 0;
}  // namespace lanefold::test

/// Gives one input to a parser. Anything but a result or a refusal ends the program.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
