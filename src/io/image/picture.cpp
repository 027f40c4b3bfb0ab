#include "io/image/picture.hpp"

#include <array>
#include <cmath>

#include "io/image/image.hpp"
#include "io/refusal.hpp"
#include "lanefold/lanefold.hpp"

namespace lanefold::io {
namespace {

/// The shape with an axis for the channels. Refuses what is no image.
Shape image_shape(const AnyExpr& values) {
  Shape shape = values.shape();
  if (shape.rank() == 2) shape.push_back(1);
  if (shape.rank() != 3 || shape[2] > 4 || values.size() == 0) {
    refuse(
        "an image is (height, width) or (height, width, 1 to 4 channels), and not empty; this is " +
        to_string(values.shape()));
  }
  if (detail::is_pair(values.dtype())) {
    refuse("complex values cannot be drawn; take their abs, arg, real or imag");
  }
  require_pixel_limit(shape[1], shape[0]);
  return shape;
}

bool keeps_values(const AnyExpr& values, const SaveOptions& options) {
  return (values.dtype() == DType::uint8 || values.dtype() == DType::uint16) &&
         options.colormap == Colormap::grey && !options.range;
}

std::pair<double, double> range_of(const AnyExpr& values, const SaveOptions& options) {
  if (options.range) return *options.range;
  if (values.dtype() == DType::bool_) return {0, 1};
  const Description found = describe(values);
  if (found.argmin() < 0) return {0, 0};
  return {found.min(), found.max()};
}

/// Where each value lies, from 0 at `first` to 1 at `last`. NaN stays NaN.
Expr<double> levels(const Expr<double>& x, double first, double last) {
  // Halves, because the width of a finite range can overflow.
  const double half_width = last / 2 - first / 2;
  if (half_width == 0) return 0.5 + 0.5 * sign(x - first);
  return clip((0.5 * x - first / 2) / half_width, 0.0, 1.0);
}

/// Red, green and blue, which saturate at 0 and 1.
std::array<Expr<double>, 3> colours(const Expr<double>& level, Colormap map) {
  if (map == Colormap::heat) return {3 * level, 3 * level - 1, 3 * level - 2};
  return {2 * level, 1 - abs(2 * level - 1), 2 - 2 * level};
}

Expr<std::uint8_t> to_byte(const Expr<double>& intensity) {
  return saturate_cast<std::uint8_t>(255 * intensity);
}

}  // namespace

PictureLayout::PictureLayout(const AnyExpr& values, const SaveOptions& options) {
  const Shape shape = image_shape(values);
  const bool grey = options.colormap == Colormap::grey;
  if (!grey && shape[2] > 1) refuse("a colour map is for one channel, not " + to_string(shape));
  if (options.range &&
      !(std::isfinite(options.range->first) && std::isfinite(options.range->second)))
    refuse("the range must be finite");
  height = shape[0];
  width = shape[1];
  channels = grey ? shape[2] : 3;
  bits = keeps_values(values, options) ? 8 * itemsize(values.dtype()) : 8;
}

AnyArray picture_of(const AnyExpr& values, const SaveOptions& options) {
  if (keeps_values(values, options)) return copy_to(Device(), values);

  const auto [first, last] = range_of(values, options);
  const Expr<double> level = levels(cast<double>(values), first, last);
  if (options.colormap == Colormap::grey) return copy_to(Device(), to_byte(level));

  constexpr std::array magenta{1.0, 0.0, 1.0};
  const std::array parts = colours(level, options.colormap);
  Shape interleaved = values.shape();
  interleaved.push_back(3);
  const AnyArray pixels(values.device(), DType::uint8, interleaved);
  const auto channel = [&](int index) {
    return into(pixels.select(values.rank(), index),
                to_byte(where(isnan(level), magenta[index], parts[index])));
  };
  run(channel(0), channel(1), channel(2));
  return copy_to(Device(), pixels);
}

}  // namespace lanefold::io
