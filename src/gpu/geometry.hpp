// How a pass is spread over a GPU's threads. See kernels/pass.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "plan/pass.hpp"

namespace lanefold::gpu {

/// It follows from the pass alone, never from addresses, so the order of additions does too.
struct Geometry {
  int threads;   ///< per group
  int resident;  ///< groups per multiprocessor; the compiler budgets registers for as many
  int width;     ///< adjacent elements per vector
  int depth;     ///< vectors per thread and tile
};

/// For each operand of the body, and then each target of a scan, whether it moves as whole vectors.
using Alignment = std::vector<bool>;

/// With null `arguments`, as if every address were aligned.
void find_alignment(const detail::Pass& pass, const Geometry& geometry,
                    const detail::Arguments* arguments, Alignment& aligned);

/// The shared memory that a chain takes per element.
int stashed_bytes(const detail::Pass& pass);

Geometry choose_geometry(const detail::Pass& pass);

/// The number of groups to launch; at least one.
std::int64_t group_count(const detail::Pass& pass, const Geometry& geometry, int multiprocessors);

/// The size of all the pass's fold states.
std::size_t states_bytes(const detail::Pass& pass);

}  // namespace lanefold::gpu
