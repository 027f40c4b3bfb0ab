// GraphicsMagick's encoders choose a depth and a palette from the content, so an image would not
// come back as it was saved. These store what they are given.
#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <tuple>

#include "io/array/raw.hpp"
#include "io/image/picture.hpp"
#include "io/writers.hpp"

namespace lanefold::io {
namespace {

struct Picture : PictureLayout {
  Picture(const AnyExpr& values, const SaveOptions& options)
      : PictureLayout(values, options), pixels(picture_of(values, options)) {
    // Each format that has 16-bit samples puts the high byte first.
    swap_bytes({row(0), height * row_bytes()}, pixels.dtype());
  }

  [[nodiscard]] char* row(std::size_t index) const {
    return static_cast<char*>(pixels.data()) + index * row_bytes();
  }

  AnyArray pixels;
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

void check_pnm(const PictureLayout& picture, std::size_t channels) {
  if (picture.channels == channels) return;
  refuse("PGM holds 1 channel and PPM 3, but the picture has " + std::to_string(picture.channels) +
         "; PNG holds any");
}

/// The bytes from one row to the next.
std::size_t bmp_pitch(const PictureLayout& picture) { return (picture.row_bytes() + 3) / 4 * 4; }

/// Everything before the rows. Refuses what BMP cannot hold.
std::string bmp_header(const PictureLayout& picture) {
  if (picture.bits > 8 || picture.channels == 2) {
    refuse("BMP holds 8-bit grey, RGB or RGBA; PNG also holds 16 bits, and grey with alpha");
  }
  const auto word = [](std::uint64_t value) { return little_endian(value, 4); };
  const bool alpha = picture.channels == 4;
  constexpr std::size_t file_header = 14;
  constexpr std::uint64_t bit_fields = 3;
  constexpr std::uint64_t pixels_per_metre = 3780;
  const std::size_t info_size = alpha ? 108 : 40;
  const std::uint64_t data = bmp_pitch(picture) * picture.height;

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

void check_png(const AnyExpr& values, const SaveOptions& options) {
  std::ignore = PictureLayout(values, options);
}

void check_bmp(const AnyExpr& values, const SaveOptions& options) { bmp_header({values, options}); }

void check_pgm(const AnyExpr& values, const SaveOptions& options) {
  check_pnm({values, options}, 1);
}

void check_ppm(const AnyExpr& values, const SaveOptions& options) {
  check_pnm({values, options}, 3);
}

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
  std::string row(bmp_pitch(picture), '\0');
  file.write(bmp_header(picture));
  // The bottom row comes first, and blue before red.
  for (std::size_t y = picture.height; y-- > 0;) {
    std::copy_n(picture.row(y), picture.row_bytes(), row.begin());
    for (std::size_t at = 0; picture.channels > 1 && at < picture.row_bytes();
         at += picture.channels) {
      std::swap(row[at], row[at + 2]);
    }
    file.write(row);
  }
}

void write_pnm(OutputFile& file, const AnyExpr& values, const SaveOptions& options) {
  const Picture picture(values, options);
  file.write((picture.channels == 1 ? "P5\n" : "P6\n") + std::to_string(picture.width) + " " +
             std::to_string(picture.height) + (picture.bits == 8 ? "\n255\n" : "\n65535\n"));
  file.write({picture.row(0), picture.height * picture.row_bytes()});
}

}  // namespace lanefold::io
