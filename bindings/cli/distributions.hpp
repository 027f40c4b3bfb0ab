// The quantiles and histograms of `stats`. Like its other fields, they are of the finite elements.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "channels.hpp"
#include "lanefold/io.hpp"
#include "lanefold/reports.hpp"
#include "record.hpp"

namespace lanefold::cli {

struct DistributionRequest {
  std::vector<double> levels;
  std::optional<std::int64_t> bins;
  /// Empty, or the first and the last edge.
  std::vector<double> range;

  /// Throws if a file of this type, with these channels, cannot give it.
  void check(DType type, const Channels& channels) const;
};

/// Of a whole file, or of one channel.
struct Distribution {
  std::vector<Number> quantiles;  ///< for each level
  std::vector<std::int64_t> counts;
};

struct Distributions {
  std::vector<double> levels;
  std::vector<double> edges;  ///< empty if there is no histogram
  bool has_float32_edges = false;
  std::vector<Distribution> all;  ///< of the whole, and then of each channel

  /// Adds the fields of one. In text, each quantile is a field, and the histogram is left out.
  void write(std::size_t which, Record& record, bool for_json) const;
  /// A line for each bin.
  [[nodiscard]] std::string bars(std::size_t which) const;
};

/// `reports` describe the whole, and then each channel. A file of several blocks is read again a
/// few times.
Distributions find_distributions(const io::Reader& file, const Channels& channels,
                                 std::span<const Description> reports,
                                 const DistributionRequest& request, const Device& device);

/// The quantiles of `tables::errors` of two files, which `report` compares.
std::vector<Number> error_quantiles(std::span<const io::Reader> files, const Comparison& report,
                                    std::span<const double> levels, const Device& device);

}  // namespace lanefold::cli
