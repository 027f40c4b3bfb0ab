// The tags that music players append to recordings of any format.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace lanefold::io {

inline constexpr std::size_t id3v1_bytes = 128;
/// One more than ID3v1 has, since its signature is too short to be trusted without its length.
inline constexpr std::size_t longest_tag_signature = id3v1_bytes + 1;

/// `rest` is the rest of the file, or `longest_tag_signature` bytes of it.
inline bool starts_with_tag(std::string_view rest) {
  constexpr std::array signatures{"ID3\2", "ID3\3", "ID3\4", "TAG+", "APETAGEX", "LYRICSBEGIN"};
  return (rest.starts_with("TAG") && rest.size() == id3v1_bytes) ||
         std::ranges::any_of(signatures, [&](const char* each) { return rest.starts_with(each); });
}

}  // namespace lanefold::io
