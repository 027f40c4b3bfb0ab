// The channels that `stats --axis` describes.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "blocks.hpp"

namespace lanefold::cli {

/// One for each index into the axes that are not named; none if no axis is.
class Channels {
 public:
  Channels(const Shape& shape, const std::vector<int>& named);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] Dims position(std::int64_t channel) const { return position_of(channel, shape_); }

  using Visit = std::function<void(std::int64_t channel, const AnyArray& part, const Block& box)>;
  /// Visits the part of each channel that a block has, with its place in that channel.
  void split(const AnyArray& values, const Block& block, const Visit& visit) const;

 private:
  std::vector<int> axes_;  ///< that number the channels
  Shape shape_;
  std::int64_t count_;
};

}  // namespace lanefold::cli
