// Samples that lie in a file one after another, of which any part can be read.
#pragma once

#include <optional>
#include <span>

#include "io/audio/pcm.hpp"
#include "io/input_file.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

struct SampleType {
  DType stored;
  ByteOrder order = ByteOrder::little;
  /// Whether a sample is two of `stored`, I and then Q, to be given as a complex float.
  bool integer_iq = false;
  /// Set if the samples are integers that do not fill `stored`, or the bytes that they are kept in.
  std::optional<PcmLayout> packed{};
  /// The bytes from one sample to the next, if other data lies between them.
  std::optional<std::size_t> pitch{};

  /// The bytes of one sample in the file.
  [[nodiscard]] std::size_t width() const {
    return packed ? packed->bytes : itemsize(stored) * (integer_iq ? 2 : 1);
  }
};

/// Where a part of an array lies in its file: in a run of adjacent bytes from each point of a grid.
struct Runs {
  std::uint64_t first;
  std::size_t bytes;
  Shape grid;
  Strides steps;
};

class Samples {
 public:
  /// They start at `offset`, which is no more than the file's size. Refuses a file that lacks any.
  Samples(InputFile file, std::uint64_t offset, SampleType type, const Shape& shape,
          bool column_major = false);

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const InputFile& file() const { return file_; }
  [[nodiscard]] bool is_column_major() const { return column_major_; }

  /// The samples from `start`, for `extent` along each axis.
  [[nodiscard]] AnyArray read(const Dims& start, const Shape& extent) const;
  /// The same, where they lie in the file if they are adjacent there and need no conversion.
  [[nodiscard]] AnyArray map(const Dims& start, const Shape& extent) const;

 private:
  [[nodiscard]] Runs runs_of(const Dims& start, const Shape& extent) const;
  [[nodiscard]] Dims in_file_order(Dims dims) const;

  InputFile file_;
  std::uint64_t offset_;
  SampleType type_;
  Shape shape_;
  bool column_major_;
};

/// The bytes that an array takes. Refuses a shape that no array can have.
std::size_t data_bytes(DType type, const Shape& shape);

/// Reverses the bytes of each number in `data`, or of each part of a pair.
void swap_bytes(std::span<char> data, DType type);

}  // namespace lanefold::io
