// The arrays in a folder and below it. Every file that is not read gets an entry that says why.
#include <algorithm>
#include <set>

#include "io/archive/archives.hpp"
#include "io/extension.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;

bool is_array_file(const std::string& name) {
  return extension_of(name) == ".npy" || is_sigmf(name);
}
bool is_tensor_file(const std::string& name) { return extension_of(name) == ".safetensors"; }
bool is_tensor_index(const std::string& name) {
  return is_shard_index(name) &&
         fs::path(name).filename().native().find(".safetensors.") != std::string::npos;
}

class FolderWalker {
 public:
  explicit FolderWalker(const fs::path& path) : root_(fs::absolute(path) / "") {}

  Listing list(std::optional<DType> opaque) && {
    add_folder("");
    const bool has_arrays = std::ranges::any_of(members_, is_array_file, &Member::name);
    if (!has_arrays && !has_tensors_)
      refuse("is a folder with no .npy, SigMF or safetensors files");
    std::ranges::sort(members_, {}, &Member::name);
    Listing all = list_members(std::move(members_), opaque);
    all.append(std::move(others_), "");
    return all;
  }

 private:
  /// `prefix` is the folder's path within the root and a slash, or nothing for the root.
  void add_folder(const std::string& prefix) {
    if (std::ssize(ancestors_) >= deepest_nesting)
      refuse("its folders are nested more than " + std::to_string(deepest_nesting) + " deep");
    ancestors_.push_back(fs::canonical(root_ / prefix));
    std::vector<Member> files;
    std::set<std::string> folders;
    for (const fs::directory_entry& each : fs::directory_iterator(root_ / prefix)) {
      const std::string name = prefix + each.path().filename().native();
      std::error_code broken_link;
      if (each.is_directory(broken_link)) {
        folders.insert(name);
      } else if (!is_litter(name)) {
        Member& file = files.emplace_back(Member{name, {}});
        if (each.is_regular_file(broken_link))
          file.open = [path = each.path().native()] { return InputFile(path); };
      }
    }
    const auto is_taken = [this](const Member& file) { return taken_.contains(file.name); };
    std::erase_if(files, is_taken);  // shards may lie below their index
    take_checkpoint(prefix, files);
    std::erase_if(files, is_taken);
    std::ranges::move(files, std::back_inserter(members_));
    for (const std::string& name : folders) {
      if (name[prefix.size()] == '.') {
        others_.add_other(name + "/", ArrayEntry::Kind::skipped, "it is a hidden folder");
      } else if (leads_back(name)) {
        others_.add_other(name + "/", ArrayEntry::Kind::skipped,
                          "it is a link to a folder that holds it");
      } else {
        add_folder(name + "/");
      }
    }
    ancestors_.pop_back();
  }

  [[nodiscard]] bool leads_back(const std::string& name) const {
    const fs::path target = fs::canonical(root_ / name);
    return std::ranges::any_of(ancestors_, [&target](const fs::path& ancestor) {
      return std::ranges::mismatch(target, ancestor).in1 == target.end();
    });
  }

  /// If one folder's `files` have a checkpoint, adds its tensors, and leaves only files of arrays.
  void take_checkpoint(const std::string& prefix, std::vector<Member>& files) {
    const auto names_of = [&files](bool (*is_wanted)(const std::string&)) {
      std::set<std::string> names;
      for (const Member& file : files) {
        if (is_wanted(file.name)) names.insert(file.name);
      }
      return names;
    };
    const std::set<std::string> indexes = names_of(is_tensor_index);
    const std::set<std::string> choices = indexes.empty() ? names_of(is_tensor_file) : indexes;
    if (choices.empty()) return;
    has_tensors_ = true;
    const std::string& first = *choices.begin();
    if (choices.size() > 1 && prefix.empty())
      refuse("the folder holds " + in_quotes(first) +
             " and other arrays too; name the file to read");
    if (choices.size() > 1) return;

    const fs::path path = root_ / first;
    others_.append(
        naming(detail::printable(first),
               [&] { return indexes.empty() ? list_safetensors(path) : list_shards(path); }),
        prefix);
    taken_.insert(first);
    if (!indexes.empty()) {
      for (const std::string& shard : shards_of(path))
        taken_.insert((fs::path(prefix) / shard).lexically_normal());
    }
    // Models come with their settings, and with copies of the weights in other formats.
    std::ranges::sort(files, {}, &Member::name);
    std::erase_if(files, [&](const Member& file) {
      if (is_tensor_file(file.name) || is_array_file(file.name)) return false;
      if (file.name != first)
        others_.add_other(file.name, ArrayEntry::Kind::skipped, "it is not part of the checkpoint");
      return true;
    });
  }

  fs::path root_;
  std::vector<fs::path> ancestors_;
  std::vector<Member> members_;
  std::set<std::string> taken_;  ///< the files of checkpoints
  Listing others_;               ///< all that does not come from `members_`
  bool has_tensors_ = false;
};

}  // namespace

Listing list_folder(const fs::path& path, std::optional<DType> opaque) {
  return FolderWalker(path).list(opaque);
}

}  // namespace lanefold::io
