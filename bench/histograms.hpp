// Times histograms of spread and of constant data, with few and with many bins.
#pragma once

#include <cstdint>
#include <functional>

#include "lanefold/stream.hpp"
#include "measure.hpp"

namespace lanefold::bench {

/// The bins are equal, from minus this to this.
inline constexpr float histogram_reach = 4;

/// Adds the floor of `task`, which reads float32, and any peers that count it in `bins`.
using AddOthers = std::function<void(const Task& task, int bins, Contenders& contenders)>;

/// Prints a row for each case, and gives whether all of lanefold's counts were right.
bool time_histograms(const Stream& stream, std::int64_t n, const AddOthers& add_others,
                     const Instruments& instruments);

}  // namespace lanefold::bench
