// Arrays that are files of their own, in a folder, a zip file or a tar file.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "io/archive/archives.hpp"
#include "io/array/npy_header.hpp"
#include "io/array/sigmf.hpp"
#include "io/extension.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;

std::string without_extension(const std::string& name) { return name.substr(0, name.rfind('.')); }

/// Adds the recordings, and gives the names of the members that they are made of.
std::set<std::string> add_recordings(Listing& listing, const std::vector<Member>& members) {
  std::vector<const Member*> metadata;
  std::map<fs::path, int> stems;
  for (const Member& member : members) {
    if (!member.open || extension_of(member.name) != sigmf_meta_extension) continue;
    metadata.push_back(&member);
    ++stems[fs::path(member.name).stem()];
  }
  if (metadata.empty()) return {};
  std::map<std::string_view, const Member*> by_name;
  for (const Member& member : members) by_name[member.name] = &member;

  std::set<std::string> used;
  for (const Member* meta : metadata) {
    const fs::path path = meta->name;
    const SigmfMetadata facts =
        naming(in_quotes(meta->name), [&] { return parse_sigmf_metadata(meta->open()); });
    const std::string data = facts.dataset.empty()
                                 ? without_extension(meta->name).append(sigmf_data_extension)
                                 : (path.parent_path() / facts.dataset).string();
    const auto found = by_name.find(data);
    const auto open = found != by_name.end() ? found->second->open : nullptr;
    // Archives put their recordings in folders whose names say nothing more.
    const std::string name =
        stems[path.stem()] == 1 ? path.stem().string() : without_extension(meta->name);
    if (!open) refuse("array " + in_quotes(name) + ": its file " + in_quotes(data) + " is missing");
    listing.add(name, [open, facts] { return facts.samples_in(open()); }, {.rate = facts.rate});
    used.insert({meta->name, data});
  }
  return used;
}

/// A file of records gives an entry for each field.
void add_npy(Listing& listing, const std::string& name, const std::function<InputFile()>& open,
             std::optional<DType> opaque) {
  listing.attempt(name, [&] {
    const InputFile file = open();
    const NpyHeader header = parse_npy_header(file, opaque);
    if (header.fields.empty()) {
      return listing.add_array(name, header.samples_in(file),
                               [open, opaque] { return npy_samples(open(), opaque); });
    }
    const auto shared = std::make_shared<const NpyHeader>(header);
    for (const NpyField& field : shared->fields) {
      listing.add(name + "." + field.name, [open, shared, &field, opaque] {
        return shared->field_in(open(), field, opaque);
      });
    }
  });
}

bool holds_named_arrays(const std::string& name) {
  constexpr std::array extensions{".npz", ".safetensors", ".h5", ".hdf5", ".nc", ".nc4", ".sigmf"};
  return std::ranges::count(extensions, extension_of(name)) > 0;
}

}  // namespace

bool is_litter(std::string_view name) {
  const std::string_view base = name.substr(name.rfind('/') + 1);
  return base.starts_with("._") || base == ".DS_Store" || base == "Thumbs.db" ||
         base == "desktop.ini";
}

Listing list_members(std::vector<Member> members, std::optional<DType> opaque) {
  std::erase_if(members, [](const Member& member) { return is_litter(member.name); });
  Listing listing;
  const std::set<std::string> used = add_recordings(listing, members);
  listing.is_one_array = listing.entries.size() == 1;
  for (const Member& member : members) {
    if (used.contains(member.name)) continue;
    if (member.open && (extension_of(member.name) == ".npy" || member.name == ".npy")) {
      listing.is_one_array = false;
      add_npy(listing, without_extension(member.name), member.open, opaque);
    } else if (holds_named_arrays(member.name)) {
      listing.add_other(member.name, ArrayEntry::Kind::unread,
                        "it has named arrays of its own; give it as a file");
    } else if (is_sigmf(member.name) || extension_of(member.name) == ".npy") {
      listing.add_other(member.name, ArrayEntry::Kind::unread,
                        member.open ? "its metadata is missing" : "it is not a regular file");
    } else {
      listing.add_other(member.name, ArrayEntry::Kind::skipped, "it is not a .npy file");
    }
  }
  return listing;
}

}  // namespace lanefold::io
