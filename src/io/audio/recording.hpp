// What a recording has besides its samples, and how an array remembers that.
#pragma once

#include <optional>
#include <string>

#include "lanefold/provenance.hpp"

namespace lanefold::io {

struct SampleFormat {
  enum class Kind { signed_integer, unsigned_integer, real };
  Kind kind;
  int bits;

  /// Such as "int24".
  [[nodiscard]] std::string name() const;
  /// The narrowest type that holds the samples.
  [[nodiscard]] DType dtype() const;
  /// The value of silence, and how far full scale is from it.
  [[nodiscard]] double silence() const;
  [[nodiscard]] double full_scale() const;

  friend bool operator==(const SampleFormat&, const SampleFormat&) = default;
};

struct Recording {
  /// Frames per second.
  std::optional<double> rate{};
  /// Set for audio.
  std::optional<SampleFormat> format{};
};

void add_to(detail::Provenance& provenance, const Recording& recording);
/// The same elements, in an array whose provenance is `recording`.
AnyArray marked(const AnyArray& array, const Recording& recording);

}  // namespace lanefold::io
