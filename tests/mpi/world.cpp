#include "mpi/world.hpp"

#include <cstdio>

namespace lanefold::test {
namespace {

/// The report of every rank but the first.
class FailurePrinter : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fprintf(stderr, "rank %d: %s:%d: %s\n", rank_, result.file_name(), result.line_number(),
                 result.message());
  }

  int rank_ = own_rank();
};

Device choose_device() {
  try {
    return Device(own_rank() == 1 ? "opencl" : own_rank() == 2 ? "cuda" : "cpu");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return {};
  }
}

}  // namespace

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int rank_count() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

const Device& own_device() {
  static const Device device = choose_device();
  return device;
}

std::int64_t start_of(int rank, std::int64_t length) {
  const auto weight_before = [](int end) {
    constexpr std::array weights{5, 11, 2, 0, 7, 1, 3};
    int sum = 0;
    for (int i = 0; i < end; ++i) sum += weights[i % weights.size()];
    return sum;
  };
  return length * weight_before(rank) / weight_before(rank_count());
}

std::vector<std::string> bits_of(const std::vector<AnyExpr>& results) {
  std::vector<std::string> all;
  for (const AnyArray& array : read(results))
    all.emplace_back(static_cast<const char*>(array.data()),
                     array.size() * itemsize(array.dtype()));
  return all;
}

std::string of_first_rank(std::string text) {
  int length = static_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD);
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD);
  return text;
}

void expect_error_everywhere(const std::function<void()>& call, ErrorCode code,
                             const std::vector<std::string>& fragments) {
  std::string message;
  const auto noting = [&] {
    try {
      call();
    } catch (const Error& error) {
      message = error.what();
      throw;
    }
  };
  expect_error(noting, code, fragments);
  EXPECT_EQ(message, of_first_rank(message));
  EXPECT_EQ(std::get<1>(mpi::offset(MPI_COMM_WORLD, Scalar<int>(1))), rank_count());
}

}  // namespace lanefold::test

int main(int argc, char** argv) {
  using namespace lanefold::test;
  testing::InitGoogleMock(&argc, argv);
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  std::printf("rank %d of %d is on %s\n", own_rank(), rank_count(), own_device().name().c_str());
  if (own_rank() != 0) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter);
  }
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();

  expect_error([] { (void)lanefold::mpi::merge(MPI_COMM_WORLD, {}); },
               lanefold::ErrorCode::invalid_argument, {"between MPI_Init and MPI_Finalize"});
  return status != 0 || testing::UnitTest::GetInstance()->ad_hoc_test_result().Failed() ? 1 : 0;
}
