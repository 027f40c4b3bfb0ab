// The edges of the kernels that the CPU picks for common shapes of expression.
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

class CpuKernels : public OnDevice {};
LANEFOLD_RUN_ON(CpuKernels, "cpu");

template <class T>
std::vector<T> random_values(std::int64_t n, std::uint64_t seed) {
  return download(Expr<T>(random_array(dtype_of<T>, n, seed)));
}

template <class T>
T apply(Op op, T a, T b) {
  const volatile T rounded = op == Op::add ? a + b : op == Op::sub ? a - b : a * b;
  return rounded;
}

template <class T>
void check_pair_of_operations(Op outer, Op inner, bool second) {
  constexpr int n = 1000;
  std::vector<T> a = random_values<T>(n, 1);
  const std::vector<T> b = random_values<T>(n, 2);
  const std::vector<T> c = random_values<T>(n, 3);
  std::vector<T> want(n);
  for (int i = 0; i < n; ++i) {
    const T first = apply(inner, a[i], b[i]);
    want[i] = second ? apply(outer, c[i], first) : apply(outer, first, c[i]);
  }
  std::vector<AnyExpr> operands{expression(inner, std::vector<AnyExpr>{view(a), view(b)}), view(c)};
  if (second) std::swap(operands[0], operands[1]);
  run(into(view(a), expression(outer, operands)));
  EXPECT_EQ(a, want) << name(outer) << " of " << name(inner) << ", operand " << second;
}

TEST_P(CpuKernels, TwoOperationsRoundTwice) {
  for (const Op outer : {Op::add, Op::sub, Op::mul}) {
    for (const Op inner : {Op::add, Op::sub, Op::mul}) {
      for (const bool second : {false, true}) {
        check_pair_of_operations<float>(outer, inner, second);
        check_pair_of_operations<double>(outer, inner, second);
      }
    }
  }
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

/// A copy of `values` that starts or ends where memory does.
AnyArray beside_guard_page(const AnyArray& values, bool at_end, std::shared_ptr<void>& mapping) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t bytes = values.size() * itemsize(values.dtype());
  const std::size_t room = (bytes / page + 1) * page;
  void* whole = mmap(nullptr, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mapping.reset(whole, [size = room + 2 * page](void* start) { munmap(start, size); });
  char* usable = static_cast<char*>(whole) + page;
  EXPECT_EQ(mprotect(usable, room, PROT_READ | PROT_WRITE), 0);
  void* data = std::memcpy(usable + (at_end ? room - bytes : 0), values.data(), bytes);
  return AnyArray::borrow(data, values.dtype(), values.shape());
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
