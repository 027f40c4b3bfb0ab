// What the library does when the heap runs out, and how much of it the library keeps. This program
// replaces operator new, so it is apart from the other tests.
#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <numeric>
#include <random>
#include <thread>

#include "support/on_device.hpp"

namespace {

std::atomic<std::int64_t> live_bytes = 0;
/// This thread's allocations until one fails. Negative: none will.
thread_local std::int64_t allocations_left = -1;

void* allocate(std::size_t bytes, std::size_t alignment) {
  const bool refused = allocations_left == 0;
  if (allocations_left >= 0) --allocations_left;
  void* memory = refused ? nullptr : memalign(alignment, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  live_bytes += static_cast<std::int64_t>(malloc_usable_size(memory));
  return memory;
}

void deallocate(void* memory) {
  live_bytes -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

using std::align_val_t;
using std::size_t;
void* operator new(size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, align_val_t unit) { return allocate(bytes, size_t(unit)); }
void operator delete(void* memory) noexcept { deallocate(memory); }
void operator delete(void* memory, size_t) noexcept { deallocate(memory); }
void operator delete(void* memory, align_val_t) noexcept { deallocate(memory); }
void operator delete(void* memory, size_t, align_val_t) noexcept { deallocate(memory); }

namespace lanefold::test {
namespace {

constexpr std::int64_t n = 100'000;

/// Fails each allocation of `call` in turn, each time in a new thread, whose caches are empty.
void fail_each_allocation(const std::function<std::int64_t()>& call, std::int64_t want,
                          const Device& device = Device()) {
  bool failed = true;
  std::int64_t turn = 0;
  for (; failed && !testing::Test::HasFailure(); ++turn) {
    std::thread([&] {
      std::int64_t got = want;
      allocations_left = turn;
      try {
        got = call();
      } catch (const std::bad_alloc&) {
        got = call();
      }
      failed = std::exchange(allocations_left, -1) < 0;
      EXPECT_EQ(got, want) << "when allocation " << turn << " fails";
      EXPECT_EQ(default_stream(device).workspace().bytes_in_use(), 0) << turn;
    }).join();
  }
  EXPECT_GT(turn, 10);
}

TEST(Heap, StatisticsSurviveRunningOut) {
  fail_each_allocation(
      [] {
        const auto x = eval(iota({n}));
        const auto [total, at] = read(sum(x - min(x)), argmax(x));
        return total + at + describe(x).count();
      },
      n * (n - 1) / 2 + n - 1 + n);
}

TEST(Heap, ChainsAndAxesSurviveRunningOut) {
  fail_each_allocation(
      [] {
        const auto x = iota({n});
        const auto kept = eval(copy_if(x, (x & 1) == 0));
        return read(max(inclusive_scan(kept)) + max(sum(iota({3, 5}), axis(0))));
      },
      n / 2 * (n / 2 - 1) + 4 + 9 + 14);
}

/// Each allocation takes a call of its own, so these expressions are as small as can be.
template <class Build>
void fail_each_allocation_of(const Build& build, std::int64_t last) {
  fail_each_allocation(
      [&] {
        const AnyArray result = eval(build());
        const std::int64_t at = result.size() - 1;
        return result.dtype() == DType::float64
                   ? static_cast<std::int64_t>(static_cast<const double*>(result.data())[at])
                   : static_cast<const std::int64_t*>(result.data())[at];
      },
      last);
}

TEST(Heap, OrderingsSurviveRunningOut) {
  const auto x = eval(n - iota({n}));
  fail_each_allocation_of([&] { return sort(x); }, n);
  fail_each_allocation_of([&] { return argsort(x.slice(0, 0, 500).reshape({100, 5})); }, 0);
  fail_each_allocation_of([&] { return median(x.slice(0, 1, n)); }, n / 2);
  fail_each_allocation_of([&] { return top_k(x, 2).values; }, n - 1);
}

TEST(Heap, GroupsAndWindowsSurviveRunningOut) {
  const auto ones = eval(full({4000}, 1.0));
  // Each of these shapes has its own way through the CPU.
  for (const std::int64_t rows : {4000, 200, 20}) {
    const By four = by(groups(eval(iota<std::uint8_t>({rows}) & 3), 4));
    const auto table = ones.reshape({rows, ones.size() / rows});
    fail_each_allocation_of([&] { return sum(table, axis(0), four); }, rows / 4);
  }
  fail_each_allocation_of([&] { return sum(ones, window(1000)); }, 1000);
}

TEST(Heap, LookupsAndHistogramsSurviveRunningOut) {
  const auto x = eval(iota<double>({1000}));
  const auto rows = eval(iota({8}));
  fail_each_allocation_of([&] { return take(x.reshape({10, 100}), rows, axis(0)); }, 799);
  fail_each_allocation_of([&] { return concat({x, x + 1}); }, 1000);
  fail_each_allocation_of([&] { return searchsorted(rows.slice(0, 0, 2), rows); }, 2);
  fail_each_allocation_of([&] { return histogram(x, bins(4), range(0, 1000)).counts; }, 250);
}

TEST(Heap, PlansAndAccumulatorsSurviveRunningOut) {
  fail_each_allocation(
      [] {
        const Array<double> x(Device(), {n});
        const Param<double> level{1};
        const Plan plan = compile(into(x, level));
        Accumulator seen;
        for (const double value : {2, 3}) {
          plan.run(Stream(Device()), bind(level, value));
          seen.update(sum(x, exact));
        }
        return static_cast<std::int64_t>(seen.read<double>());
      },
      5 * n);
}

std::int64_t allocations_of(const std::function<void()>& call) {
  constexpr std::int64_t plenty = 1'000'000;
  allocations_left = plenty;
  call();
  return plenty - std::exchange(allocations_left, -1);
}

TEST(Heap, AWarmUpdateAllocatesNothing) {
  for (const DType type : {DType::cint16, DType::int16, DType::float32, DType::complex128}) {
    for (const std::int64_t length : {100, 70'000}) {
      const AnyArray blocks = eval(cast(iota({6, length}) & 255, type));
      std::array<Accumulator, 3> seen;
      const auto update = [&](int row) {
        const AnyArray x = blocks.select(0, row);
        const auto held = seen;  // as Python does, for its other threads to read
        seen[0].update(mean(x), rms(x), stddev(x), max_abs(x), argmax_abs(x), count_nonzero(x));
        seen[1].update_description(x);
        seen[2].update_comparison(x, blocks.select(0, (row + 1) % 6), 0.5, 1e-3);
      };
      for (int row = 0; row < 3; ++row) update(row);
      for (int row = 3; row < 6; ++row)
        EXPECT_EQ(allocations_of([&] { update(row); }), 0) << name(type) << ' ' << length;
      EXPECT_EQ(seen[1].description().count(), 6 * length);
    }
  }
}

TEST(Heap, WarmRowsAndBatchesAllocateNothing) {
  const auto x = eval(iota<double>({30'000}));
  const Array<double> out(Device(), x.shape());
  const Array<std::int64_t> count(Device(), {});
  std::vector<Plan> plans;
  for (const std::int64_t width : {3, 100, 10'000}) {
    const Shape shape{x.size() / width, width};
    const auto rows = x.reshape(shape);
    plans.push_back(compile(into(out.reshape(shape), rows / stddev(rows, axis(1), keepdims))));
    plans.push_back(compile(into(out.reshape(shape), count, copy_if(rows, iota({shape[0]}) == 1))));
  }
  std::vector<Assignment> norms;
  norms.reserve(20);
  for (int i = 0; i < 20; ++i)
    norms.push_back(into(out.select(0, i), norm_l2(x.slice(0, 0, 50 + i))));
  plans.emplace_back(norms);
  for (const Plan& plan : plans) {
    plan.run();
    EXPECT_EQ(allocations_of([&] { plan.run(); }), 0);
  }
}

// Planning takes hundreds of allocations, and an entry in the cache of calls takes three or four.
TEST(Heap, ANewLengthIsNotPlanned) {
  const auto x = eval(iota<double>({200'000}));
  const auto out = eval(x * 0);
  const auto call = [&](std::int64_t length) {
    const auto part = x.slice(0, 0, length);
    run(into(out.slice(0, 0, length), part - max(part)));
    EXPECT_EQ(read(sum(out.slice(0, 0, length))), -0.5 * length * (length - 1));
  };
  for (const std::int64_t first : {65, 1025, 16'385, 65'537}) {
    EXPECT_GT(allocations_of([&] { call(first); }), 100);
    for (const std::int64_t length : {first + 1, first * 3 / 2, 2 * first - 2})
      EXPECT_LE(allocations_of([&] { call(length); }), 10) << length;
  }
  EXPECT_EQ(out.data()[131'072], 0);
}

TEST(Heap, AMillionMixedEvaluationsHoldItSteady) {
  std::vector<int> counting(3000);
  std::iota(counting.begin(), counting.end(), 0);
  std::mt19937 random(1);
  std::array<std::int64_t, 2> peaks{};
  constexpr int calls = 1'000'000;
  for (int call = 0; call < calls; ++call) {
    // One call in 16 has a shape that is unlikely to be in the plan cache.
    const std::int64_t length = 1 + static_cast<int>(random() % (call % 16 == 0 ? 3000 : 8));
    const auto x = view(counting.data(), {length});
    const std::uint32_t kind = random() % 4;
    const std::int64_t got = kind == 0   ? read(sum(x + call)) - length * call
                             : kind == 1 ? read(sum(eval(x)))
                             : kind == 2 ? read(max(inclusive_scan(x)))
                                         : read(sum(eval(copy_if(x, x > 0))));
    ASSERT_EQ(got, length * (length - 1) / 2) << kind;
    const auto held = static_cast<std::int64_t>(default_stream(Device()).workspace().bytes_held());
    std::int64_t& peak = peaks[call < calls / 2 ? 0 : 1];
    peak = std::max(peak, live_bytes + held);
  }
  EXPECT_LT(peaks[1], peaks[0] + peaks[0] / 10);
}

LANEFOLD_DEVICE_SUITE(DeviceHeap);

TEST_P(DeviceHeap, APassSurvivesRunningOut) {
  const auto call = [this] { return read(sum(eval(default_stream(device), iota({n})))); };
  // The driver's compiler shares the heap, and is not under test.
  call();
  fail_each_allocation(call, n * (n - 1) / 2, device);
}

TEST_P(DeviceHeap, ACopyThatFailsDoesNotWriteLater) {
  const Stream& stream = default_stream(device);
  // With a second stream, each use of the source ends by allocating an event.
  const Stream other(device);
  const auto source = eval(other, iota({1}) + 5);
  const auto locked = pinned<std::int64_t>(device, {1});
  std::int64_t pageable = 0;
  for (std::int64_t* landed : {&pageable, locked.data()}) {
    const auto target = view(landed, {1});
    int failures = 0;
    for (bool failed = true; failed; ++failures) {
      // The copy has to wait behind this.
      occupy(stream);
      allocations_left = failures;
      try {
        copy(stream, target, source);
        // Only a copy to pinned memory may return before it is done.
        if (landed != &pageable) stream.synchronize();
        EXPECT_EQ(*landed, 5);
      } catch (const std::bad_alloc&) {
        // The caller may now use its memory for something else.
      }
      failed = std::exchange(allocations_left, -1) < 0;
      *landed = -1;
      stream.synchronize();
      EXPECT_EQ(*landed, -1) << "when allocation " << failures << " fails";
    }
  }
}

TEST_P(DeviceHeap, ChangingShapesHoldMemoryAndKernelsSteady) {
  const Stream& stream = default_stream(device);
  const auto memory = eval(stream, full({20'000}, 1));
  std::mt19937 random(1);
  const auto peak = [&] {
    std::int64_t most = 0;
    for (int call = 0; call < 10'000; ++call) {
      const std::int64_t length = 2 + static_cast<int>(random() % 19'000);
      const auto x = memory.slice(0, 0, length);
      EXPECT_EQ(call % 2 == 0 ? read(sum(eval(x * call))) : read(sum(x)) * call, length * call);
      most =
          std::max(most, live_bytes + static_cast<std::int64_t>(stream.workspace().bytes_held()));
    }
    return most;
  };
  const std::int64_t first = peak();
  EXPECT_EQ(counted([&] { EXPECT_LT(peak(), first + first / 10); }).compilations(), 0);
}

}  // namespace
}  // namespace lanefold::test
