// A multigrid solver for Poisson's equation, -laplacian(u) = f, on the unit square or cube with
// u = 0 on the boundary. It is written with slices and expressions alone, for any rank and device.
//
// A grid has 2^k + 1 points along each axis, the boundary included.
#pragma once

#include <bit>
#include <cstdint>
#include <lanefold/lanefold.hpp>
#include <vector>

namespace multigrid {

namespace lf = lanefold;
using Grid = lf::View<double>;
using Field = lf::Expr<double>;

inline lf::Shape grid_shape(int rank, std::int64_t side) {
  return lf::Shape(std::vector(rank, side));
}

inline Grid zeros(const lf::Device& device, const lf::Shape& shape) {
  lf::Array<double> grid(device, shape);
  lf::run(lf::into(grid, 0.0));
  return grid;
}

/// Each point's coordinate along `axis`, from 0 to 1, in a shape that broadcasts to the grid's.
inline Field coordinate(const lf::Shape& shape, int axis) {
  lf::Shape line = grid_shape(shape.rank(), 1);
  line[axis] = shape[axis];
  return lf::iota<double>(line) / static_cast<double>(shape[axis] - 1);
}

/// A lattice of interior points.
struct Points {
  /// 1 for all of them, or 2 for every other one along each axis.
  int step = 1;
  /// Bit i is set if the lattice starts one point later along axis i.
  unsigned late = 0;

  /// The values at these points, or at those `shift` further along `shifted_axis`.
  [[nodiscard]] Grid of(Grid grid, int shifted_axis = 0, int shift = 0) const {
    for (int axis = 0; axis < grid.rank(); ++axis) {
      const int by = axis == shifted_axis ? shift : 0;
      const int first = (late >> axis & 1) != 0 ? 2 : 1;
      grid = grid.slice(axis, first + by, grid.shape()[axis] - 1 + by, step);
    }
    return grid;
  }

  [[nodiscard]] Field neighbour_sum(const Grid& grid) const {
    Field sum = of(grid, 0, -1) + of(grid, 0, 1);
    for (int axis = 1; axis < grid.rank(); ++axis)
      sum = sum + of(grid, axis, -1) + of(grid, axis, 1);
    return sum;
  }
};

inline Grid interior(const Grid& grid) { return Points().of(grid); }

inline double spacing_squared(const Grid& grid) {
  const double h = 1 / static_cast<double>(grid.shape()[0] - 1);
  return h * h;
}

/// f + laplacian(u) over the interior, as an expression.
inline Field residual(const Grid& u, const Grid& f) {
  return interior(f) +
         (Points().neighbour_sum(u) - 2.0 * u.rank() * interior(u)) / spacing_squared(u);
}

struct Norms {
  double l2;
  double largest;
  double average;
};

/// One pass, in which the residual is never stored.
inline Norms residual_norms(const Grid& u, const Grid& f) {
  const Field r = residual(u, f);
  const auto [l2, largest, average] = lf::read(lf::norm_l2(r), lf::max_abs(r), lf::mean(r));
  return {l2, largest, average};
}

/// One red-black Gauss-Seidel sweep. Each colour is a set of lattices of step 2.
inline void smooth(const Grid& u, const Grid& f) {
  // A little over-relaxation damps rough errors faster, most of all in three dimensions.
  constexpr double weight = 1.15;
  for (const int colour : {0, 1}) {
    for (unsigned late = 0; late < 1U << u.rank(); ++late) {
      if (std::popcount(late) % 2 != colour) continue;
      const Points points{2, late};
      const Field balanced =
          (points.neighbour_sum(u) + spacing_squared(u) * points.of(f)) / (2.0 * u.rank());
      lf::run(lf::into(points.of(u), (1 - weight) * points.of(u) + weight * balanced));
    }
  }
}

/// Full weighting of a grid's interior onto the next coarser one's, an axis at a time.
inline Grid coarsen(const Field& fine) {
  Grid values = lf::eval(fine);
  for (int axis = 0; axis < values.rank(); ++axis) {
    values = lf::eval(0.25 * (values.slice(axis, 0, -2, 2) + values.slice(axis, 2, {}, 2)) +
                      0.5 * values.slice(axis, 1, -1, 2));
  }
  return values;
}

/// Linear interpolation of a grid onto the next finer one, an axis at a time.
inline Grid refine(Grid coarse) {
  for (int axis = 0; axis < coarse.rank(); ++axis) {
    lf::Shape shape = coarse.shape();
    shape[axis] = 2 * shape[axis] - 1;
    const lf::Array<double> fine(coarse.device(), shape);
    lf::run(lf::into(fine.slice(axis, 0, {}, 2), coarse),
            lf::into(fine.slice(axis, 1, {}, 2),
                     0.5 * (coarse.slice(axis, 0, -1) + coarse.slice(axis, 1))));
    coarse = fine;
  }
  return coarse;
}

/// Improves `u` by one V-cycle, with two sweeps on the way down and two on the way up.
inline void cycle(const Grid& u, const Grid& f) {
  const std::int64_t side = u.shape()[0];
  if (side == 3) {  // one unknown
    lf::run(lf::into(interior(u), spacing_squared(u) / (2.0 * u.rank()) * interior(f)));
    return;
  }
  smooth(u, f);
  smooth(u, f);
  const lf::Shape coarse = grid_shape(u.rank(), side / 2 + 1);
  const Grid correction = zeros(u.device(), coarse);
  const Grid defect = zeros(u.device(), coarse);
  lf::run(lf::into(interior(defect), coarsen(residual(u, f))));
  cycle(correction, defect);
  lf::run(lf::into(u, u + refine(correction)));
  smooth(u, f);
  smooth(u, f);
}

}  // namespace multigrid
