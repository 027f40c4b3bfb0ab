// The quantiles of long segments.
#include <algorithm>
#include <vector>

#include "backends/cpu/sort/order_kernel.hpp"
#include "backends/cpu/sort/rank_search.hpp"
#include "portable/order.hpp"

namespace lanefold::cpu {
namespace {

template <class K>
class LongQuantiles final : public OrderKernel {
 public:
  LongQuantiles(const detail::Pass& pass, std::optional<Isa> target)
      : OrderKernel(pass, std::nullopt, target) {}

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return selection_bytes(length_, reader_.element_bytes());
  }

  void launch(detail::Queue& /*queue*/, const detail::Arguments& arguments) const override {
    [[maybe_unused]] const StandardArithmetic arithmetic;
    const std::span<const double> given = levels(arguments);
    std::vector<double> rising(given.begin(), given.end());
    std::ranges::sort(rising);
    std::vector<K> keys(2 * given.size());
    std::vector<std::byte> elements(keys.size() * reader_.element_bytes());
    for (std::int64_t segment = 0; segment < segments_; ++segment) {
      const Ranked<K> found =
          search_levels<K>({reader_, arguments, {helpers_for(length_)}, segment * length_, length_},
                           rising, arguments.scratch);
      for (std::size_t i = 0; i < keys.size(); ++i) {
        keys[i] = found.ranks.empty()
                      ? static_cast<K>(reader_.coding().blank)
                      : found.at(static_cast<std::int64_t>(scalar::lf_rank_of(
                            given[i % given.size()], found.count, i >= given.size())));
      }
      decode(elements.data(), keys.data(), std::ssize(keys));
      values_.write(arguments, segment, 0, std::ssize(keys), elements.data());
      indices_.write(arguments, segment, 0, 1, &found.count);
    }
  }
};

}  // namespace

template <class K>
std::unique_ptr<detail::Kernel> make_long_quantiles(const detail::Pass& pass,
                                                    std::optional<Isa> target) {
  return std::make_unique<LongQuantiles<K>>(pass, target);
}

template std::unique_ptr<detail::Kernel> make_long_quantiles<std::int32_t>(const detail::Pass&,
                                                                           std::optional<Isa>);
template std::unique_ptr<detail::Kernel> make_long_quantiles<std::int64_t>(const detail::Pass&,
                                                                           std::optional<Isa>);

}  // namespace lanefold::cpu
