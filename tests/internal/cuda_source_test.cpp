// The generated CUDA source compiles. This needs NVRTC, but no GPU.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "backends/cuda/nvrtc_search.hpp"
#include "backends/gpu/row_geometry.hpp"
#include "lanefold/lanefold.hpp"
#include "planner/planner.hpp"
#include "runtime/access.hpp"
#include "runtime/requests.hpp"
#include "stats/partial.hpp"

namespace lanefold {
namespace {

class Nvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      compiler = cuda::find_compiler(13'990, 90);
    } catch (const Error& error) {
#ifdef LANEFOLD_REQUIRE_NVRTC
      FAIL() << error.what();
#else
      GTEST_SKIP() << error.what();
#endif
    }
  }

  void expect_compiles(const std::vector<AnyExpr>& results, int capability) {
    std::vector<Assignment> assignments;
    assignments.reserve(results.size());
    for (const AnyExpr& result : results)
      assignments.emplace_back(AnyArray(Device(), result.dtype(), result.shape()), result);
    // A card of capability 7.5 has slow float64.
    gpu::Abilities device{.cluster_groups = capability >= 90 ? 8 : 1,
                          .has_slow_float64 = capability == 75};
    const detail::Schedule schedule =
        plan(detail::request_for("test", assignments), gpu::cost_model(device));
    for (const std::span<const detail::Pass> batch : schedule.batches()) {
      const detail::Pass& pass = batch.front();
      device.in_batch = batch.size() > 1;
      const gpu::Geometry geometry = gpu::choose_geometry(pass, device);
      gpu::Variant variant;
      variant.find(pass, geometry, nullptr);
      const std::string source = gpu::generate(pass, geometry, gpu::Parameters(pass, geometry),
                                               variant, cuda::dialect, batch.size() > 1 ? 512 : 0);
      const bool known = std::ranges::count(compiler->capabilities(), capability) > 0;
      EXPECT_NE(compiler->compile(source, capability).find(known ? "\177ELF" : ".target sm_"),
                std::string::npos)
          << capability;
    }
  }

  std::optional<cuda::Compiler> compiler;
};

TEST_F(Nvrtc, CompilesForEveryArchitectureAndForLaterOnes) {
  const AnyArray x(Device(), DType::float16, {64});
  const AnyExpr narrow = cast(x + 1, DType::bfloat16);
  const AnyExpr wide = cast(x, DType::float32);
  std::vector<int> capabilities = compiler->capabilities();
  std::erase_if(capabilities, [](int capability) { return capability < 75; });
  EXPECT_EQ(capabilities.at(0), 75);
  capabilities.push_back(capabilities.back() + 10);
  for (const int capability : capabilities) {
    expect_compiles({narrow, max(wide), argmin(x), sum(wide, exact)}, capability);
    expect_compiles({inclusive_scan(x), detail::as_result(copy_if(x, x > 0))}, capability);
  }
}

TEST_F(Nvrtc, CompilesPairsInEachSkeleton) {
  const AnyArray x(Device(), DType::float32, {4096, 512});
  expect_compiles({var(x), max_relative_error(x, -x), sum(x, axis(0)), softmax(x, axis(1)),
                   sum(x.slice(0, 0, 512) * x.slice(0, 0, 512).transpose())},
                  75);
}

TEST_F(Nvrtc, CompilesEachKernelOfAnOrdering) {
  const AnyArray rows(Device(), DType::float16, {9, 365});
  const AnyArray x(Device(), DType::float64, {2, 40'000});
  expect_compiles({median(rows, axis(1), mask(rows > 0)), argsort(rows), sort(x)}, 75);
  expect_compiles({median(x), top_k(x.slice(1, 0, 9000), 5, axis(1)).values}, 90);
}

TEST_F(Nvrtc, CompilesTheKernelsOfGroupsAndWindows) {
  const AnyArray x(Device(), DType::float32, {4000});
  const By cells = by(groups(AnyArray(Device(), DType::int32, {4000}), 9));
  expect_compiles({var(x, cells), argmax(x, cells), mean(x, window(100)), argmin(x, window(100))},
                  75);
  expect_compiles({prod(x, cells)}, 90);
}

class CudaSource : public Nvrtc, public testing::WithParamInterface<DType> {};

TEST_P(CudaSource, OfEveryOperation) {
  const AnyArray x = AnyArray(Device(), GetParam(), {5, 7}).transpose();
  const std::array<AnyExpr, 3> operands{x, x.slice(0, {}, {}, -1), AnyExpr(1, GetParam())};
  std::vector<AnyExpr> results;
  for (const Op op : all_ops) {
    // Math on other types is float32's or float64's, after a cast.
    const bool native = GetParam() == DType::float32 || GetParam() == DType::float64;
    if (!detail::result_type(op, GetParam()) ||
        (detail::info(op).rule == detail::OpRule::math && !native))
      continue;
    results.push_back(expression(op, std::span(operands).first(arity(op))));
  }
  for (const DType type : all_dtypes) results.push_back(cast(x, type));
  expect_compiles(results, 75);
}

TEST_P(CudaSource, OfEveryFold) {
  const AnyArray x(Device(), GetParam(), {64});
  const AnyExpr re = real(x);
  expect_compiles({sum(x), stddev(x, mask(re > 0)), norm_l2(x), min(re), argmax_abs(x),
                   zero_crossings(re - iota({64})), dot(x, x), mean_error(x, re)},
                  90);
}

TEST_F(Nvrtc, CompilesTablesAndProducts) {
  const AnyArray x(Device(), DType::float32, {4, 5000});
  expect_compiles({histogram(x, range(0, 1)).counts, histogram(x, bins({0, 1, 3})).counts, prod(x),
                   prod(x > 0), prod(make_complex(x, x))},
                  75);
  expect_compiles({histogram(x, range(0, 1), axis(1)).counts, prod(x, axis(1))}, 90);
}

TEST_F(Nvrtc, CompilesRowsTilesAndBatches) {
  for (const std::int64_t width : {17, 3072, 65'536, 500'000}) {
    const AnyArray x(Device(), DType::bfloat16, {17, width});
    const AnyExpr raised = exp(x - max(x, axis(1), keepdims));
    expect_compiles({raised / stddev(raised, axis(1), keepdims), argmin(x, axis(1), keepdims)}, 90);
  }
  const AnyArray rows(Device(), DType::float64, {17, 131'072});
  std::vector<AnyExpr> spreads{rows / var(rows, axis(1), keepdims)};
  for (int i = 0; i < 12; ++i) spreads.push_back(var(rows + i, axis(1), keepdims));
  expect_compiles(spreads, 90);
  const AnyArray x(Device(), DType::float64, {64, 64});
  expect_compiles({argmax(x + x.transpose())}, 75);
  expect_compiles({x.slice(1, 3) + x.slice(1, 2, -1) + x.slice(1, 1, -2) + x.slice(1, 0, -3)}, 75);
  std::vector<AnyExpr> norms{max(norm_l2(x.slice(1, 0, 3), axis(1)))};
  for (std::int64_t row = 0; row < 10; ++row) norms.push_back(norm_l2(x.select(0, row)));
  expect_compiles(norms, 75);
}

TEST_F(Nvrtc, CompilesBatchesOfEachKind) {
  std::vector<AnyExpr> results;
  for (std::int64_t i = 0; i < 8; ++i) {
    const auto matrix = [i] { return AnyArray(Device(), DType::float32, {200 + i, 400}); };
    const AnyArray x = matrix();
    results.insert(results.end(),
                   {x / max(x, axis(1), keepdims), norm_l2(matrix(), axis(0)), sum(matrix(), exact),
                    histogram(matrix(), range(0, 1)).counts, inclusive_scan(matrix(), axis(1))});
  }
  expect_compiles(results, 90);
}

TEST_F(Nvrtc, CompilesLoadsByIndex) {
  const AnyArray x(Device(), DType::float32, {64, 300});
  const AnyArray indices(Device(), DType::int32, {64, 300});
  std::vector<AnyExpr> results{dot(take(x, indices), x), searchsorted(x.select(0, 0), x)};
  for (const DType type : {DType::bool_, DType::bfloat16, DType::complex128})
    results.push_back(take(AnyArray(Device(), type, {9}), indices));
  expect_compiles(results, 75);
  expect_compiles({take_along_axis(indices, argmax(x, axis(1), keepdims))}, 90);
}

TEST_P(CudaSource, OfScansAndSelections) {
  const AnyArray x(Device(), GetParam(), {64});
  expect_compiles({exclusive_scan(x, 1), sum(x), detail::as_result(copy_if(x, x != 0))}, 90);
  if (detail::is_float(GetParam())) expect_compiles({inclusive_scan(x, Op::mul)}, 90);
}

TEST_P(CudaSource, OfLines) {
  const AnyArray x(Device(), GetParam(), {4, 5, 6});
  const AnyExpr re = real(x);
  expect_compiles({stddev(x, axis(1)), argmax(re, axis(1)) * iota({6}), zero_crossings(re, axis(1)),
                   inclusive_scan(re, axis(0))},
                  90);
  const AnyExpr long_lines = real(AnyArray(Device(), GetParam(), {2, 5000}));
  expect_compiles({argmax(long_lines, axis(1)), exclusive_scan(long_lines, 1, axis(1))}, 90);
}

TEST_P(CudaSource, OfExactSums) {
  const AnyExpr x = cast(real(AnyArray(Device(), GetParam(), {4, 5})), DType::float32);
  const AnyExpr y = cast(x, DType::float64);
  if (GetParam() != DType::float32) return expect_compiles({mean(x, exact)}, 75);
  expect_compiles({sum(x, exact), norm_l2(y, exact), inclusive_scan(x), dot(x, x, exact, axis(1))},
                  90);
}

TEST_P(CudaSource, OfAnAccumulatorsUpdate) {
  const AnyArray x(Device(), GetParam(), {64});
  std::vector<AnyExpr> words;
  for (const AnyExpr& result : {stddev(x), norm_l2(x), argmax_abs(x), zero_crossings(real(x))}) {
    detail::Partial partial("test", detail::Access::node(result));
    partial.append(detail::Partial(partial));
    for (const detail::Ref* word : partial.words()) words.emplace_back(*word);
  }
  expect_compiles(words, 90);
}

INSTANTIATE_TEST_SUITE_P(, CudaSource,
                         testing::Values(DType::bool_, DType::int8, DType::uint16, DType::int64,
                                         DType::float16, DType::float32, DType::float64,
                                         DType::complex64, DType::cint16),
                         [](const auto& each) { return std::string(name(each.param)); });

}  // namespace
}  // namespace lanefold
