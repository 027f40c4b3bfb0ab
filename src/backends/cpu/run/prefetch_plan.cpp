#include "backends/cpu/run/prefetch_plan.hpp"

#include <algorithm>
#include <numeric>

namespace lanefold::cpu {

std::size_t cost_of(detail::Prim prim) {
  if (divides(prim) || prim == detail::Prim::fetch) return 3;
  return is_math(prim) ? 8 : is_fold(prim) ? 2 : 1;
}

std::size_t cost_of(const jit::Source& loop) {
  // Within a loop, an operation has no loads and stores of its own.
  std::size_t halves = 2 * (loop.outputs.size() + loop.reductions.size());
  for (const detail::Instruction& step : loop.code)
    halves += step.arity() == 0 ? 0 : divides(step.prim) ? 2 * cost_of(step.prim) : 1;
  return halves / 2;
}

std::vector<Prefetch> plan_prefetches(std::span<const Carrier> carriers,
                                      std::span<const std::size_t> arrays) {
  const std::size_t all_bytes = std::accumulate(arrays.begin(), arrays.end(), std::size_t{0});
  std::size_t all_cost = 0;
  for (const Carrier& carrier : carriers) all_cost += carrier.cost;
  if (all_cost == 0) return {};

  std::vector<Prefetch> prefetches;
  Prefetch next{};
  std::size_t cost = 0;
  std::size_t dealt = 0;
  for (; next.carrier < carriers.size(); ++next.carrier) {
    const Carrier& carrier = carriers[next.carrier];
    cost += carrier.cost;
    const std::size_t due = (all_bytes * cost + all_cost - 1) / all_cost;
    for (next.operand = 0; next.operand < carrier.bytes.size() && dealt < due; ++next.operand) {
      next.rate =
          std::min({due - dealt, carrier.bytes[next.operand], arrays[next.array] - next.start});
      prefetches.push_back(next);
      dealt += next.rate;
      next.start = (next.start + next.rate) % arrays[next.array];
      next.array += next.start == 0 ? 1 : 0;
    }
  }
  return prefetches;
}

}  // namespace lanefold::cpu
