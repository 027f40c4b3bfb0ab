// The metadata of a SigMF recording.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "io/array/raw.hpp"

namespace lanefold::io {

inline constexpr std::string_view sigmf_meta_extension = ".sigmf-meta";
inline constexpr std::string_view sigmf_data_extension = ".sigmf-data";

struct SigmfMetadata {
  [[nodiscard]] Samples samples_in(const InputFile& file) const {
    return raw_samples(file, layout, trailing_bytes);
  }

  RawLayout layout;
  std::int64_t trailing_bytes = 0;
  /// The name of the samples' file, if it is not the usual one.
  std::filesystem::path dataset;
  std::optional<double> rate;
};

SigmfMetadata parse_sigmf_metadata(const InputFile& file);

}  // namespace lanefold::io
