#include <limits>

#include "mpi/world.hpp"

namespace lanefold::test {
namespace {

constexpr ErrorCode invalid = ErrorCode::invalid_argument;

class Disagreement : public testing::Test {
 protected:
  void SetUp() override {
    if (rank_count() == 1) GTEST_SKIP() << "one rank agrees with itself";
  }

  using Update = std::function<void(Accumulator&)>;

  /// Each rank in turn makes the odd update.
  static void expect_refusal(const Update& usual, const Update& odd,
                             const std::vector<std::string>& fragments) {
    for (int rank = 0; rank < rank_count(); ++rank) {
      Accumulator own;
      (own_rank() == rank ? odd : usual)(own);
      expect_error_everywhere([&] { (void)mpi::merge(MPI_COMM_WORLD, own); }, invalid, fragments);
    }
  }

  template <class... Es>
  static Update asks(const Es&... results) {
    return [=](Accumulator& own) { own.update(results...); };
  }

  Array<float> x = eval(iota<float>({4, 3}));
  bool is_last = own_rank() == rank_count() - 1;
};

TEST_F(Disagreement, OtherStatistics) {
  expect_refusal(asks(sum(x)), asks(norm_l1(x)), {"mpi::merge: rank", "sum", "norm_l1"});
  expect_refusal(asks(sum(x)), asks(sum(x), max(x)), {"results, not"});
  expect_refusal(asks(var(x)), asks(var(x, ddof(1))), {"result 0", "options"});
  expect_refusal(asks(sum(x)), asks(sum(cast<double>(x))), {"float32", "float64"});
  expect_refusal(asks(sum(x)), asks(max(x.slice(0, 0, 0))), {"sum", "max"});
}

TEST_F(Disagreement, OtherLines) {
  expect_refusal(asks(sum(x, axis(0))), asks(sum(iota<float>({4, 9000}), axis(0))),
                 {"(3,)", "(9000,)"});
}

TEST_F(Disagreement, OtherReports) {
  const auto compares = [this](double atol) {
    return [this, atol](Accumulator& own) { own.update_comparison(x, x, atol); };
  };
  expect_refusal(compares(0), compares(1), {"atol and rtol"});
  expect_refusal(compares(0), asks(sum(x)), {"a comparison", "statistics"});
}

TEST_F(Disagreement, OtherScans) {
  const Op op = is_last ? Op::maximum : Op::add;
  expect_error_everywhere([&] { (void)mpi::offset(MPI_COMM_WORLD, x, op); }, invalid,
                          {"mpi::offset", "add", "maximum"});
  const auto lines = x.slice(1, own_rank() == 0 ? 1 : 0);
  expect_error_everywhere([&] { (void)mpi::offset(MPI_COMM_WORLD, lines, axis(0)); }, invalid,
                          {"(1, 2)", "(1, 3)"});
}

TEST_F(Disagreement, OtherCalls) {
  const auto call = [&] {
    is_last ? (void)mpi::offset(MPI_COMM_WORLD, x) : (void)mpi::merge(MPI_COMM_WORLD, {});
  };
  expect_error_everywhere(call, invalid, {"some ranks call merge, and others offset"});
}

TEST(Failure, TheFirstRankThatFailsIsNamed) {
  const int first = rank_count() / 2;
  const Op op = own_rank() >= first ? Op::sub : Op::add;
  expect_error_everywhere([&] { (void)mpi::offset(MPI_COMM_WORLD, iota({3}), op); }, invalid,
                          {"on rank " + std::to_string(first), "not sub"});
}

// A rank needs host memory for states that come from another device, and for those that it joins.
// Which ranks join is up to MPI, so all are short of it.
TEST(Failure, RunningOutOfMemoryReachesEveryRank) {
  if (rank_count() == 1) GTEST_SKIP() << "one rank joins nothing";
  const Workspace workspace = default_stream(Device()).workspace();
  for (const Device& device : {own_device(), Device()}) {
    Accumulator own;
    own.update(sum(copy_to(device, eval(full<int>({3, 2}, 1))), axis(0)));
    workspace.trim();
    workspace.set_limit(0);
    const auto call = [&] {
      const std::shared_ptr<void> lift(
          nullptr, [&](void*) { workspace.set_limit(std::numeric_limits<std::size_t>::max()); });
      (void)mpi::merge(MPI_COMM_WORLD, own);
    };
    expect_error_everywhere(call, ErrorCode::out_of_memory, {"limit"});
  }
}

TEST(Failure, ACommunicatorWithoutAnOrderIsRefused) {
  expect_error([] { (void)mpi::merge(MPI_COMM_NULL, {}); }, invalid, {"communicator is null"});
  if (rank_count() == 1) return;
  const int side = own_rank() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &between);
  expect_error([&] { (void)mpi::offset(between, iota({1})); }, invalid, {"intercommunicator"});
  MPI_Comm_free(&between);
  MPI_Comm_free(&half);
}

}  // namespace
}  // namespace lanefold::test
