// The solver of examples/multigrid.hpp.
#include "multigrid.hpp"

#include <cmath>
#include <numbers>

#include "support/on_device.hpp"

namespace multigrid {
namespace {

LANEFOLD_DEVICE_SUITE(Multigrid);

/// Solves for a known sum of two sine modes, checks each cycle, and returns the largest error.
double solve(const lf::Device& device, int rank, std::int64_t side) {
  SCOPED_TRACE("side " + std::to_string(side));
  const lf::Shape shape = grid_shape(rank, side);
  const auto mode = [&](int waves) {
    Field product = lf::sinpi(waves * coordinate(shape, 0));
    for (int axis = 1; axis < rank; ++axis) product = product * lf::sinpi(coordinate(shape, axis));
    return product;
  };
  constexpr double pi_squared = std::numbers::pi * std::numbers::pi;
  const Grid exact = lf::copy_to(device, mode(1) + mode(2));
  const Grid f = lf::copy_to(device, pi_squared * (rank * mode(1) + (rank + 3) * mode(2)));
  const Grid u = zeros(device, shape);

  double before = residual_norms(u, f).l2;
  for (int count = 1; count <= 6; ++count) {
    cycle(u, f);
    const double after = residual_norms(u, f).l2;
    EXPECT_GE(before / after, 5) << "cycle " << count;
    before = after;
  }
  return lf::read(lf::max_error(u, exact));
}

TEST_P(Multigrid, ConvergesWithSecondOrderInTwoDimensions) {
  EXPECT_NEAR(solve(device, 2, 17) / solve(device, 2, 33), 4, 0.1);
}

TEST_P(Multigrid, ConvergesWithSecondOrderInThreeDimensions) {
  EXPECT_NEAR(solve(device, 3, 17) / solve(device, 3, 33), 4, 0.1);
}

TEST_P(Multigrid, TheResidualsNormsTakeOnePass) {
  // The Laplacian of x^2 is 2, on the grid too, so the residual is -1 at 31^2 points.
  const lf::Shape shape = grid_shape(2, 33);
  const Grid u = lf::copy_to(device, lf::square(coordinate(shape, 1)) + lf::full(shape, 0.0));
  const Grid f = lf::copy_to(device, lf::full(shape, -3.0));
  Norms norms{};
  EXPECT_EQ(lf::test::counted([&] { norms = residual_norms(u, f); }).passes(), 1);
  EXPECT_DOUBLE_EQ(norms.l2, 31);
  EXPECT_DOUBLE_EQ(norms.largest, 1);
  EXPECT_DOUBLE_EQ(norms.average, -1);
}

}  // namespace
}  // namespace multigrid
