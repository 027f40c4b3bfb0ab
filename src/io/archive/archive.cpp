// Finding an archive's arrays by name.
#include <algorithm>
#include <unordered_map>

#include "io/archive/archives.hpp"
#include "io/array/npy_header.hpp"
#include "io/array/raw.hpp"
#include "io/formats.hpp"
#include "io/readers.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;

Listing listing_of(const fs::path& path, std::optional<DType> opaque) {
  const bool is_recording = iq_type_of(path) || is_sigmf(path);
  const auto list = is_recording ? nullptr : readable_format_of(path).list;
  if (list == nullptr) refuse("it holds one array, which has no name");
  return list(path, opaque);
}

/// The name that shares the most with `wanted`, at its start and its end.
std::string_view nearest_name(std::span<const ArrayEntry> entries, std::string_view wanted) {
  const auto shared = [wanted](const ArrayEntry& entry) {
    const std::string& name = entry.name;
    return (std::ranges::mismatch(name, wanted).in1 - name.begin()) +
           (std::mismatch(name.rbegin(), name.rend(), wanted.rbegin(), wanted.rend()).first -
            name.rbegin());
  };
  return std::ranges::max_element(entries, {}, shared)->name;
}

}  // namespace

struct Archive::State {
  fs::path path;
  Listing listing;
  std::unordered_map<std::string_view, std::size_t> places{};
};

Archive::Archive(const fs::path& path, std::optional<DType> opaque) {
  naming(path, [&] {
    const auto state = std::make_shared<State>(State{path, listing_of(path, opaque)});
    state->places.reserve(state->listing.entries.size());
    for (const ArrayEntry& entry : state->listing.entries) {
      if (!state->places.emplace(entry.name, state->places.size()).second)
        refuse("two entries have the name " + in_quotes(entry.name));
    }
    state_ = state;
  });
}

const fs::path& Archive::path() const { return state_->path; }
std::span<const ArrayEntry> Archive::entries() const { return state_->listing.entries; }

Reader Archive::open(std::string_view name) const {
  auto found = state_->places.find(name);
  // HDF5's own tools put a slash in front.
  if (found == state_->places.end() && name.starts_with('/'))
    found = state_->places.find(name.substr(1));
  if (found == state_->places.end()) {
    refuse(
        path().string() + ": it has no array " + in_quotes(name) +
        (entries().empty() ? "" : "; the nearest is " + in_quotes(nearest_name(entries(), name))));
  }
  return open(entries()[found->second]);
}

Reader Archive::open(const ArrayEntry& entry) const {
  const std::less<> is_before;
  if (is_before(&entry, entries().data()) ||
      !is_before(&entry, entries().data() + entries().size()))
    return open(entry.name);
  const Listing::Source& source = state_->listing.sources[&entry - entries().data()];
  const fs::path both = path().native() + ":" + detail::printable(entry.name);
  return naming(both, [&] {
    if (entry.kind != ArrayEntry::Kind::array) refuse(entry.reason);
    Contents contents = source.open();
    if (dtype_in(contents) != entry.dtype || shape_in(contents) != entry.shape)
      refuse("it changed while it was being read");
    return Reader(Reader::State{both, std::move(contents), source.recording});
  });
}

Recording recording_in(const Listing& listing, const std::optional<std::string>& name) {
  for (std::size_t i = 0; i < listing.entries.size(); ++i) {
    const ArrayEntry& entry = listing.entries[i];
    if (name ? entry.name == *name : listing.is_one_array && entry.kind == ArrayEntry::Kind::array)
      return listing.sources[i].recording;
  }
  return {};
}

bool is_archive(const fs::path& path) {
  if (Pick(path).name || iq_type_of(path) || is_sigmf(path)) return false;
  return naming(path, [&] {
    const Format* format = format_of(path);
    if (format == nullptr || format->list == nullptr) return false;
    // Only these are listed here, since a folder or a .npz may have very many entries.
    const bool may_be_one = path.filename().native().find(".sigmf") != std::string::npos;
    return !may_be_one || !format->list(path, {}).is_one_array;
  });
}

bool has_opaque_elements(const fs::path& path) {
  const Pick pick(path);
  if (iq_type_of(pick.file) || is_sigmf(pick.file)) return false;
  return naming(pick.file, [&] {
    const Format* format = format_of(pick.file);
    Listing listing;
    if (format != nullptr && format->list != nullptr) listing = format->list(pick.file, {});
    try {
      if (format != nullptr && format->signature == npy_signature)
        listing.add("", [&] { return format->open(InputFile(pick.file), {}); });
    } catch (const Error&) {
      // A damaged header does not say so.
    }
    return std::ranges::any_of(listing.entries, [](const ArrayEntry& entry) {
      return entry.reason.starts_with(opaque_reason);
    });
  });
}

}  // namespace lanefold::io
