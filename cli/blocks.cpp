#include "blocks.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <string>
#include <utility>

namespace lanefold::cli {
namespace {

/// A comparison holds two blocks, and for a moment the bytes that each was converted from.
constexpr std::int64_t block_bytes = 32 << 20;

/// One line on a terminal, which is wiped at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label) : label_(label) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_ >= 0) std::cerr << "\r\x1b[K";
  }

  void show(double done) {
    constexpr int width = 40;
    const auto percent = static_cast<int>(100 * done);
    if (!is_terminal_ || std::exchange(shown_, percent) == percent) return;
    std::string bar(percent * width / 100, '#');
    bar.resize(width, '.');
    std::cerr << "\r" + label_ + " [" + bar + "] " + std::to_string(percent) + "%";
  }

 private:
  std::string label_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  int shown_ = -1;
};

}  // namespace

std::int64_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Dims position_of(std::int64_t index, const Shape& shape) {
  Dims position = shape;
  for (int axis = shape.rank(); axis-- > 0;) {
    const std::int64_t length = std::max<std::int64_t>(shape[axis], 1);
    position[axis] = index % length;
    index /= length;
  }
  return position;
}

void for_each_block(const Shape& shape, std::size_t itemsize, std::string_view label,
                    const std::function<void(const Block&)>& visit) {
  const std::int64_t most = block_bytes / static_cast<std::int64_t>(itemsize);
  const std::int64_t total = size_of(shape);
  if (total <= most) return visit({0, position_of(0, shape), shape});

  // Blocks are whole in the axes after `cut`, and have one index in those before it.
  int cut = 0;
  Shape extent = shape;
  for (extent[cut] = 1; size_of(extent) > most;) extent[++cut] = 1;
  const std::int64_t step = most / size_of(extent);
  ProgressBar bar(label);
  for (std::int64_t first = 0; first < total; first += size_of(extent)) {
    bar.show(static_cast<double>(first) / static_cast<double>(total));
    const Dims start = position_of(first, shape);
    extent[cut] = std::min(step, shape[cut] - start[cut]);
    visit({first, start, extent});
  }
}

}  // namespace lanefold::cli
