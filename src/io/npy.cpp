#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "io/npy_header.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

static_assert(std::endian::native == std::endian::little);

std::size_t data_bytes(const NpyHeader& header) {
  // Lengths of 0 are left out of the product, so that an empty array's strides fit too.
  auto bytes = static_cast<std::int64_t>(itemsize(header.type));
  for (const std::int64_t length : header.shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(length, 1), &bytes)) {
      refuse("the shape " + to_string(header.shape) + " is too large for any array");
    }
  }
  return std::ranges::count(header.shape, 0) > 0 ? 0 : bytes;
}

template <std::size_t Width>
void reverse_each(std::span<char> data) {
  for (std::size_t i = 0; i < data.size(); i += Width) std::reverse(&data[i], &data[i] + Width);
}

/// Leaves a page that is already right untouched, so that it is never copied.
void make_native(std::span<char> data, const NpyHeader& header) {
  if (header.type == DType::bool_) {
    for (char& truth : data) {
      if (static_cast<unsigned char>(truth) > 1) truth = 1;
    }
  } else if (header.order == ByteOrder::big) {
    const std::size_t width = itemsize(detail::part_of(header.type));
    if (width == 2) reverse_each<2>(data);
    if (width == 4) reverse_each<4>(data);
    if (width == 8) reverse_each<8>(data);
  }
}

}  // namespace

AnyArray read_npy(const MappedFile& file) {
  const NpyHeader header = parse_npy_header(file.bytes());
  const std::size_t bytes = data_bytes(header);
  require_data(bytes, file.bytes().size() - header.data_offset);

  char* data = file.memory().get() + header.data_offset;
  if (header.data_offset % itemsize(header.type) != 0) {
    // The mapping starts on a page, and the header has been read.
    data = static_cast<char*>(std::memmove(file.memory().get(), data, bytes));
  }
  make_native({data, bytes}, header);

  Shape stored = header.shape;
  if (header.fortran_order) std::reverse(&stored[0], &stored[0] + stored.rank());
  const AnyArray array = AnyArray::borrow(data, header.type, stored, {}, Device(), file.memory());
  return header.fortran_order ? array.transpose() : array;
}

}  // namespace lanefold::io
