// Arrays that are files of their own, in a folder, a zip file or a tar file.
#include <algorithm>
#include <map>
#include <set>

#include "io/archive/archives.hpp"
#include "io/array/sigmf.hpp"
#include "io/extension.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;

std::string without_extension(const std::string& name) { return name.substr(0, name.rfind('.')); }

/// What a file manager leaves beside the files that it copies.
bool is_litter(const Member& member) {
  const std::string base = member.name.substr(member.name.rfind('/') + 1);
  return base.starts_with("._") || base == ".DS_Store" || base == "Thumbs.db" ||
         base == "desktop.ini";
}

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

}  // namespace

Listing list_members(std::vector<Member> members, std::optional<DType> opaque) {
  std::erase_if(members, is_litter);
  Listing listing;
  const std::set<std::string> used = add_recordings(listing, members);
  listing.is_one_array = listing.entries.size() == 1;
  for (Member& member : members) {
    if (used.contains(member.name)) continue;
    if (member.open && extension_of(member.name) == ".npy") {
      listing.is_one_array = false;
      listing.add(without_extension(member.name),
                  [open = std::move(member.open), opaque] { return npy_samples(open(), opaque); });
    } else if (member.name == ".npy" && member.open) {
      listing.add("", [open = member.open, opaque] { return npy_samples(open(), opaque); });
    } else if (is_sigmf(member.name) || extension_of(member.name) == ".npy") {
      listing.add_other(member.name, ArrayEntry::Kind::unread,
                        member.open ? "its metadata is missing" : "it is not a regular file");
    } else {
      listing.add_other(member.name, ArrayEntry::Kind::skipped, "it is not a .npy file");
    }
  }
  return listing;
}

Listing list_folder(const fs::path& path, std::optional<DType> opaque) {
  const fs::path folder = fs::absolute(path) / "";
  std::vector<Member> members;
  std::vector<fs::path> indexes;
  std::vector<fs::path> checkpoints;
  bool has_arrays = false;
  for (fs::recursive_directory_iterator each(folder), end; each != end; ++each) {
    const fs::path& file = each->path();
    if (each.depth() >= deepest_nesting)
      refuse("its folders are nested more than " + std::to_string(deepest_nesting) + " deep");
    if (!each->is_symlink() && each->is_directory()) {
      if (file.filename().native().starts_with('.')) each.disable_recursion_pending();
      continue;
    }
    Member member{file.native().substr(folder.native().size()), {}};
    if (is_litter(member)) continue;
    if (each->is_regular_file()) member.open = [name = file.native()] { return InputFile(name); };
    has_arrays |= extension_of(file) == ".npy" || is_sigmf(file);
    if (each.depth() == 0 && is_shard_index(file)) indexes.push_back(file);
    if (each.depth() == 0 && extension_of(file) == ".safetensors") checkpoints.push_back(file);
    members.push_back(std::move(member));
  }
  std::erase_if(indexes, [](const fs::path& file) {
    return file.filename().native().find(".safetensors.") == std::string::npos;
  });
  const std::vector<fs::path>& choices = indexes.empty() ? checkpoints : indexes;
  if (choices.empty()) {
    if (!has_arrays) refuse("is a folder with no .npy, SigMF or safetensors files");
    std::ranges::sort(members, {}, &Member::name);
    return list_members(std::move(members), opaque);
  }
  const fs::path& first = *std::ranges::min_element(choices);
  if (choices.size() > 1 || has_arrays) {
    refuse("the folder holds " + in_quotes(first.filename().native()) +
           " and other arrays too; name the file to read");
  }
  return naming(first.filename(),
                [&] { return indexes.empty() ? list_safetensors(first) : list_shards(first); });
}

}  // namespace lanefold::io
