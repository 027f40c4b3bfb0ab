#include "backends/cpu/sort/order_runner.hpp"

#include "backends/cpu/sort/order_kernel.hpp"
#include "backends/cpu/sort/rank_search.hpp"

namespace lanefold::cpu {
namespace {

template <class K>
std::unique_ptr<detail::Kernel> make(const detail::Pass& pass, std::optional<Isa> target) {
  const detail::Ordering& ordering = *pass.ordering;
  const std::int64_t length = pass.segment_length();
  const bool sorts = ordering.levels < 0 && ordering.length > length / 2;
  if (length <= (sorts ? tuning::shortest_chunk : tuning::longest_stored_segment))
    return make_short_segments<K>(pass, target);
  // Threads that have segments of their own never wait for one another.
  if (pass.segments() >= tuning::parts_per_thread * thread_count() &&
      length <= (sorts ? tuning::longest_own_sort : tuning::longest_own_selection)) {
    auto own = make_short_segments<K>(pass, target);
    const std::size_t bytes = itemsize(pass.body.code[ordering.value].type);
    if (sorts || own->scratch_bytes() <= selection_bytes(pass.count(), bytes)) return own;
  }
  return ordering.levels >= 0 ? make_long_quantiles<K>(pass, target)
                              : make_long_sort<K>(pass, target);
}

}  // namespace

std::unique_ptr<detail::Kernel> make_order_runner(const detail::Pass& pass,
                                                  std::optional<Isa> target) {
  const bool is_wide = itemsize(pass.body.code[pass.ordering->value].type) == 8;
  return is_wide ? make<std::int64_t>(pass, target) : make<std::int32_t>(pass, target);
}

}  // namespace lanefold::cpu
