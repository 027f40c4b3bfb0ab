// Solves Poisson's equation with multigrid.hpp, and saves the solution as a picture; in three
// dimensions, its middle plane.
//
// Usage: lanefold_multigrid [DEVICE [RANK [PICTURE [BITMAP]]]]
//   DEVICE   "cpu" by default
//   RANK     2, the default, or 3
//   PICTURE  "poisson.png" by default
//   BITMAP   an image whose brightness is the right-hand side; by default it is three charges
#include "multigrid.hpp"

#include <cstdio>
#include <lanefold/io.hpp>
#include <stdexcept>
#include <string>

namespace multigrid {
namespace {

/// A ball of this `density` around (y, x), in the middle of any other axis.
Field charge(const lf::Shape& shape, double y, double x, double density) {
  const int rank = shape.rank();
  Field distance_squared =
      lf::square(coordinate(shape, rank - 2) - y) + lf::square(coordinate(shape, rank - 1) - x);
  if (rank == 3) distance_squared = distance_squared + lf::square(coordinate(shape, 0) - 0.5);
  return lf::where(distance_squared < 0.01, density, 0.0);
}

/// The image stretched to `side` by `side`, each point taking the pixel that it lies in.
Grid brightness(const std::string& path, std::int64_t side) {
  const lf::AnyArray image = lf::io::load(path);
  if (image.rank() < 2 || image.rank() > 3) throw std::runtime_error(path + ": not an image");
  const lf::AnyArray pixels = image.reshape({image.shape()[0], image.shape()[1], -1});
  const auto channel = [&](int index) { return lf::cast<double>(pixels.select(2, index)); };
  const Grid grey =
      lf::eval(pixels.shape()[2] < 3 ? channel(0) : (channel(0) + channel(1) + channel(2)) / 3);
  lf::Array<double> plane(lf::Device(), {side, side});
  for (std::int64_t y = 0; y < side; ++y) {
    for (std::int64_t x = 0; x < side; ++x) {
      plane(y, x) = grey(y * grey.shape()[0] / side, x * grey.shape()[1] / side);
    }
  }
  return plane;
}

/// Returns whether the residual fell by a factor of 10^8.
bool demonstrate(const lf::Device& device, int rank, const std::string& picture,
                 const std::string& bitmap) {
  const std::int64_t side = rank == 2 ? 257 : 65;
  const lf::Shape shape = grid_shape(rank, side);
  const Grid u = zeros(device, shape);
  const Grid f = zeros(device, shape);
  const Field source = bitmap.empty() ? charge(shape, 0.3, 0.3, 1) + charge(shape, 0.4, 0.7, -1.2) +
                                            charge(shape, 0.75, 0.45, 0.8)
                                      : Field(lf::copy_to(device, brightness(bitmap, side)));
  lf::run(lf::into(f, source));

  constexpr int most_cycles = 12;
  const double goal = 1e-8 * residual_norms(u, f).l2;
  bool solved = false;
  std::printf("cycle  L2 norm    largest    average\n");
  for (int count = 1; count <= most_cycles && !solved; ++count) {
    cycle(u, f);
    const Norms norms = residual_norms(u, f);
    std::printf("%5d  %.3e  %.3e  % .3e\n", count, norms.l2, norms.largest, norms.average);
    solved = norms.l2 <= goal;
  }

  const Grid plane = rank == 2 ? u : u.select(0, side / 2);
  const double peak = lf::read(lf::max_abs(plane));
  lf::io::save(picture, plane, {.range = {{-peak, peak}}, .colormap = lf::io::Colormap::diverging});
  return solved;
}

}  // namespace
}  // namespace multigrid

int main(int argc, char** argv) {
  const auto argument = [&](int index, const char* fallback) -> std::string {
    return index < argc ? argv[index] : fallback;
  };
  try {
    const std::string rank = argument(2, "2");
    if (rank != "2" && rank != "3") throw std::runtime_error("the rank is 2 or 3, not " + rank);
    const bool solved =
        multigrid::demonstrate(lanefold::Device(argument(1, "cpu")), std::stoi(rank),
                               argument(3, "poisson.png"), argument(4, ""));
    return solved ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
