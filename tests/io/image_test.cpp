#include <zlib.h>

#include "io/image/image.hpp"
#include "loading.hpp"

namespace lanefold::test {
namespace {

using Image = Loading;

std::string octets(const std::vector<std::uint8_t>& values) { return bytes_of(values); }

const Bytef* zlib_bytes(const std::string& bytes) {
  return reinterpret_cast<const Bytef*>(bytes.data());
}

std::string chunk(const std::string& name, const std::string& data) {
  const std::string body = name + data;
  return big(std::ssize(data), 4) + body + big(crc32(0, zlib_bytes(body), body.size()), 4);
}

enum Colours : char { grey = 0, rgb = 2, palette = 3, grey_alpha = 4, rgba = 6 };

/// An image that holds one row, whatever `height` says.
std::string png(int width, char bits, Colours colours, const std::string& row,
                const std::string& chunks = "", int height = 1) {
  const std::string unfiltered = '\0' + row;
  uLongf size = compressBound(unfiltered.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, zlib_bytes(unfiltered),
           unfiltered.size());
  const std::string header = big(width, 4) + big(height, 4) + bits + char{colours} + big(0, 3);
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + chunks +
         chunk("IDAT", packed.substr(0, size)) + chunk("IEND", "");
}

/// An image one pixel wide. Bit masks, if any, make the header one of version 4.
std::string bmp(int height, int bits, const std::string& rows, std::string masks = "") {
  const bool masked = !masks.empty();
  if (masked) masks.resize(68);
  const std::int64_t header = 40 + std::ssize(masks);
  return "BM" + little(14 + header + std::ssize(rows), 8) + little(14 + header, 4) +
         little(header, 4) + little(1, 4) + little(height, 4) + little(1, 2) + little(bits, 2) +
         little(masked ? 3 : 0, 4) + little(std::ssize(rows), 4) + std::string(16, '\0') + masks +
         rows;
}

TEST_F(Image, PngChannelsFollowTheHeaderAndNotThePixels) {
  expect_loads(png(2, 8, grey, octets({0, 255})), DType::uint8, {1, 2}, {0, 255});
  expect_loads(png(1, 8, rgb, octets({7, 7, 7})), DType::uint8, {1, 1, 3}, {7, 7, 7});
  expect_loads(png(1, 8, grey_alpha, octets({7, 9})), DType::uint8, {1, 1, 2}, {7, 9});
  expect_loads(png(1, 8, rgba, octets({1, 2, 3, 255})), DType::uint8, {1, 1, 4}, {1, 2, 3, 255});
  expect_loads(png(1, 8, rgba, octets({1, 2, 3, 0})), DType::uint8, {1, 1, 4}, {1, 2, 3, 0});
  expect_loads(png(2, 8, grey, octets({7, 8}), chunk("tRNS", big(7, 2))), DType::uint8, {1, 2},
               {7, 8});
}

TEST_F(Image, PngSamplesKeepTheirDepth) {
  expect_loads(png(3, 1, grey, octets({0b10100000})), DType::uint8, {1, 3}, {1, 0, 1});
  expect_loads(png(3, 2, grey, octets({0b01101100})), DType::uint8, {1, 3}, {1, 2, 3});
  expect_loads(png(2, 4, grey, octets({0x3e})), DType::uint8, {1, 2}, {3, 14});
  expect_loads(png(2, 16, grey, big(0, 2) + big(257, 2)), DType::uint16, {1, 2}, {0, 257});
  expect_loads(png(1, 16, rgba, big(1, 2) + big(258, 2) + big(65534, 2) + big(3, 2)), DType::uint16,
               {1, 1, 4}, {1, 258, 65534, 3});
}

TEST_F(Image, PngGammaAndSignificantBitsChangeNothing) {
  const std::string hints = chunk("gAMA", big(100000, 4)) + chunk("sBIT", octets({5}));
  expect_loads(png(2, 8, grey, octets({33, 129}), hints), DType::uint8, {1, 2}, {33, 129});
}

TEST_F(Image, PngPalettesAreExpanded) {
  const std::string colours = chunk("PLTE", octets({5, 5, 5, 1, 2, 3}));
  expect_loads(png(2, 4, palette, octets({0x10}), colours), DType::uint8, {1, 2, 3},
               {1, 2, 3, 5, 5, 5});
  expect_loads(png(2, 8, palette, octets({1, 0}), colours + chunk("tRNS", octets({40}))),
               DType::uint8, {1, 2, 4}, {1, 2, 3, 255, 5, 5, 5, 40});
}

TEST_F(Image, BmpComesTopRowFirstInRgbOrder) {
  const std::string rows = octets({1, 2, 3, 0, 4, 5, 6, 0});
  expect_loads(bmp(2, 24, rows), DType::uint8, {2, 1, 3}, {6, 5, 4, 3, 2, 1});
  expect_loads(bmp(-2, 24, rows), DType::uint8, {2, 1, 3}, {3, 2, 1, 6, 5, 4});
}

TEST_F(Image, BmpHasAlphaOnlyWithAMaskForIt) {
  const std::string pixel = octets({1, 2, 3, 4});
  const std::string colours = bytes_of<std::uint32_t>({0xff0000, 0xff00, 0xff});
  expect_loads(bmp(1, 32, pixel), DType::uint8, {1, 1, 3}, {3, 2, 1});
  expect_loads(bmp(1, 32, pixel, colours), DType::uint8, {1, 1, 3}, {3, 2, 1});
  expect_loads(bmp(1, 32, pixel, colours + little(0xff000000, 4)), DType::uint8, {1, 1, 4},
               {3, 2, 1, 4});
}

TEST_F(Image, BitsThatTheDecoderWouldLoseAreRefused) {
  const std::string ten_each = little(0x3ff00000, 4) + little(0xffc00, 4) + little(0x3ff, 4);
  expect_refused(bmp(1, 32, "1234", ten_each), "more than 8 bits");
  EXPECT_NO_THROW(io::require_quantum_depth(8, 8));
  EXPECT_THAT([] { io::require_quantum_depth(16, 8); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("--with-quantum-depth=16")));
}

TEST_F(Image, BmpWithMasksMayHaveEitherRowFirst) {
  const std::string rows = octets({1, 2, 3, 0, 4, 5, 6, 0});
  const std::string colours = bytes_of<std::uint32_t>({0xff0000, 0xff00, 0xff});
  expect_loads(bmp(2, 32, rows, colours), DType::uint8, {2, 1, 3}, {6, 5, 4, 3, 2, 1});
  expect_loads(bmp(-2, 32, rows, colours), DType::uint8, {2, 1, 3}, {3, 2, 1, 6, 5, 4});
}

TEST_F(Image, PnmSamplesAreNotStretched) {
  expect_loads("P5 2 1 15\n" + octets({10, 15}), DType::uint8, {1, 2}, {10, 15});
  expect_loads("P5\n# scan\n2 1\n1023\n" + big(1, 2) + big(1000, 2), DType::uint16, {1, 2},
               {1, 1000});
  expect_loads("P6 1 1 255\n" + octets({32, 2, 3}), DType::uint8, {1, 1, 3}, {32, 2, 3});
  expect_loads("P2\r\n2 1\r\n40000\r\n1 39999", DType::uint16, {1, 2}, {1, 39999});
  expect_loads("P3 1 1 7 1 2 3\n", DType::uint8, {1, 1, 3}, {1, 2, 3});
}

TEST_F(Image, RefusesTruncation) {
  expect_every_cut_refused(png(3, 8, grey, octets({1, 2, 3})));
  expect_every_cut_refused(bmp(2, 32, octets({1, 2, 3, 0, 4, 5, 6, 0})));
  expect_every_cut_refused("P5 2 2 255\nabcd");
  expect_every_cut_refused("P2 2 2 255\n1 2 3 4");
  expect_refused(png(3, 8, grey, octets({1, 2, 3}), "", 2), "truncated PNG");
}

TEST_F(Image, RefusesDamageAndAbsurdSizes) {
  std::string flipped = png(3, 8, grey, octets({1, 2, 3}));
  flipped[flipped.find("IDAT") + 7] ^= 1;
  expect_refused(flipped, "damaged");
  expect_refused(png(100000, 8, grey, "", "", 100000), "100000 by 100000 is over the limit");
  expect_refused(png(30000, 8, grey, "", "", 30000), "truncated PNG");
  expect_refused(bmp(2000000000, 24, "1234"), "over the limit");
  expect_refused("P5 30000 30000 255\nabcd", "truncated PNM");
  expect_refused("P5 2 x 255\nab", "damaged PNM header");
  expect_refused("P2 2 1 255\n1 x\n", "damaged");
}

}  // namespace
}  // namespace lanefold::test
