// Reading one array of a file.
#include <algorithm>
#include <array>
#include <variant>

#include "io/archive/archives.hpp"
#include "io/array/raw.hpp"
#include "io/extension.hpp"
#include "io/formats.hpp"
#include "io/readers.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;

Contents raw_contents(const fs::path& path, RawLayout layout) {
  if (!layout.dtype) layout.dtype = iq_type_of(path);
  if (!layout.dtype) refuse("raw samples need a dtype");
  return raw_samples(InputFile(path), layout);
}

/// Nothing if the file is an archive.
std::optional<Contents> contents_of(const fs::path& path, std::optional<DType> opaque) {
  if (iq_type_of(path)) return raw_contents(path, {});
  if (is_sigmf(path)) return sigmf_samples(path);
  const Format& format = readable_format_of(path);
  if (format.list != nullptr) return std::nullopt;
  return format.open(InputFile(path), opaque);
}

Reader only_array_of(const Archive& archive) {
  const std::span<const ArrayEntry> entries = archive.entries();
  const auto is_numeric = [](const ArrayEntry& each) {
    return each.kind != ArrayEntry::Kind::skipped;
  };
  const auto first = std::ranges::find_if(entries, is_numeric);
  const auto count = std::ranges::count_if(entries, is_numeric);
  if (count == 1) return archive.open(first->name);
  const std::string file = archive.path();
  if (count == 0) refuse(file + ": it holds no arrays");
  refuse(file + ": it holds " + std::to_string(count) + " arrays; pick one, as in " +
         in_quotes(file + ":" + first->name));
}

void check_part(const Dims& start, const Shape& extent, const Shape& shape) {
  bool inside = start.rank() == shape.rank() && extent.rank() == shape.rank();
  for (int axis = 0; inside && axis < shape.rank(); ++axis)
    inside = start[axis] >= 0 && extent[axis] >= 0 && extent[axis] <= shape[axis] - start[axis];
  if (inside) return;
  throw Error(ErrorCode::shape, "a part of shape " + to_string(extent) + " at " + to_string(start) +
                                    " is outside its shape " + to_string(shape));
}

AnyArray part_of(const Reader::State& file, const Dims& start, const Shape& extent,
                 decltype(&Samples::read) fetch) {
  return naming(file.path, [&] {
    check_part(start, extent, shape_in(file.contents));
    if (const auto* samples = std::get_if<Samples>(&file.contents))
      return marked((samples->*fetch)(start, extent), file.recording);
    if (const auto* dataset = std::get_if<Dataset>(&file.contents))
      return dataset->read(start, extent);
    AnyArray array = std::get<AnyArray>(file.contents);
    for (int axis = 0; axis < array.rank(); ++axis)
      array = array.slice(axis, start[axis], start[axis] + extent[axis]);
    return marked(array, file.recording);
  });
}

}  // namespace

Recording recording_of(const fs::path& path) {
  const Pick pick(path);
  if (!pick.name && iq_type_of(path)) return {};
  if (!pick.name && is_sigmf(path)) return {.rate = sigmf_rate(path)};
  const Format* format = format_of(pick.file);
  if (format == nullptr) return {};
  if (format->list != nullptr) return recording_in(format->list(pick.file, {}), pick.name);
  return format->recording != nullptr ? format->recording(InputFile(pick.file)) : Recording{};
}

Reader::Reader(State state) : state_(std::make_shared<State>(std::move(state))) {}

Reader::Reader(const fs::path& path) : Reader(open(path, {})) {}

Reader::Reader(const fs::path& path, const RawLayout& layout)
    : Reader(State{path, naming(path, [&] { return raw_contents(path, layout); })}) {}

Reader Reader::open(const fs::path& path, std::optional<DType> opaque) {
  if (const Pick pick(path); pick.name) return Archive(pick.file, opaque).open(*pick.name);
  std::optional<Contents> contents = naming(path, [&] { return contents_of(path, opaque); });
  if (!contents) return only_array_of(Archive(path, opaque));
  return Reader(
      State{path, *std::move(contents), naming(path, [&] { return recording_of(path); })});
}

const fs::path& Reader::path() const { return state_->path; }
DType Reader::dtype() const { return dtype_in(state_->contents); }
Shape Reader::shape() const { return shape_in(state_->contents); }

bool Reader::is_column_major() const {
  const auto* samples = std::get_if<Samples>(&state_->contents);
  return samples != nullptr && samples->is_column_major();
}

Shape Reader::chunk_shape() const {
  const auto* dataset = std::get_if<Dataset>(&state_->contents);
  return dataset != nullptr ? dataset->chunk : Shape(std::vector<int>(shape().rank(), 1));
}

bool Reader::is_sequential() const {
  const auto* samples = std::get_if<Samples>(&state_->contents);
  return samples != nullptr ? samples->file().is_packed()
                            : std::holds_alternative<Dataset>(state_->contents);
}

AnyArray Reader::read() const { return read(Dims(std::vector<int>(shape().rank())), shape()); }

AnyArray Reader::read(const Dims& start, const Shape& extent) const {
  return part_of(*state_, start, extent, &Samples::read);
}

AnyArray Reader::map(const Dims& start, const Shape& extent) const {
  return part_of(*state_, start, extent, &Samples::map);
}

void Reader::check_length() const {
  if (const auto* samples = std::get_if<Samples>(&state_->contents))
    naming(state_->path, [&] { samples->file().check_length(); });
}

AnyArray load(const fs::path& path) { return Reader(path).read(); }

AnyArray load_raw(const fs::path& path, const RawLayout& layout) {
  return Reader(path, layout).read();
}

bool is_raw(const fs::path& path) {
  if (Pick(path).name || is_sigmf(path)) return false;
  if (iq_type_of(path)) return true;
  const Format* format = naming(path, [&] { return format_of(path); });
  // Samples can start with a signature of two bytes by chance, so then the name must agree.
  constexpr std::array images{".bmp", ".pgm", ".ppm", ".pnm"};
  return format == nullptr ||
         (format->signature.size() == 2 && std::ranges::count(images, extension_of(path)) == 0);
}

std::optional<double> sample_rate(const fs::path& path) {
  return naming(path, [&] { return recording_of(path).rate; });
}

std::optional<std::string> sample_format(const fs::path& path) {
  const auto format = naming(path, [&] { return recording_of(path).format; });
  return format ? std::optional(format->name()) : std::nullopt;
}

}  // namespace lanefold::io
