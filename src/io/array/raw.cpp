#include "io/array/raw.hpp"

#include <map>

#include "io/extension.hpp"

namespace lanefold::io {
namespace {

/// SigMF's types: r or c, then f, i or u and the bits, then _le or _be, which may be left out.
std::optional<SampleType> find_sigmf_type(std::string_view text) {
  const ByteOrder order = text.ends_with("_be") ? ByteOrder::big : ByteOrder::little;
  if (text.ends_with("_be") || text.ends_with("_le")) text.remove_suffix(3);
  const std::map<std::string_view, std::string> kinds{{"f", "float"}, {"i", "int"}, {"u", "uint"}};
  const bool complex = text.starts_with('c');
  if (!(complex || text.starts_with('r')) || !kinds.contains(text.substr(1, 1))) return {};
  const auto part = find_dtype(kinds.at(text.substr(1, 1)) + std::string(text.substr(2)));
  if (!part || (complex && detail::is_narrow_float(*part))) return {};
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

std::optional<std::string> iq_type_of(const std::filesystem::path& path) {
  const std::map<std::string, std::string> types{
      {".cu8", "cu8"},   {".ci8", "ci8"},   {".cs8", "ci8"},   {".cu16", "cu16"},
      {".ci16", "ci16"}, {".cs16", "ci16"}, {".sc16", "ci16"}, {".ci32", "ci32"},
      {".cs32", "ci32"}, {".cf32", "cf32"}, {".fc32", "cf32"}, {".cfile", "cf32"},
      {".cf64", "cf64"}};
  const auto found = types.find(extension_of(path));
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

Samples raw_samples(const InputFile& file, const RawLayout& layout, std::uint64_t trailing) {
  const SampleType type = sample_type(*layout.dtype);
  const std::uint64_t size = file.size();
  if (trailing > size) refuse("truncated: it is shorter than its trailing bytes");
  if (static_cast<std::uint64_t>(layout.offset) > size - trailing) {
    refuse("the offset " + std::to_string(layout.offset) + " is outside its " +
           std::to_string(size - trailing) + " bytes");
  }
  const std::uint64_t bytes = size - trailing - layout.offset;
  const std::size_t width = type.width();
  if (bytes % width != 0) {
    refuse("its " + std::to_string(bytes) + " bytes of data are not whole samples of " +
           *layout.dtype + ", which take " + std::to_string(width) + " each");
  }
  const auto count = static_cast<std::int64_t>(bytes / width);
  return {file, static_cast<std::uint64_t>(layout.offset), type,
          fitted(layout.shape, count, *layout.dtype)};
}

}  // namespace lanefold::io
