#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/jit/machine_code.hpp"
#include "backends/cpu/jit/source.hpp"

namespace lanefold::cpu::jit {

/// Bits that tell a loop how to treat memory.
namespace mode {
inline constexpr unsigned prefetch = 1;
/// The outputs that `may_stream` must then be aligned to `stream_alignment`.
inline constexpr unsigned stream = 2;
}  // namespace mode

/// All that malloc gives, and so NumPy.
inline constexpr int stream_alignment = 16;

/// The frame starts with a pointer for each input, each output and each prefetch rate.
using Function = void (*)(std::byte* frame, std::size_t n, const Constant* constants,
                          unsigned mode);

/// The bytes of a `Function`, which may lie anywhere.
std::vector<std::uint8_t> assemble(const Source& source, const Code<PlacedOp>& code);

}  // namespace lanefold::cpu::jit
