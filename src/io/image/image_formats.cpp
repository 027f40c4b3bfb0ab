// What the header of each image format says about its samples.
#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <string>

#include "io/image/image.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

/// Takes the next number off a PNM header, passing spaces and comments.
std::uint32_t take_pnm_number(std::string_view& rest) {
  const auto skip_to = [&rest](std::size_t at) { rest.remove_prefix(std::min(at, rest.size())); };
  const auto skip_spaces = [&] { skip_to(rest.find_first_not_of(" \t\r\n\v\f")); };
  for (skip_spaces(); rest.starts_with('#'); skip_spaces()) skip_to(rest.find_first_of("\r\n"));
  require_header(rest, 1);
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
  if (error != std::errc{} || value == 0) {
    refuse("damaged PNM header: expected a number from 1 to 2^32 - 1");
  }
  skip_to(end - rest.data());
  return value;
}

bool has_png_chunk(std::string_view bytes, std::string_view name) {
  constexpr std::size_t first_chunk = 8;
  constexpr std::size_t framing = 12;
  for (std::size_t at = first_chunk; at + framing <= bytes.size();
       at += framing + header_field(bytes, at, 4, ByteOrder::big)) {
    if (bytes.substr(at + 4, 4) == name) return true;
  }
  return false;
}

}  // namespace

AnyArray read_png(const InputFile& file) {
  const std::string bytes = file.read();
  const std::uint64_t colour_type = header_field(bytes, 25, 1);
  const bool palette = (colour_type & 1) != 0;
  return decode_image(bytes,
                      {.format = "PNG",
                       .width = header_field(bytes, 16, 4, ByteOrder::big),
                       .height = header_field(bytes, 20, 4, ByteOrder::big),
                       .colour = (colour_type & 2) != 0,
                       // Outside a palette, tRNS names one transparent colour and stores no alpha.
                       .alpha = (colour_type & 4) != 0 || (palette && has_png_chunk(bytes, "tRNS")),
                       .bits = palette ? 8 : static_cast<int>(header_field(bytes, 24, 1))});
}

AnyArray read_bmp(const InputFile& file) {
  constexpr std::uint64_t os2_header = 12;
  constexpr std::uint64_t first_header_with_alpha = 56;
  constexpr std::uint64_t bit_fields = 3;
  std::string bytes = file.read();
  const std::uint64_t header = header_field(bytes, 14, 4);
  const std::size_t width = header == os2_header ? 2 : 4;
  // A negative height means that the top row comes first.
  const auto side = [&](std::size_t at) -> std::uint64_t {
    return std::abs(std::int64_t{static_cast<std::int32_t>(header_field(bytes, at, width))});
  };
  const bool masked = header != os2_header && header_field(bytes, 30, 4) == bit_fields;
  for (std::size_t colour = 0; masked && colour < 3; ++colour) {
    if (std::popcount(header_field(bytes, 54 + 4 * colour, 4)) > 8)
      refuse("a BMP image with more than 8 bits a channel is not read");
  }
  const ImageLayout layout{
      .format = "BMP",
      .width = side(18),
      .height = side(18 + width),
      .colour = true,
      .alpha = masked && header >= first_header_with_alpha && header_field(bytes, 66, 4) != 0,
      .bits = 8};
  if (!masked || layout.height == header_field(bytes, 22, 4)) return decode_image(bytes, layout);

  // GraphicsMagick takes bit masks only with the bottom row first.
  std::memcpy(&bytes[22], &layout.height, 4);
  return decode_image(bytes, layout).slice(0, {}, {}, -1);
}

AnyArray read_pnm(const InputFile& file) {
  const std::string bytes = file.read();
  const std::string magic = bytes.substr(0, 2);
  std::string_view rest = std::string_view(bytes).substr(magic.size());
  const std::uint32_t width = take_pnm_number(rest);
  const std::uint32_t height = take_pnm_number(rest);
  const std::uint32_t white = take_pnm_number(rest);
  if (white > 65535) refuse("damaged PNM header: the largest value is over 65535");

  // GraphicsMagick stretches samples by the stated white, so it is told that they are full range.
  const bool wide = white > 255;
  std::string unscaled = magic + "\n" + std::to_string(width) + " " + std::to_string(height) +
                         (wide ? "\n65535" : "\n255");
  unscaled += rest;
  // It also needs a space after the last number of a text image.
  if (magic == "P2" || magic == "P3") unscaled += '\n';
  return decode_image(unscaled, {.format = "PNM",
                                 .width = width,
                                 .height = height,
                                 .colour = magic == "P3" || magic == "P6",
                                 .alpha = false,
                                 .bits = wide ? 16 : 8});
}

}  // namespace lanefold::io
