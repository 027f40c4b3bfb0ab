// A temperature field whose rows are split over MPI ranks, each on a device of its own choice. All
// ranks learn the field's statistics and its hottest cell, and where their hot cells belong in one
// list.
//
// Usage: mpirun -n 3 lanefold_split_field [DEVICE...]     The ranks take the devices in turn.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <lanefold/lanefold.hpp>
#include <lanefold/mpi.hpp>
#include <vector>

namespace lf = lanefold;

namespace {

constexpr std::int64_t rows = 601;
constexpr std::int64_t columns = 400;
constexpr float hot = 80;

float temperature(std::int64_t cell) {
  const std::int64_t row = cell / columns;
  const double distance = std::hypot(row - 411, cell % columns - 123);
  return static_cast<float>(20 + 70 / (1 + distance / 400));
}

struct Survey {
  double mean = 0;
  std::int64_t hottest = 0;  ///< a flat index in the whole field
  std::int64_t hot_before = 0;
  std::int64_t hot_in_all = 0;
};

Survey survey(const lf::View<float>& slab) {
  lf::Accumulator own;
  own.update(lf::mean<double>(slab), lf::argmax(slab));
  const auto [mean, hottest] = lf::mpi::merge(MPI_COMM_WORLD, own).read<double, std::int64_t>();
  const auto [hot_before, hot_in_all] = lf::mpi::offset(MPI_COMM_WORLD, slab > hot);
  return {mean, hottest, hot_before, hot_in_all};
}

Survey survey_by_plain_loop(std::int64_t first_cell) {
  Survey whole;
  for (std::int64_t cell = 0; cell < rows * columns; ++cell) {
    const float value = temperature(cell);
    whole.mean += value;
    if (value > temperature(whole.hottest)) whole.hottest = cell;
    if (value > hot) ++whole.hot_in_all;
    if (value > hot && cell < first_cell) ++whole.hot_before;
  }
  whole.mean /= rows * columns;
  return whole;
}

bool demonstrate(int rank, int ranks, const lf::Device& device) {
  const std::int64_t first_row = rows * rank / ranks;
  const std::int64_t own_rows = rows * (rank + 1) / ranks - first_row;
  std::vector<float> cells(own_rows * columns);
  std::ranges::generate(cells, [at = first_row * columns]() mutable { return temperature(at++); });

  const Survey got = survey(lf::copy_to(device, lf::view(cells.data(), {own_rows, columns})));
  const Survey want = survey_by_plain_loop(first_row * columns);
  const bool right = std::abs(got.mean - want.mean) < 1e-12 && got.hottest == want.hottest &&
                     got.hot_before == want.hot_before && got.hot_in_all == want.hot_in_all;
  std::printf("rank %d on %s: mean %.17g, hottest at (%ld, %ld); own hot cells from %ld of %ld%s\n",
              rank, device.name().c_str(), got.mean, got.hottest / columns, got.hottest % columns,
              got.hot_before, got.hot_in_all, right ? "" : "  WRONG");
  return right;
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    const lf::Device device(argc > 1 ? argv[1 + rank % (argc - 1)] : "cpu");
    const bool right = demonstrate(rank, ranks, device);
    MPI_Finalize();
    return right ? 0 : 1;
  } catch (const std::exception& error) {
    // The other ranks may be waiting for this one.
    std::fprintf(stderr, "%s\n", error.what());
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
}
