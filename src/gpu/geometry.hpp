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

Geometry choose_geometry(const detail::Pass& pass);

/// The number of groups to launch; at least one.
std::int64_t group_count(const detail::Pass& pass, const Geometry& geometry, int multiprocessors);

/// The size of all the pass's fold states.
std::size_t states_bytes(const detail::Pass& pass);

/// Whether the operand moves as whole vectors, provided that its address is aligned to one.
bool is_vectorisable(const detail::Operand& operand, const Geometry& geometry);

}  // namespace lanefold::gpu
