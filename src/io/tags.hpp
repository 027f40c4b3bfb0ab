// The tags that music players append to recordings of any format.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace lanefold::io {

inline constexpr std::size_t id3v1_bytes = 128;
inline constexpr std::size_t id3v2_header_bytes = 10;
/// One more than ID3v1 has, since its signature is too short to be trusted without its length.
inline constexpr std::size_t longest_tag_signature = id3v1_bytes + 1;

/// `rest` is the rest of the file, or `longest_tag_signature` bytes of it.
inline bool starts_with_tag(std::string_view rest) {
  constexpr std::array signatures{"ID3\2", "ID3\3", "ID3\4", "TAG+", "APETAGEX", "LYRICSBEGIN"};
  return (rest.starts_with("TAG") && rest.size() == id3v1_bytes) ||
         std::ranges::any_of(signatures, [&](const char* each) { return rest.starts_with(each); });
}

/// The length of the ID3 tag that starts `rest`, or 0. `rest` is the rest of the file, but for
/// ID3v2 its header is enough.
inline std::size_t id3_bytes(std::string_view rest) {
  constexpr std::size_t extended_v1 = 227;
  if (rest.starts_with("TAG") && rest.size() == id3v1_bytes) return id3v1_bytes;
  if (rest.starts_with("TAG+")) return extended_v1;
  if (rest.size() < id3v2_header_bytes || !rest.starts_with("ID3") || !starts_with_tag(rest))
    return 0;
  std::size_t size = 0;
  for (const char digit : rest.substr(6, 4)) size = size << 7 | (digit & 0x7f);
  const bool has_footer = (rest[5] & 0x10) != 0;
  return size + (has_footer ? 2 : 1) * id3v2_header_bytes;
}

}  // namespace lanefold::io
