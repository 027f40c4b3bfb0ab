// Passes whose kernel is launched in steps of its own: orderings, groupings and sliding windows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/gpu/launches.hpp"

namespace lanefold::gpu {

/// What such a kernel's source has of its own.
struct SteppedSource {
  std::string outputs;  ///< members of lf_outputs
  std::string element;  ///< statements of lf_element, which set those
  std::string kernel;   ///< all that follows the generator's functions
};

/// Sets the width and the depth of a kernel that only streams the body's elements. A thread takes
/// at most `most_elements` at a time.
void choose_vectors(const detail::Pass& pass, int most_elements, Geometry& geometry);

/// A list of launches, and the layout of their scratch.
class Steps : public Launches {
 public:
  [[nodiscard]] std::size_t scratch_bytes() const final { return scratch_bytes_; }
  void run(const Parameters& parameters, std::vector<std::uint64_t>& words,
           const std::function<void(std::int64_t)>& enqueue) const final;

 protected:
  /// `Launch` is the kernel's lf_launch.
  template <class Launch>
  void add_launch(const Launch& launch, std::int64_t groups) {
    static_assert(sizeof launch <= Parameters::step_words * sizeof(std::uint64_t));
    std::vector<std::uint64_t> words(sizeof launch / sizeof(std::uint64_t));
    std::memcpy(words.data(), &launch, sizeof launch);
    add_words(std::move(words), groups);
  }
  /// The offset of new room in the scratch.
  std::int64_t reserve(std::int64_t count, std::int64_t bytes_each);

 private:
  void add_words(std::vector<std::uint64_t> words, std::int64_t groups);

  std::vector<std::pair<std::vector<std::uint64_t>, std::int64_t>> launches_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace lanefold::gpu
