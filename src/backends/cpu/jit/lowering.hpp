#pragma once

#include "backends/cpu/jit/source.hpp"
#include "backends/cpu/jit/vectors.hpp"

namespace lanefold::cpu::jit {

/// Writes the blocks of a loop. It leaves a `Reduced` for each reduction, from `reduced_home` in
/// its frame.
void lower(const Source& source, int reduced_home, Vectors& vectors);

}  // namespace lanefold::cpu::jit
