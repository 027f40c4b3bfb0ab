// Which step of a tile program prefetches what. If each array were left to the steps that read it,
// memory would rest during all the others, such as math functions. A pass would then take as long
// as its arithmetic and its traffic in turn, and with the prefetches dealt out, as long as the
// greater.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backends/cpu/jit/source.hpp"

namespace lanefold::cpu {

/// A step that can prefetch as it goes. A kernel asks for at most as many bytes as it reads.
struct Carrier {
  std::size_t cost;
  std::vector<std::size_t> bytes;  ///< of an element of each operand
};

/// The cost of a kernel, where that of an addition is 1.
std::size_t cost_of(detail::Prim prim);
std::size_t cost_of(const jit::Source& loop);

/// A stretch of a later tile of an array: from `start` bytes per element, and `rate` bytes per
/// element long.
struct Prefetch {
  std::size_t carrier;
  std::size_t operand;  ///< of the carrier
  std::size_t array;
  std::size_t start;
  std::size_t rate;
};

/// Deals out arrays with these sizes of elements, by the carriers' costs and in their order.
std::vector<Prefetch> plan_prefetches(std::span<const Carrier> carriers,
                                      std::span<const std::size_t> arrays);

}  // namespace lanefold::cpu
