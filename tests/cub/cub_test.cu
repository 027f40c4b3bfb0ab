#include <algorithm>
#include <numeric>

#include "lanefold/cuda.cuh"
#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

namespace lf = lanefold;
using testing::ElementsAre;
using Ints = std::vector<int>;

constexpr std::array lengths{0, 1, 1000, 100001};

Ints numbers(int n) {
  Ints values(n);
  for (int i = 0; i < n; ++i) values[i] = i * 37 % 101 - 50;
  return values;
}

/// x -> scale x + shift. Composing these does not commute.
struct Affine {
  unsigned scale;
  unsigned shift;
  bool operator==(const Affine&) const = default;
};

struct Then {
  __host__ __device__ Affine operator()(Affine a, Affine b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift};
  }
};

// A test's body is private, and nvcc allows no device lambda there.

void expect_standard_results(const Stream& stream, int n) {
  const auto policy = lf::cuda::on(stream);
  Ints want = numbers(n);
  const Array<int> x = copy_to(stream.device(), view(want));
  const Array<int> y(stream.device(), {n});

  lf::for_each(policy, x.begin(), x.end(), [] __device__(int& each) { each += 1; });
  for (int& each : want) each += 1;
  EXPECT_EQ(download(x), want);

  lf::transform(policy, x.begin(), x.end(), y.begin(), [] __device__(int a) { return 3 * a; });
  lf::transform(policy, x.begin(), x.end(), y.begin(), y.begin(),
                [] __device__(int a, int b) { return b - 2 * a; });
  EXPECT_EQ(download(y), want);

  const int total = std::reduce(want.begin(), want.end());
  EXPECT_EQ(
      lf::reduce(policy, x.begin(), x.end(), 7, [] __device__(int a, int b) { return a + b; }),
      total + 7);
  EXPECT_EQ(lf::transform_reduce(policy, x.begin(), x.end(), 0, std::plus<>(),
                                 [] __device__(int a) -> double { return a / 2.0; }),
            total / 2.0);
  EXPECT_EQ(lf::transform_reduce(policy, x.begin(), x.end(), y.begin(), 0),
            std::inner_product(want.begin(), want.end(), want.begin(), 0));

  for (const int bound : {-100, 0, 100}) {  // keeps all, some and none
    Ints kept = want;
    std::erase_if(kept, [=](int a) { return a <= bound; });
    const auto end = lf::copy_if(policy, x.begin(), x.end(), y.begin(),
                                 [=] __device__(int a) { return a > bound; });
    EXPECT_EQ(download(y.slice(0, 0, end - y.begin())), kept);

    lf::copy(y, x);
    const auto packed = lf::copy_if(policy, y.begin(), y.end(), y.begin(),
                                    [=] __device__(int a) { return a > bound; });
    EXPECT_EQ(download(y.slice(0, 0, packed - y.begin())), kept);
  }
}

void expect_ordered_scans(const Stream& stream, int n) {
  const auto policy = lf::cuda::on(stream);
  std::vector<Affine> maps(n);
  for (unsigned i = 0; i < maps.size(); ++i) maps[i] = {2 * i + 3, i};
  const auto words = [n](std::vector<Affine>& all) {
    return view(reinterpret_cast<unsigned*>(all.data()), {2 * n});
  };
  const Array<unsigned> memory(stream.device(), {2 * n});
  auto* first = reinterpret_cast<Affine*>(memory.data());
  std::vector<Affine> want(n);
  const auto expect_in_place = [&](const auto& scan) {
    lf::copy(stream, memory, words(maps));
    EXPECT_EQ(scan(), first + n);
    std::vector<Affine> got(n);
    lf::copy(stream, words(got), memory);
    EXPECT_TRUE(got == want);
  };
  const auto then = [] __device__(Affine a, Affine b) { return Then()(a, b); };
  const Affine start{5, 9};

  std::partial_sum(maps.begin(), maps.end(), want.begin(), Then());
  expect_in_place([&] { return lf::inclusive_scan(policy, first, first + n, first, then); });
  std::inclusive_scan(maps.begin(), maps.end(), want.begin(), Then(), start);
  expect_in_place([&] { return lf::inclusive_scan(policy, first, first + n, first, then, start); });
  std::exclusive_scan(maps.begin(), maps.end(), want.begin(), start, Then());
  expect_in_place([&] { return lf::exclusive_scan(policy, first, first + n, first, start, then); });
}

class Cub : public OnDevice {};
INSTANTIATE_TEST_SUITE_P(, Cub, testing::Values("cuda"),
                         [](const auto& each) { return each.param; });

TEST_P(Cub, MatchesTheStandardLibrary) {
  for (const int n : lengths) {
    SCOPED_TRACE(n);
    expect_standard_results(Stream(device), n);
  }
}

TEST_P(Cub, ScansStructsInOrder) {
  for (const int n : lengths) {
    SCOPED_TRACE(n);
    expect_ordered_scans(Stream(device), n);
  }
}

TEST_P(Cub, WorksInTheCommonType) {
  const auto x = upload<double>({0.5, 0.25, 0.125});
  lf::exclusive_scan(lf::cuda::on(Stream(device)), x.begin(), x.end(), x.begin(), 0);
  EXPECT_THAT(download(x), ElementsAre(0, 0.5, 0.75));
}

TEST_P(Cub, RefusesAShortArray) {
  const auto x = upload<double>({1, 2, 3});
  expect_error(
      [&] {
        lf::exclusive_scan(lf::cuda::on(Stream(device)), x.begin(), x.end(), x.begin() + 1, 0);
      },
      ErrorCode::shape, {"needs 3", "has 2"});
}

TEST(CubPolicy, RefusesTheCpu) {
  expect_error([] { lf::cuda::on(Stream(Device())); }, ErrorCode::device_mismatch, {"cpu"});
}

}  // namespace
}  // namespace lanefold::test
