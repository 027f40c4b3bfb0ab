// GraphicsMagick's encoders choose a depth and a palette from the content, so an image would not
// come back as it was saved. These store what they are given.
#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>

#include "io/picture.hpp"
#include "io/raw.hpp"
#include "io/writers.hpp"

namespace lanefold::io {
namespace {

struct Picture {
  Picture(const AnyExpr& values, const SaveOptions& options) : pixels(picture_of(values, options)) {
    // Each format that has 16-bit samples puts the high byte first.
    swap_bytes({row(0), height * row_bytes}, pixels.dtype());
  }

  [[nodiscard]] char* row(std::size_t index) const {
    return static_cast<char*>(pixels.data()) + index * row_bytes;
  }

  AnyArray pixels;
  std::size_t height = pixels.shape()[0];
  std::size_t width = pixels.shape()[1];
  std::size_t channels = pixels.shape()[2];
  std::size_t bits = 8 * itemsize(pixels.dtype());
  std::size_t row_bytes = width * channels * bits / 8;
};

/// Returns whether it succeeded. libpng fails by `longjmp`, so nothing here has a destructor.
bool encode_png(png_structp png, png_infop info, std::FILE* stream, const Picture& picture) {
  constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  png_init_io(png, stream);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, picture.width, picture.height, static_cast<int>(picture.bits),
               colour_types[picture.channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  for (std::size_t y = 0; y < picture.height; ++y) {
    png_write_row(png, reinterpret_cast<png_bytep>(picture.row(y)));
  }
  png_write_end(png, info);
  return true;
}

void write_pnm(OutputFile& file, const Picture& picture, std::size_t channels) {
  if (picture.channels != channels) {
    refuse("PGM holds 1 channel and PPM 3, but the picture has " +
           std::to_string(picture.channels) + "; PNG holds any");
  }
  file.write((channels == 1 ? "P5\n" : "P6\n") + std::to_string(picture.width) + " " +
             std::to_string(picture.height) + (picture.bits == 8 ? "\n255\n" : "\n65535\n"));
  file.write({picture.row(0), picture.height * picture.row_bytes});
}

/// Everything before the rows, each of which takes `pitch` bytes.
std::string bmp_header(const Picture& picture, std::size_t pitch) {
  const auto word = [](std::uint64_t value) { return little_endian(value, 4); };
  const bool alpha = picture.channels == 4;
  constexpr std::size_t file_header = 14;
  constexpr std::uint64_t bit_fields = 3;
  constexpr std::uint64_t pixels_per_metre = 3780;
  const std::size_t info_size = alpha ? 108 : 40;
  const std::uint64_t data = pitch * picture.height;

  std::string info = word(info_size) + word(picture.width) + word(picture.height) +
                     little_endian(1, 2) + little_endian(8 * picture.channels, 2) +
                     word(alpha ? bit_fields : 0) + word(data) + word(pixels_per_metre) +
                     word(pixels_per_metre) + word(0) + word(0);
  // The masks of R, G, B and A, and the colour space "sRGB" as a little-endian number.
  if (alpha) info += word(0xff0000) + word(0xff00) + word(0xff) + word(0xff000000) + "BGRs";
  info.resize(info_size);
  if (picture.channels == 1) {
    for (std::uint64_t grey = 0; grey < 256; ++grey) info += word(grey * 0x010101);
  }
  const std::uint64_t start = file_header + info.size();
  if (start + data > UINT32_MAX) refuse("BMP holds less than 4 GiB; PNG holds more");
  return "BM" + word(start + data) + word(0) + word(start) + info;
}

}  // namespace

void write_png(OutputFile& file, const AnyExpr& values, const SaveOptions& options) {
  const Picture picture(values, options);
  // The default handlers print.
  png_structp png = png_create_write_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp failed, png_const_charp) { png_longjmp(failed, 1); },
      [](png_structp, png_const_charp) {});
  png_infop info = png_create_info_struct(png);
  const bool written = info != nullptr && encode_png(png, info, file.stream(), picture);
  png_destroy_write_struct(&png, &info);
  // What is left to fail is a write or an allocation.
  if (!written) refuse_with_errno();
}

void write_bmp(OutputFile& file, const AnyExpr& values, const SaveOptions& options) {
  const Picture picture(values, options);
  if (picture.bits > 8 || picture.channels == 2) {
    refuse("BMP holds 8-bit grey, RGB or RGBA; PNG also holds 16 bits, and grey with alpha");
  }
  std::string row((picture.row_bytes + 3) / 4 * 4, '\0');
  file.write(bmp_header(picture, row.size()));
  // The bottom row comes first, and blue before red.
  for (std::size_t y = picture.height; y-- > 0;) {
    std::copy_n(picture.row(y), picture.row_bytes, row.begin());
    for (std::size_t at = 0; picture.channels > 1 && at < picture.row_bytes;
         at += picture.channels) {
      std::swap(row[at], row[at + 2]);
    }
    file.write(row);
  }
}

void write_pgm(OutputFile& file, const AnyExpr& values, const SaveOptions& options) {
  write_pnm(file, Picture(values, options), 1);
}

void write_ppm(OutputFile& file, const AnyExpr& values, const SaveOptions& options) {
  write_pnm(file, Picture(values, options), 3);
}

}  // namespace lanefold::io
