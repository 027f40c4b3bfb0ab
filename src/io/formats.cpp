#include "io/formats.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "io/archive/archives.hpp"
#include "io/array/npy_header.hpp"
#include "io/extension.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

namespace fs = std::filesystem;

template <auto Read>
Contents opened(const InputFile& file, std::optional<DType> /*opaque*/) {
  return Read(file);
}

Contents opened_npy(const InputFile& file, std::optional<DType> opaque) {
  return npy_samples(file, opaque);
}

template <auto List>
Listing listed(const fs::path& path, std::optional<DType> /*opaque*/) {
  return List(path);
}

template <auto Members>
Listing listed_members(const fs::path& path, std::optional<DType> opaque) {
  return list_members(Members(path), opaque);
}

constexpr Format folder{.signature = "", .list = list_folder};
constexpr Format safetensors{.signature = "", .list = listed<list_safetensors>};
constexpr Format shard_index{.signature = "", .list = listed<list_shards>};
constexpr Format tar{.signature = "", .list = listed_members<tar_members>};
constexpr Format hdf5{.signature = "\x89HDF\r\n\x1a\n", .list = listed<list_hdf5>};
constexpr std::string_view classic_netcdf =
    "classic NetCDF is not read; convert it to NetCDF-4 with `nccopy -k nc4`";

constexpr std::array formats_by_signature{
    Format{npy_signature, opened_npy},
    Format{"RIFF????WAVE", opened<read_wav>, wav_recording},
    Format{"RIFX????WAVE", opened<read_wav>, wav_recording},
    Format{"RF64????WAVE", opened<read_wav>, wav_recording},
    Format{"BW64????WAVE", opened<read_wav>, wav_recording},
    Format{"fLaC", opened<read_flac>, flac_recording},
    Format{"\x89PNG", opened<read_png>},
    Format{"BM", opened<read_bmp>},
    Format{"P2", opened<read_pnm>},
    Format{"P3", opened<read_pnm>},
    Format{"P5", opened<read_pnm>},
    Format{"P6", opened<read_pnm>},
    Format{.signature = "PK\3\4", .list = listed_members<zip_members>},
    Format{.signature = "PK\5\6", .list = listed_members<zip_members>},
    hdf5,
    Format{.signature = "CDF\1", .refusal = classic_netcdf},
    Format{.signature = "CDF\2", .refusal = classic_netcdf},
    Format{.signature = "CDF\5", .refusal = classic_netcdf},
    Format{.signature = "GGUF", .refusal = "GGUF is not read; convert it to safetensors"},
    Format{.signature = "\x80\2\x8a\x0a\x6c\xfc\x9c\x46", .refusal = pytorch_refusal},
    Format{.signature = "version https://git-lfs",
           .refusal = "it is a Git LFS pointer, not the data; run `git lfs pull`"},
};

bool starts_with(std::string_view bytes, std::string_view signature) {
  return std::ranges::equal(signature, bytes.substr(0, signature.size()),
                            [](char want, char got) { return want == '?' || want == got; });
}

/// The signature may follow a block of the user's, as it does in MATLAB's files.
bool has_hdf5_after_user_block(const InputFile& file) {
  constexpr std::uint64_t largest_block = 1 << 20;
  for (std::uint64_t at = 512; at <= largest_block && at < file.size(); at *= 2) {
    if (file.read(at, hdf5.signature.size()) == hdf5.signature) return true;
  }
  return false;
}

/// Why a file is not what its name says; empty if the name says nothing.
std::string_view complaint_about(const fs::path& path) {
  constexpr std::string_view not_hdf5 = "truncated or damaged: it does not start as HDF5 does";
  constexpr std::string_view pickle =
      "a pickle is never run; save the arrays as safetensors or .npz";
  const std::map<std::string, std::string_view> complaints{
      {".npy", "truncated or damaged: it does not start as a .npy file does"},
      {".npz", "truncated or damaged: it does not start as a .npz file does"},
      {".h5", not_hdf5},
      {".hdf5", not_hdf5},
      {".nc", not_hdf5},
      {".nc4", not_hdf5},
      {".pkl", pickle},
      {".pickle", pickle},
      {".pt", pickle},
      {".pth", pickle},
      {".gz", "a compressed file is not read; unpack it with gunzip"},
      {".xz", "a compressed file is not read; unpack it with unxz"}};
  const auto found = complaints.find(extension_of(path));
  return found == complaints.end() ? "" : found->second;
}

}  // namespace

const Format* format_of(const fs::path& path) {
  if (fs::is_directory(path)) return &folder;
  const InputFile file(path);
  constexpr std::size_t tar_signature_at = 257;
  const std::string head = file.read(flac_start(file), tar_signature_at + 5);
  // These come first, since a length or a name can start with a short signature by chance.
  if (starts_as_safetensors(head)) return &safetensors;
  if (head.size() > tar_signature_at && head.substr(tar_signature_at) == "ustar") return &tar;
  const std::string extension = extension_of(path);
  const Format* by_name = extension == ".safetensors" ? &safetensors
                          : extension == ".sigmf"     ? &tar
                          : is_shard_index(path)      ? &shard_index
                                                      : nullptr;
  for (const Format& format : formats_by_signature) {
    if (starts_with(head, format.signature) && (by_name == nullptr || format.signature.size() > 2))
      return &format;
  }
  return by_name != nullptr ? by_name : has_hdf5_after_user_block(file) ? &hdf5 : nullptr;
}

const Format& readable_format_of(const fs::path& path) {
  const Format* format = format_of(path);
  const std::string_view refusal = format != nullptr ? format->refusal : complaint_about(path);
  if (!refusal.empty()) refuse(std::string(refusal));
  if (format != nullptr) return *format;
  refuse(
      "unknown format; the formats read are .npy, WAV, FLAC, PNG, BMP, PGM, PPM, safetensors, "
      ".npz, HDF5, NetCDF-4, SigMF, IQ (such as .cu8, .ci16 and .cf32), and, from the command line "
      "or C++, raw samples if their dtype is given");
}

Pick::Pick(const fs::path& given) : file(given) {
  const std::string& text = given.native();
  std::error_code ignored;
  if (fs::exists(given, ignored)) return;
  // The longest file's name counts, so that `run` does not hide `run:1/a.npz`.
  for (std::size_t colon = text.size(); colon-- > 0;) {
    if (text[colon] != ':' || !fs::exists(text.substr(0, colon), ignored)) continue;
    file = text.substr(0, colon);
    name = text.substr(colon + 1);
    return;
  }
}

}  // namespace lanefold::io
