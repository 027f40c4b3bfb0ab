#include "io/samples.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "lanefold/elementwise.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io {
namespace {

static_assert(std::endian::native == std::endian::little);

template <std::size_t Width>
void reverse_each(std::span<char> data) {
  for (std::size_t i = 0; i < data.size(); i += Width) std::reverse(&data[i], &data[i] + Width);
}

/// Bytes of samples that this process may rewrite, aligned for any type.
struct Bytes {
  std::span<char> data;
  std::shared_ptr<const void> owner;
};

Bytes mapped(const OpenFile& file, std::uint64_t offset, std::size_t length, DType type) {
  const MappedFile part(file, offset, length);
  char* data = part.data();
  if (offset % itemsize(type) != 0)
    data = static_cast<char*>(std::memmove(part.memory().get(), data, length));
  return {{data, length}, part.memory()};
}

/// Copies a run of bytes from each point of a grid, with a small part of the file mapped at a time.
Bytes gathered(const OpenFile& file, std::uint64_t first, std::size_t run, const Shape& grid,
               const Strides& steps) {
  constexpr std::size_t window_bytes = std::size_t{16} << 20;
  const std::size_t runs = data_bytes(DType::uint8, grid);
  const auto memory = std::make_shared<AnyArray>(Device(), DType::uint8, Shape(runs * run));
  const std::span all(static_cast<char*>(memory->data()), runs * run);
  std::optional<MappedFile> window;
  std::uint64_t window_start = 0;
  Dims index(std::vector<int>(grid.rank()));
  std::uint64_t offset = first;
  for (std::size_t done = 0; done < all.size(); done += run) {
    if (!window || offset + run > window_start + window->bytes().size()) {
      window.emplace(file, offset, std::max(run, window_bytes));
      window_start = offset;
    }
    std::memcpy(&all[done], window->data() + (offset - window_start), run);
    for (int axis = grid.rank(); axis-- > 0;) {
      offset += steps[axis];
      if (++index[axis] < grid[axis]) break;
      offset -= steps[axis] * std::exchange(index[axis], 0);
    }
  }
  return {all, memory};
}

AnyArray decoded(const Bytes& bytes, const SampleType& type, const Shape& shape) {
  if (type.stored == DType::bool_) {
    // A page that is already right is left untouched, so that it is never copied.
    for (char& truth : bytes.data) {
      if (static_cast<unsigned char>(truth) > 1) truth = 1;
    }
  }
  if (type.order == ByteOrder::big) swap_bytes(bytes.data, type.stored);
  const auto as = [&](const Shape& lengths) {
    return AnyArray::borrow(bytes.data.data(), type.stored, lengths, {}, Device(), bytes.owner);
  };
  if (!type.integer_iq) return as(shape);

  const AnyArray parts = as(Shape(bytes.data.size() / itemsize(type.stored)));
  const AnyArray floats = eval(cast(parts, promote(type.stored, DType::float32)));
  return AnyArray::borrow(floats.data(), detail::pair_of(floats.dtype()), shape, {}, Device(),
                          std::make_shared<AnyArray>(floats));
}

}  // namespace

Samples::Samples(OpenFile file, std::uint64_t offset, SampleType type, const Shape& shape,
                 bool column_major)
    : file_(std::move(file)),
      offset_(offset),
      type_(type),
      shape_(shape),
      column_major_(column_major) {
  require_data(data_bytes(type.stored, shape) * (type.integer_iq ? 2 : 1), file_.size() - offset);
}

DType Samples::dtype() const {
  return type_.integer_iq ? detail::pair_of(promote(type_.stored, DType::float32)) : type_.stored;
}

Dims Samples::in_file_order(Dims dims) const {
  if (column_major_) std::reverse(&dims[0], &dims[0] + dims.rank());
  return dims;
}

AnyArray Samples::read(const Dims& start, const Shape& extent) const {
  if (data_bytes(dtype(), extent) == 0) return {Device(), dtype(), extent};
  const Shape whole = in_file_order(shape_);
  const Dims corner = in_file_order(start);
  const Shape part = in_file_order(extent);

  // The last axes, up to one that is cut, make a run of adjacent bytes; the others a grid of runs.
  Shape grid = part;
  Strides steps = part;
  std::uint64_t first = offset_;
  auto step = static_cast<std::int64_t>(type_.width());
  std::int64_t run = step;
  for (int axis = whole.rank(); axis-- > 0; step *= whole[axis]) {
    steps[axis] = step;
    first += corner[axis] * step;
    if (run == step) run *= std::exchange(grid[axis], 1);
  }
  const Bytes bytes = data_bytes(DType::uint8, grid) == 1
                          ? mapped(file_, first, run, type_.stored)
                          : gathered(file_, first, run, grid, steps);
  const AnyArray array = decoded(bytes, type_, part);
  return column_major_ ? array.transpose() : array;
}

std::size_t data_bytes(DType type, const Shape& shape) {
  // Lengths of 0 are left out of the product, so that an empty array's strides fit too.
  auto bytes = static_cast<std::int64_t>(itemsize(type));
  for (const std::int64_t length : shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(length, 1), &bytes)) {
      refuse("the shape " + to_string(shape) + " is too large for any array");
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

void swap_bytes(std::span<char> data, DType type) {
  const std::size_t width = itemsize(detail::part_of(type));
  if (width == 2) reverse_each<2>(data);
  if (width == 4) reverse_each<4>(data);
  if (width == 8) reverse_each<8>(data);
}

}  // namespace lanefold::io
