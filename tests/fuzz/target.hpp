#pragma once

#include <cstddef>
#include <cstdint>

/// Gives one input to a parser. Anything but a result or a refusal ends the program.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
