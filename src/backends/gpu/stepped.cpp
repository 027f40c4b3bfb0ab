#include "backends/gpu/stepped.hpp"

#include "backends/gpu/sizing.hpp"
#include "ir/counters.hpp"
#include "ir/fail.hpp"

namespace lanefold::gpu {

using detail::Pass;

void choose_vectors(const Pass& pass, int most_elements, Geometry& geometry) {
  const auto [widest, element_bytes, any_adjacent] = Traffic(pass);
  const int width = any_adjacent ? vector_width(pass, std::max(widest, 4), most_elements) : 1;
  geometry.width = width;
  geometry.depth =
      floor_power(std::min(bytes_in_flight / std::max(element_bytes, 1), most_elements) / width,
                  width > 1 ? 4 : 8);
}

void Steps::add_words(std::vector<std::uint64_t> words, std::int64_t groups) {
  if (groups >= std::int64_t{1} << 31)
    detail::fail(ErrorCode::shape, "a pass is too large for a GPU: it needs ", groups,
                 " groups of threads");
  launches_.emplace_back(std::move(words), groups);
}

std::int64_t Steps::reserve(std::int64_t count, std::int64_t bytes_each) {
  if (count >= (std::int64_t{1} << 60) / bytes_each)
    detail::fail(ErrorCode::out_of_memory, "the scratch of a pass is too large for 64-bit sizes");
  const auto offset = static_cast<std::int64_t>(scratch_bytes_);
  scratch_bytes_ += detail::round_up(count * bytes_each, detail::scratch_alignment);
  return offset;
}

void Steps::run(const Parameters& parameters, std::vector<std::uint64_t>& words,
                const std::function<void(std::int64_t)>& enqueue) const {
  for (const auto& [own, groups] : launches_) {
    std::ranges::copy(own, &words[parameters.launch_word()]);
    enqueue(groups);
  }
  // The runtime counts one launch for each pass.
  detail::count(detail::Counter::launches, std::ssize(launches_) - 1);
}

}  // namespace lanefold::gpu
