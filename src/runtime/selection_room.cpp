#include "runtime/selection_room.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "planner/pass.hpp"
#include "runtime/access.hpp"
#include "runtime/numbers.hpp"
#include "stats/domain.hpp"
#include "stats/scans.hpp"

namespace lanefold::detail {
namespace {

/// A sample is a call of its own, which pays from about this many elements. They are not bytes, as
/// selections by one mask share more work if they have the same room.
constexpr std::int64_t sampled_on_host = 1 << 22;
constexpr std::int64_t sampled_on_device = 1 << 25;
constexpr std::int64_t sample_size = 4096;

std::int64_t value_of(const Stream* stream, const Ref& count) {
  return read_numbers(stream, {&count, 1}).front().as<std::int64_t>();
}

/// A share that the mask is unlikely to exceed, if it keeps `hits` of `trials` elements.
double generous_share(std::int64_t hits, std::int64_t trials) {
  const auto kept = static_cast<double>(hits);
  // The quarter allows for neighbours that are alike, and the root for chance.
  const double most = std::max(1.25 * kept, kept + 4 * std::sqrt(kept) + 8);
  // Copying fewer rows than this costs little beside the pass.
  return std::clamp(most / static_cast<double>(trials), 1.0 / 16, 1.0);
}

/// Rounded up to five significant bits, so that similar data finds the same plan and memory again.
std::int64_t coarse(std::uint64_t rows) {
  const std::uint64_t unit = std::max<std::uint64_t>(std::bit_floor(rows) / 16, 1);
  return static_cast<std::int64_t>(round_up(rows, unit));
}

}  // namespace

std::int64_t rows_to_reserve(const Stream* stream, const Backend& backend,
                             const AnyExpr& selection) {
  const Ref& node = Access::node(selection);
  if (const Ref length = backend.is_host() ? cheaply_selected_length(node) : Ref{})
    return value_of(stream, length);
  const std::int64_t rows = node->shape[0];
  if (element_count(node->shape) < (backend.is_host() ? sampled_on_host : sampled_on_device))
    return rows;
  const Ref mask = mask_of(node);
  const Ref sample = sample_of(mask, sample_size);
  if (!sample) return rows;
  const std::int64_t hits = value_of(stream, Domain(sample->shape, sample).count());
  const std::int64_t trials = element_count(sample->shape);
  if (trials == element_count(mask->shape)) return rows / trials * hits;
  const double share = generous_share(hits, trials);
  return std::min(rows, coarse(static_cast<std::uint64_t>(share * static_cast<double>(rows))));
}

}  // namespace lanefold::detail
