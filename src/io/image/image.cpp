#include "io/image/image.hpp"

#include <magick/api.h>

#include <memory>

#include "io/input_file.hpp"

namespace lanefold::io {
namespace {

/// Where GraphicsMagick reports a failure.
struct Problem : ExceptionInfo {
  Problem() : ExceptionInfo{} { GetExceptionInfo(this); }
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  ~Problem() { DestroyExceptionInfo(this); }

  /// Refuses the file unless the call succeeded with warnings at most.
  void check(bool succeeded, const std::string& format) const {
    if (succeeded && severity < ErrorException) return;
    refuse("damaged or truncated " + format + " image: " + (reason ? reason : "no pixels"));
  }
};

void start_graphics_magick() {
  // The signals belong to the program that calls us.
  [[maybe_unused]] static const auto started = [] {
    Problem problem;
    return InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, &problem);
  }();
}

AnyArray decoded(std::string_view bytes, const ImageLayout& layout) {
  require_quantum_depth(layout.bits, QuantumDepth);
  start_graphics_magick();
  Problem problem;
  const std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)> request(CloneImageInfo(nullptr),
                                                                        DestroyImageInfo);
  // A prefix on the name pins the decoder, and only the first image of a sequence is wanted.
  (layout.format + ":").copy(request->filename, MaxTextExtent - 1);
  request->subrange = 1;
  const std::unique_ptr<Image, decltype(&DestroyImageList)> image(
      BlobToImage(request.get(), bytes.data(), bytes.size(), &problem), DestroyImageList);
  problem.check(image != nullptr, layout.format);

  // The letters pick channels; a grey sample is in each of the three colours.
  const std::string channels = std::string(layout.colour ? "RGB" : "R") + (layout.alpha ? "A" : "");
  Shape shape(image->rows, image->columns);
  if (channels.size() > 1) shape.push_back(std::ssize(channels));
  const bool wide = layout.bits > 8;
  AnyArray pixels(Device(), wide ? DType::uint16 : DType::uint8, shape);
  problem.check(DispatchImage(image.get(), 0, 0, image->columns, image->rows, channels.c_str(),
                              wide ? ShortPixel : CharPixel, pixels.data(), &problem) == MagickPass,
                layout.format);

  if (layout.bits < 8) {
    const int stretch = 255 / ((1 << layout.bits) - 1);
    for (std::uint8_t& sample : View<std::uint8_t>(pixels)) sample /= stretch;
  }
  return pixels;
}

}  // namespace

void lanefold_io_images(std::string_view bytes, const ImageLayout& layout,
                        std::optional<AnyArray>& pixels) {
  pixels = decoded(bytes, layout);
}

}  // namespace lanefold::io
