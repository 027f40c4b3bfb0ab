#include "io/raw.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "io/extension.hpp"
#include "lanefold/elementwise.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io {
namespace {

static_assert(std::endian::native == std::endian::little);

template <std::size_t Width>
void reverse_each(std::span<char> data) {
  for (std::size_t i = 0; i < data.size(); i += Width) std::reverse(&data[i], &data[i] + Width);
}

struct SampleType {
  DType stored;
  ByteOrder order = ByteOrder::little;
  /// Whether a sample is two of `stored`, I and then Q, to be given as a complex float.
  bool integer_iq = false;
};

/// SigMF's types: r or c, then f, i or u and the bits, then _le or _be, which may be left out.
std::optional<SampleType> find_sigmf_type(std::string_view text) {
  const ByteOrder order = text.ends_with("_be") ? ByteOrder::big : ByteOrder::little;
  if (text.ends_with("_be") || text.ends_with("_le")) text.remove_suffix(3);
  const std::map<std::string_view, std::string> kinds{{"f", "float"}, {"i", "int"}, {"u", "uint"}};
  const bool complex = text.starts_with('c');
  if (!(complex || text.starts_with('r')) || !kinds.contains(text.substr(1, 1))) return {};
  const auto part = find_dtype(kinds.at(text.substr(1, 1)) + std::string(text.substr(2)));
  if (!part || (complex && detail::is_half(*part))) return {};
  if (complex && detail::is_float(*part)) return SampleType{detail::pair_of(*part), order};
  return SampleType{*part, order, complex};
}

SampleType sample_type(const std::string& text) {
  if (const auto type = find_dtype(text)) return {*type};
  if (const auto type = find_sigmf_type(text)) return *type;
  std::string names;
  for (const DType type : all_dtypes) names += std::string(name(type)) + ", ";
  constexpr std::size_t longest_shown = 32;
  refuse("unknown sample type '" + text.substr(0, longest_shown) + "'; the types are " + names +
         "and SigMF's, such as cu8, ci16_le or rf32_be");
}

/// `shape` with its -1, if it has one, replaced so that it has `count` elements.
Shape fitted(Shape shape, std::int64_t count, const std::string& type) {
  const std::string given = to_string(shape);
  std::optional<int> open;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] >= 0) continue;
    if (shape[axis] != -1 || open) refuse("the shape " + given + " may have one -1 and no less");
    open = axis;
    shape[axis] = 1;
  }
  const auto known = static_cast<std::int64_t>(data_bytes(DType::uint8, shape));
  if (open ? known == 0 || count % known != 0 : count != known) {
    refuse("its " + std::to_string(count) + " samples of " + type + " do not fit the shape " +
           given);
  }
  if (open) shape[*open] = count / known;
  return shape;
}

}  // namespace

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

AnyArray map_samples(const MappedFile& file, std::size_t offset, DType type, ByteOrder order,
                     const Shape& shape) {
  const std::size_t bytes = data_bytes(type, shape);
  require_data(bytes, file.bytes().size() - offset);
  char* data = file.memory().get() + offset;
  if (offset % itemsize(type) != 0) {
    // The mapping starts on a page, and the header has been read.
    data = static_cast<char*>(std::memmove(file.memory().get(), data, bytes));
  }
  if (type == DType::bool_) {
    // A page that is already right is left untouched, so that it is never copied.
    for (char& truth : std::span(data, bytes)) {
      if (static_cast<unsigned char>(truth) > 1) truth = 1;
    }
  }
  if (order == ByteOrder::big) swap_bytes({data, bytes}, type);
  return AnyArray::borrow(data, type, shape, {}, Device(), file.memory());
}

std::optional<std::string> iq_type_of(const std::filesystem::path& path) {
  const std::map<std::string, std::string> types{
      {".cu8", "cu8"},   {".ci8", "ci8"},   {".cs8", "ci8"},   {".cu16", "cu16"},
      {".ci16", "ci16"}, {".cs16", "ci16"}, {".sc16", "ci16"}, {".ci32", "ci32"},
      {".cs32", "ci32"}, {".cf32", "cf32"}, {".fc32", "cf32"}, {".cfile", "cf32"},
      {".cf64", "cf64"}};
  const auto found = types.find(extension_of(path));
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

AnyArray read_raw(const MappedFile& file, const RawLayout& layout, std::uint64_t trailing) {
  const SampleType type = sample_type(*layout.dtype);
  const std::uint64_t size = file.bytes().size();
  if (trailing > size) refuse("truncated: it is shorter than its trailing bytes");
  if (static_cast<std::uint64_t>(layout.offset) > size - trailing) {
    refuse("the offset " + std::to_string(layout.offset) + " is outside its " +
           std::to_string(size - trailing) + " bytes");
  }
  const std::uint64_t bytes = size - trailing - layout.offset;
  const std::size_t width = itemsize(type.stored) * (type.integer_iq ? 2 : 1);
  if (bytes % width != 0) {
    refuse("its " + std::to_string(bytes) + " bytes of data are not whole samples of " +
           *layout.dtype + ", which take " + std::to_string(width) + " each");
  }
  const auto count = static_cast<std::int64_t>(bytes / width);
  const Shape shape = fitted(layout.shape, count, *layout.dtype);
  if (!type.integer_iq) return map_samples(file, layout.offset, type.stored, type.order, shape);

  const AnyArray parts = map_samples(file, layout.offset, type.stored, type.order, {2 * count});
  const AnyArray floats = eval(cast(parts, promote(type.stored, DType::float32)));
  return AnyArray::borrow(floats.data(), detail::pair_of(floats.dtype()), shape, {}, Device(),
                          std::make_shared<AnyArray>(floats));
}

}  // namespace lanefold::io
