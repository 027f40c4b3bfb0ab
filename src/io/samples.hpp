// Samples that lie in a file one after another, of which any part can be read.
#pragma once

#include <span>

#include "io/mapped_file.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

struct SampleType {
  DType stored;
  ByteOrder order = ByteOrder::little;
  /// Whether a sample is two of `stored`, I and then Q, to be given as a complex float.
  bool integer_iq = false;

  /// The bytes of one sample in the file.
  [[nodiscard]] std::size_t width() const { return itemsize(stored) * (integer_iq ? 2 : 1); }
};

class Samples {
 public:
  /// They start at `offset`, which is no more than the file's size. Refuses a file that lacks any.
  Samples(OpenFile file, std::uint64_t offset, SampleType type, const Shape& shape,
          bool column_major = false);

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] bool is_column_major() const { return column_major_; }

  /// The samples from `start`, for `extent` along each axis. If they are adjacent in the file, and
  /// need no conversion, the array maps them.
  [[nodiscard]] AnyArray read(const Dims& start, const Shape& extent) const;

 private:
  [[nodiscard]] Dims in_file_order(Dims dims) const;

  OpenFile file_;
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
