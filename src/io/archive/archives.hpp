// The readers of named arrays.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/contents.hpp"

namespace lanefold::io {

/// The most bytes in a safetensors header, the index of its shards, or the metadata of SigMF. It is
/// the limit that safetensors itself sets.
inline constexpr std::uint64_t longest_json = 100'000'000;
/// The most levels of JSON, of HDF5's groups, or of folders.
inline constexpr int deepest_nesting = 64;

inline constexpr std::string_view pytorch_refusal =
    "it is PyTorch's pickle, which is never run; save it as safetensors, or give what torch.load "
    "returns to lanefold in Python";

/// A file within a folder, a zip file or a tar file.
struct Member {
  std::string name;
  /// Null for a link or anything else that is no regular file.
  std::function<InputFile()> open;
};

std::vector<Member> zip_members(const std::filesystem::path& path);
std::vector<Member> tar_members(const std::filesystem::path& path);

/// The .npy files and SigMF recordings among them. The others are skipped.
Listing list_members(std::vector<Member> members, std::optional<DType> opaque);
/// Whether it is what a file manager leaves beside the files that it copies.
bool is_litter(std::string_view name);
/// Its members, and the tensors of a checkpoint in it or in any folder below it.
Listing list_folder(const std::filesystem::path& path, std::optional<DType> opaque);

bool starts_as_safetensors(std::string_view head);
Listing list_safetensors(const std::filesystem::path& path);
bool is_shard_index(const std::filesystem::path& path);
Listing list_shards(const std::filesystem::path& path);
/// The files that an index names.
std::set<std::string> shards_of(const std::filesystem::path& index);

Listing list_hdf5(const std::filesystem::path& path);

/// That of the named entry, or of the only one.
Recording recording_in(const Listing& listing, const std::optional<std::string>& name);

}  // namespace lanefold::io
