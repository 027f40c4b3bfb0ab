// What the library asks of MPI, seen through the profiling interface.
#include "mpi/world.hpp"

namespace {

struct Traffic {
  std::vector<std::string> calls;
  std::vector<std::int64_t> bytes;
};

Traffic traffic;
/// If set, MPI_Reduce runs on these ranks, which are the caller's in reverse.
MPI_Comm backwards = MPI_COMM_NULL;

void note(const char* call, int count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  traffic.calls.emplace_back(call);
  traffic.bytes.push_back(std::int64_t{count} * size);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm ranks) {
  note("Allreduce", count, type);
  return PMPI_Allreduce(in, out, count, type, op, ranks);
}

int MPI_Reduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm ranks) {
  note("Reduce", count, type);
  if (backwards == MPI_COMM_NULL) return PMPI_Reduce(in, out, count, type, op, root, ranks);
  return PMPI_Reduce(in, out, count, type, op, lanefold::test::rank_count() - 1 - root, backwards);
}

int MPI_Exscan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks) {
  note("Exscan", count, type);
  return PMPI_Exscan(in, out, count, type, op, ranks);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm ranks) {
  note("Bcast", count, type);
  return PMPI_Bcast(data, count, type, root, ranks);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace lanefold::test {
namespace {

using testing::ElementsAre;

/// Expects these collectives, and messages as long on all ranks together as on one alone.
void expect_traffic(const std::function<void(MPI_Comm)>& call, const std::string& middle) {
  traffic = {};
  call(MPI_COMM_SELF);
  const Traffic alone = std::exchange(traffic, {});
  call(MPI_COMM_WORLD);
  EXPECT_THAT(traffic.calls, ElementsAre("Allreduce", middle, "Bcast"));
  EXPECT_EQ(traffic.bytes, alone.bytes);
}

TEST(Traffic, AnyNumberOfStatisticsTakeThreeCollectives) {
  for (const int count : {1, 100}) {
    std::vector<AnyExpr> asked;
    asked.reserve(count);
    for (int i = 0; i < count; ++i) asked.push_back(stddev(iota<double>({own_rank() + 2}) * i));
    Accumulator own;
    own.update(asked);
    expect_traffic([&](MPI_Comm ranks) { (void)mpi::merge(ranks, own); }, "Reduce");
  }
}

TEST(Traffic, AnOffsetTakesThreeCollectives) {
  expect_traffic([](MPI_Comm ranks) { (void)mpi::offset(ranks, iota({own_rank()})); }, "Exscan");
}

TEST(Traffic, AReductionOutOfRankOrderIsAnError) {
  if (rank_count() == 1) GTEST_SKIP() << "one rank has one order";
  MPI_Comm_split(MPI_COMM_WORLD, 0, -own_rank(), &backwards);
  expect_error_everywhere([] { (void)mpi::merge(MPI_COMM_WORLD, {}); }, ErrorCode::driver,
                          {"order of the ranks"});
  MPI_Comm_free(&backwards);
}

}  // namespace
}  // namespace lanefold::test
