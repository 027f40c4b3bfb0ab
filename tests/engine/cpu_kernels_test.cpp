// The edges of the CPU's loops and kernels.
#include <cmath>
#include <cstring>
#include <limits>

#include "support/guard_page.hpp"
#include "support/on_device.hpp"
#include "support/samples.hpp"
#include "support/small_stack.hpp"

namespace lanefold::test {
namespace {

class CpuKernels : public OnDevice {};
LANEFOLD_RUN_ON(CpuKernels, "cpu");

template <class T>
std::vector<T> random_values(std::int64_t n, std::uint64_t seed) {
  return download(Expr<T>(random_array(dtype_of<T>, n, seed)));
}

/// An expression, and its values when each operation is taken alone.
template <class T>
struct Traced {
  AnyExpr expr;
  std::vector<T> values;
};

/// A unary operation takes `a`.
template <class T>
Traced<T> apply(Op op, const Traced<T>& a, const Traced<T>& b) {
  Traced<T> result{
      expression(op, std::span<const AnyExpr>(std::array{a.expr, b.expr}).first(arity(op))), {}};
  for (std::size_t i = 0; i < a.values.size(); ++i) {
    const T x = a.values[i];
    const T y = b.values[i];
    const volatile T rounded = op == Op::add   ? x + y
                               : op == Op::sub ? x - y
                               : op == Op::mul ? x * y
                               : op == Op::div ? x / y
                               : op == Op::abs ? std::abs(x)
                                               : -x;
    result.values.push_back(T{rounded});
  }
  return result;
}

template <class T>
void check_fused_operations() {
  std::vector<Traced<T>> x;
  for (int seed = 0; seed < 4; ++seed) {
    const Array<T> values(random_array(dtype_of<T>, 1000, seed));
    x.push_back({values, {values.begin(), values.end()}});
  }
  // Each result replaces a copy of one of its own operands.
  const auto expect = [&x](const auto& build) {
    const Array<T> own = eval(Expr<T>(x[0].expr) * 1);
    const Traced<T> result = build(Traced<T>{own, x[0].values});
    run(into(own, result.expr));
    EXPECT_EQ(download(own), result.values);
  };
  for (const Op outer : {Op::add, Op::sub, Op::mul, Op::div, Op::abs}) {
    for (const Op inner : {Op::add, Op::sub, Op::mul, Op::abs, Op::negate}) {
      SCOPED_TRACE(testing::Message() << name(outer) << " of " << name(inner));
      expect([&](const auto& a) { return apply(outer, apply(inner, a, x[1]), x[2]); });
      expect([&](const auto& a) { return apply(outer, x[2], apply(inner, a, x[1])); });
      expect([&](const auto& a) {
        return apply(outer, apply(inner, a, x[1]), apply(inner, x[2], x[3]));
      });
    }
  }
}

TEST_P(CpuKernels, OperationsThatShareALoopRoundApart) {
  check_fused_operations<float>();
  check_fused_operations<double>();
}

TEST_P(CpuKernels, AChoiceSharesALoopWithItsTest) {
  const auto a = upload<float>({1, 2, 3, std::nanf("")});
  const auto b = upload<float>({2, 2, 2, 2});
  const auto c = upload<float>({5, 6, 7, 8});
  EXPECT_THAT(download(where(a < b, c, -c)), testing::ElementsAre(5, -6, -7, -8));
  EXPECT_THAT(download(where(a >= b, c, 0.F)), testing::ElementsAre(0, 6, 7, 0));
  EXPECT_THAT(download(where(a < b, cast<double>(c), 0.)), testing::ElementsAre(5, 0, 0, 0));
}

template <class T>
void check_full_lanes() {
  constexpr std::int64_t n = 3 * 16384 + 77;
  const auto total = [](__int128_t term) { return static_cast<double>(term * n); };
  for (const T a : {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}) {
    for (const T b : {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}) {
      const std::vector<T> x(n, a);
      const std::vector<T> y(n, b);
      SCOPED_TRACE(testing::Message() << name(dtype_of<T>) << ' ' << +a << ' ' << +b);
      EXPECT_EQ(read(sum<double>(view(x))), total(a));
      EXPECT_EQ(read(norm_diff_l1<double>(view(x), view(y))),
                total(__int128_t{std::max(a, b)} - std::min(a, b)));
      if constexpr (sizeof(T) < 8) {
        EXPECT_EQ(read(dot<double>(view(x), view(y))), total(__int128_t{a} * b));
      }
    }
  }
}

TEST_P(CpuKernels, IntegerLanesHoldTheLargestTerms) {
  []<class... T>(T...) {
    (check_full_lanes<T>(), ...);
  }(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{}, std::uint32_t{},
    std::int64_t{}, std::uint64_t{});
}

TEST_P(CpuKernels, AProductThatWrapsIsAddedAsItWraps) {
  const std::vector<std::int16_t> minus(100, -3);
  const std::vector<std::int16_t> plus(100, 5);
  EXPECT_EQ(read(sum(cast<std::uint32_t>(view(minus)) * cast<std::uint32_t>(view(plus)))),
            100 * (0x100000000U - 15));
  const std::vector<std::uint8_t> full(100, 255);
  EXPECT_EQ(read(sum(square(cast<std::int16_t>(view(full))))), 100 * (255 * 255 - 65536));
}

template <class T>
void check_crossings() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> sizes{0, Limits::denorm_min(), 1, Limits::infinity(), Limits::quiet_NaN()};
  for (std::size_t i = 0; i < 5; ++i) sizes.push_back(-sizes[i]);
  std::vector<T> signal(100, 0);
  for (const T a : sizes) {
    for (const T b : sizes) signal.insert(signal.end(), {a, b, 0});
  }
  signal.resize(signal.size() + 100);
  // Three sizes have a sign, and either may come first.
  EXPECT_EQ(read(zero_crossings(view(signal))), 2 * 3 * 3);
}

TEST_P(CpuKernels, OnlyOppositeSignsCross) {
  check_crossings<float>();
  check_crossings<double>();
}

TEST_P(CpuKernels, EveryFloat16WidensAndComesBack) {
  std::vector<std::uint16_t> bits = download(iota<std::uint16_t>({1 << 16}));
  const AnyArray halves = AnyArray::borrow(bits.data(), DType::float16, {1 << 16});
  const std::vector<float> wide = download(Expr<float>(cast(halves, DType::float32)));
  run(into(halves, view(wide)));
  for (int i = 0; i < 1 << 16; ++i) {
    const int exponent = i >> 10 & 31;
    const int fraction = i & 1023;
    const bool nan = exponent == 31 && fraction != 0;
    const double size = exponent == 31 ? INFINITY
                                       : std::ldexp(fraction + (exponent > 0 ? 1024 : 0),
                                                    std::max(exponent, 1) - 25);
    ASSERT_TRUE(nan ? std::isnan(wide[i]) : wide[i] == (i < 0x8000 ? size : -size)) << i;
    ASSERT_EQ(bits[i], nan ? (i & 0x8000) | 0x7e00 : i);
  }
}

std::vector<Value> use_every_kind_of_kernel(const AnyArray& x, const AnyArray& out) {
  std::vector<AnyExpr> results{sum(x),          dot(x, x),     stddev(x),
                               max_error(x, 1), argmax_abs(x), count_nonzero(x)};
  if (!detail::is_pair(x.dtype())) {
    results.insert(results.end(), {zero_crossings(x), argmin(x), norm_l2(x, exact)});
  }
  std::vector<Value> all;
  const auto keep = [&all](const AnyExpr& result) {
    for (const Value& value : values_of(result)) all.push_back(value);
  };
  for (const AnyExpr& result : results) keep(result);
  run(into(out, where(x != 0, x, x)));
  keep(out);
  run(into(out, copy_if(x, x != 0)));
  keep(out);
  if (x.dtype() != DType::bool_ && !detail::is_pair(x.dtype())) {
    run(into(out, inclusive_scan(x)));
    keep(out);
  }
  return all;
}

TEST_P(CpuKernels, LongChainsCompileOnASmallStack) {
  on_small_stack([] {
    const auto x = eval(iota<float>({100}));
    Expr<float> total = x;
    Expr<bool> odd = x < 0;
    for (int step = 0; step < 600; ++step) total = total + x;
    for (int step = 0; step < 101; ++step) odd = odd ^ (x < step);
    EXPECT_EQ(read(max(total)), 601 * 99);
    EXPECT_EQ(read(count_nonzero(odd)), 50);
  });
}

// There are 2^60 paths from the result to the input.
TEST_P(CpuKernels, ASharedOperandIsRewrittenOnce) {
  const auto x = upload<float>({1, -2, std::numeric_limits<float>::infinity()});
  Expr<float> larger = x;
  for (int step = 0; step < 60; ++step) larger = maximum(larger, abs(larger));
  EXPECT_EQ(read(sum(larger, mask(isfinite(x)))), 3);
}

TEST_P(CpuKernels, NothingBeyondAnArrayIsTouched) {
  for (const DType type : all_dtypes) {
    for (const std::int64_t n : {1, 3, 63, 64, 65, 128, 191, 4097, 16384 + 64}) {
      const AnyArray x = random_array(type, n, 1);
      const std::vector<Value> want = use_every_kind_of_kernel(x, AnyArray(Device(), type, {n}));
      for (const bool at_end : {false, true}) {
        std::array<std::shared_ptr<void>, 2> mappings;
        EXPECT_EQ(use_every_kind_of_kernel(beside_guard_page(x, at_end, mappings[0]),
                                           beside_guard_page(x, at_end, mappings[1])),
                  want)
            << n << " of " << name(type);
      }
    }
  }
}

}  // namespace
}  // namespace lanefold::test
