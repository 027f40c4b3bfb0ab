#pragma once

#include <cstddef>
#include <string>

#include "io/input_file.hpp"
#include "lanefold/base/dtype.hpp"
#include "lanefold/base/shape.hpp"

namespace lanefold::io {

struct NpyHeader {
  DType type{};
  ByteOrder order{};
  bool fortran_order = false;
  Shape shape;
  /// Where the elements start in the file.
  std::size_t data_offset = 0;
};

/// Reads the header of a .npy file of version 1, 2 or 3.
NpyHeader parse_npy_header(const InputFile& file);

/// What comes before row-major, little-endian elements in a .npy file.
std::string format_npy_header(DType type, const Shape& shape);

}  // namespace lanefold::io
