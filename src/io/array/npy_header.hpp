#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/samples.hpp"
#include "lanefold/base/dtype.hpp"
#include "lanefold/base/shape.hpp"

namespace lanefold::io {

inline constexpr std::string_view npy_signature = "\x93NUMPY";
/// How the reason starts why an array of opaque elements is not read.
inline constexpr std::string_view opaque_reason = "its elements are opaque";

/// A field of a record. That of a record within it has both names, joined by a dot.
struct NpyField {
  std::string name;
  std::string description;  ///< such as "<f4"
  std::size_t offset;
  bool is_array;
};

struct NpyHeader {
  /// The elements of the file that has this header. Records are no elements.
  [[nodiscard]] Samples samples_in(const InputFile& file) const;
  [[nodiscard]] Samples field_in(const InputFile& file, const NpyField& field,
                                 std::optional<DType> opaque) const;

  DType type{};
  ByteOrder order{};
  bool fortran_order = false;
  Shape shape;
  /// Where the elements start in the file.
  std::size_t data_offset = 0;
  /// None unless it holds records other than complex numbers.
  std::vector<NpyField> fields;
  std::size_t record_bytes = 0;
};

/// Reads the header of a .npy file of version 1, 2 or 3. `opaque` is the type of elements that it
/// gives only the size of.
NpyHeader parse_npy_header(const InputFile& file, std::optional<DType> opaque);

/// What comes before row-major, little-endian elements in a .npy file.
std::string format_npy_header(DType type, const Shape& shape);

}  // namespace lanefold::io
