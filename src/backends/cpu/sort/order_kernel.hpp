// What the ways to run an ordering have in common.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "backends/cpu/sort/key_reader.hpp"
#include "backends/cpu/sort/list_writer.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

class OrderKernel : public detail::Kernel {
 public:
  OrderKernel(const detail::Pass& pass, std::optional<Stager> stager, std::optional<Isa> target)
      : pass_(pass),
        ordering_(*pass.ordering),
        segments_(pass.segments()),
        length_(pass.segment_length()),
        reader_(pass, std::move(stager), target),
        values_(pass, ordering_.values),
        indices_(pass, ordering_.indices) {}

  [[nodiscard]] std::string method() const final { return reader_.method(); }

 protected:
  [[nodiscard]] bool has_levels() const { return ordering_.levels >= 0; }
  [[nodiscard]] std::span<const double> levels(const detail::Arguments& arguments) const {
    const std::byte* first = arguments.address(pass_.epilogue.operands[ordering_.levels]);
    return {reinterpret_cast<const double*>(first), static_cast<std::size_t>(ordering_.length)};
  }
  /// Whether it can sort the keys alone, with no word of where each came from.
  [[nodiscard]] bool only_sorts() const {
    return !has_levels() && ordering_.length == length_ && !reader_.is_masked() &&
           !indices_.is_wanted();
  }
  void decode(void* elements, const void* keys, std::int64_t n) const {
    reader_.coding().decode(elements, keys, n, reader_.coding().format);
  }

  const detail::Pass& pass_;
  detail::Ordering ordering_;
  std::int64_t segments_;
  std::int64_t length_;  ///< of a segment
  KeyReader reader_;
  ListWriter values_;
  ListWriter indices_;
};

/// A thread stores the keys of whole segments. `K` is their type.
template <class K>
std::unique_ptr<detail::Kernel> make_short_segments(const detail::Pass& pass,
                                                    std::optional<Isa> target);
/// In these two, all threads work on one segment at a time.
template <class K>
std::unique_ptr<detail::Kernel> make_long_quantiles(const detail::Pass& pass,
                                                    std::optional<Isa> target);
template <class K>
std::unique_ptr<detail::Kernel> make_long_sort(const detail::Pass& pass, std::optional<Isa> target);

}  // namespace lanefold::cpu
