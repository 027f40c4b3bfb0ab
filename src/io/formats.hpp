// Telling a file's format.
#pragma once

#include <filesystem>
#include <optional>

#include "io/contents.hpp"

namespace lanefold::io {

/// A format has `open` if it holds one array, `list` if it holds named ones, or else a `refusal`.
struct Format {
  /// How the file starts; '?' stands for any byte.
  std::string_view signature;
  Contents (*open)(const InputFile&, std::optional<DType> opaque) = nullptr;
  Recording (*recording)(const InputFile&) = nullptr;
  Listing (*list)(const std::filesystem::path&, std::optional<DType> opaque) = nullptr;
  std::string_view refusal{};
};

/// Null if neither the content nor the name tells one. It does not know IQ and SigMF recordings.
const Format* format_of(const std::filesystem::path& path);

/// The same, but refuses a file that cannot be read.
const Format& readable_format_of(const std::filesystem::path& path);

/// FILE:NAME, cut at the last colon that follows the name of a file. The name is nothing if the
/// whole is a file's name, or no part of it is.
struct Pick {
  explicit Pick(const std::filesystem::path& given);

  std::filesystem::path file;
  std::optional<std::string> name;
};

}  // namespace lanefold::io
