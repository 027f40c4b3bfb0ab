#include "io/samples.hpp"

#include <algorithm>
#include <bit>

#include "lanefold/elementwise.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io {
namespace {

static_assert(std::endian::native == std::endian::little);

template <std::size_t Width>
void reverse_each(std::span<char> data) {
  for (std::size_t i = 0; i < data.size(); i += Width) std::reverse(&data[i], &data[i] + Width);
}

void gather(const InputFile& file, const Runs& runs, std::span<char> all) {
  const auto& [first, run, grid, steps] = runs;
  // A system call costs about as much as copying a page, so shorter runs come from a window.
  constexpr std::size_t window_bytes = 4096;
  std::string window;
  std::uint64_t window_start = 0;
  Dims index(std::vector<int>(grid.rank()));
  std::uint64_t offset = first;
  for (std::size_t done = 0; done < all.size(); done += run) {
    if (run >= window_bytes || run == all.size() || file.is_packed()) {
      file.read(offset, all.subspan(done, run));
    } else {
      if (offset + run > window_start + window.size())
        window = file.read(window_start = offset, window_bytes);
      window.copy(&all[done], run, offset - window_start);
    }
    for (int axis = grid.rank(); axis-- > 0;) {
      offset += steps[axis];
      if (++index[axis] < grid[axis]) break;
      offset -= steps[axis] * std::exchange(index[axis], 0);
    }
  }
}

/// The memory of `array` as other elements.
AnyArray reinterpreted(const AnyArray& array, DType type, const Shape& shape) {
  return AnyArray::borrow(array.data(), type, shape, {}, Device(),
                          std::make_shared<AnyArray>(array));
}

/// May rewrite `bytes`.
AnyArray decoded(const View<std::uint8_t>& bytes, const SampleType& type, const Shape& shape) {
  const std::span data(reinterpret_cast<char*>(bytes.data()), bytes.size());
  if (type.packed) return unpack_pcm(data, *type.packed, type.order, type.stored).reshape(shape);
  if (type.stored == DType::bool_) run(into(bytes, minimum(bytes, 1)));
  if (type.order == ByteOrder::big) swap_bytes(data, type.stored);
  if (!type.integer_iq) return reinterpreted(bytes, type.stored, shape);

  const AnyArray parts =
      reinterpreted(bytes, type.stored, Shape(data.size() / itemsize(type.stored)));
  const AnyArray floats = eval(cast(parts, promote(type.stored, DType::float32)));
  return reinterpreted(floats, detail::pair_of(floats.dtype()), shape);
}

}  // namespace

Samples::Samples(InputFile file, std::uint64_t offset, SampleType type, const Shape& shape,
                 bool column_major)
    : file_(std::move(file)),
      offset_(offset),
      type_(type),
      shape_(shape),
      column_major_(column_major) {
  const std::size_t count = data_bytes(type.stored, shape) / itemsize(type.stored);
  require_data(count * type.width(), file_.size() - offset);
}

DType Samples::dtype() const {
  return type_.integer_iq ? detail::pair_of(promote(type_.stored, DType::float32)) : type_.stored;
}

Dims Samples::in_file_order(Dims dims) const {
  if (column_major_) std::reverse(&dims[0], &dims[0] + dims.rank());
  return dims;
}

Runs Samples::runs_of(const Dims& start, const Shape& extent) const {
  const Shape whole = in_file_order(shape_);
  const Dims corner = in_file_order(start);
  const Shape part = in_file_order(extent);

  // The last axes, up to one that is cut, make a run of adjacent bytes; the others a grid of runs.
  Shape grid = part;
  Strides steps = part;
  std::uint64_t first = offset_;
  auto step = static_cast<std::int64_t>(type_.pitch.value_or(type_.width()));
  auto run = static_cast<std::int64_t>(type_.width());
  for (int axis = whole.rank(); axis-- > 0; step *= whole[axis]) {
    steps[axis] = step;
    first += corner[axis] * step;
    if (run == step) run *= std::exchange(grid[axis], 1);
  }
  return {first, static_cast<std::size_t>(run), grid, steps};
}

AnyArray Samples::read(const Dims& start, const Shape& extent) const {
  if (data_bytes(dtype(), extent) == 0) return {Device(), dtype(), extent};
  const Runs runs = runs_of(start, extent);
  const Array<std::uint8_t> bytes(Device(), Shape(detail::element_count(runs.grid) * runs.bytes));
  gather(file_, runs, std::span(reinterpret_cast<char*>(bytes.data()), bytes.size()));
  const AnyArray array = decoded(bytes, type_, in_file_order(extent));
  return column_major_ ? array.transpose() : array;
}

AnyArray Samples::map(const Dims& start, const Shape& extent) const {
  const bool is_usable = !type_.packed && !type_.integer_iq && type_.order == ByteOrder::little &&
                         type_.stored != DType::bool_ &&
                         file_.can_map(offset_, itemsize(detail::part_of(type_.stored)));
  // A copy of fewer bytes takes less time than making a mapping and undoing it.
  constexpr std::size_t least_mapped = 128 << 10;
  if (!is_usable || data_bytes(dtype(), extent) < least_mapped) return read(start, extent);
  const Runs runs = runs_of(start, extent);
  if (detail::element_count(runs.grid) > 1) return read(start, extent);
  const std::shared_ptr<char> memory = file_.map(runs.first, runs.bytes);
  const AnyArray array =
      AnyArray::borrow(memory.get(), type_.stored, in_file_order(extent), {}, Device(), memory);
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
