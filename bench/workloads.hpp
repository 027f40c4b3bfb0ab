// What is measured, and what takes part. The CUDA sources include this as C++17.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lanefold::bench {

// X(name, element, inputs, stores, its results in order). x and y are the inputs.
#define LANEFOLD_WORKLOADS(X)                                                                  \
  X(sum, float32, 1, false, "sum of x")                                                        \
  X(dot, float32, 2, false, "sum of x y")                                                      \
  X(argmax, float32, 1, false, "index of the largest x")                                       \
  X(l2diff, float32, 2, false, "L2 norm of x - y")                                             \
  X(errors4, float32, 2, false, "largest and mean error, L2 of x - y, largest relative error") \
  X(stats4, float32, 1, false, "min, max, mean, standard deviation")                           \
  X(dot_i16, int16, 2, false, "sum of x y, from int16 to int64")                               \
  X(maxerr_u8, uint8, 2, false, "largest error of uint8")                                      \
  X(crossings, float32, 1, false, "neighbours with opposite signs")                            \
  X(copy, float32, 1, true, "x")                                                               \
  X(axpy, float32, 2, true, "2.5 x + y")                                                       \
  X(chain, float32, 2, true, "exp(-x x) sin(y) + 0.5")                                         \
  X(scan_i32, int32, 1, true, "inclusive sums of x, in int32")                                 \
  X(scan_f32, float32, 1, true, "inclusive sums of x, in float32")                             \
  X(copy_if, float32, 1, true, "the elements of x above 0, and their count")                   \
  X(describe, float32, 1, false, "the whole report; the results of stats4 are checked")        \
  X(compare, float32, 2, false, "the whole report; the results of errors4 are checked")

enum class Work {
#define LANEFOLD_ROW(name, element, inputs, stores, summary) name,
  LANEFOLD_WORKLOADS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

enum class Sample { uint8, int16, int32, float32 };

/// Calls `visitor(T{})` with the C++ type of `sample`.
template <class Visitor>
auto with_type(Sample sample, const Visitor& visitor) {
  if (sample == Sample::uint8) return visitor(std::uint8_t{});
  if (sample == Sample::int16) return visitor(std::int16_t{});
  if (sample == Sample::int32) return visitor(std::int32_t{});
  return visitor(float{});
}

struct Workload {
  Work id;
  std::string_view name;
  Sample sample;
  int inputs;
  /// Whether it writes an array of its inputs' type, which has four bytes, and not a few numbers.
  bool stores;
  std::string_view summary;

  [[nodiscard]] std::int64_t element_bytes() const {
    return with_type(sample, [](auto zero) { return sizeof(zero); });
  }
};

inline constexpr std::array workloads{
#define LANEFOLD_ROW(name, element, inputs, stores, summary) \
  Workload{Work::name, #name, Sample::element, inputs, stores, summary},
    LANEFOLD_WORKLOADS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

/// A workload with its memory, on the device under test: `n` elements each. `out` is there for
/// every workload, so a peer may use it as a temporary.
struct Task {
  Workload work;
  std::int64_t n;
  const void* x;
  const void* y;
  float* out;
  std::string_view layout{};      ///< or what else sets it apart from the plain workload
  std::int64_t result_bytes = 0;  ///< of a fold along an axis
  std::int64_t element_bytes = work.element_bytes();

  [[nodiscard]] std::int64_t operand_bytes() const { return n * element_bytes; }
  [[nodiscard]] std::int64_t bytes_moved() const {
    if (work.id == Work::copy_if) return operand_bytes() * 3 / 2;  // it keeps half
    return operand_bytes() * (work.inputs + (work.stores ? 1 : 0)) + result_bytes;
  }
};

using Values = std::vector<double>;

/// What is `aside` is shown with the peers, but the targets were not set against it.
enum class Role { lanefold, floor, peer, aside };

/// One way to do a task. Of several with one name, the fastest is reported.
struct Contender {
  std::string name;
  Role role;
  std::function<void()> run;
  /// The numbers from the last run; for a workload that stores, unset. A floor that only moves the
  /// workload's bytes gives no numbers, and is not checked.
  std::function<Values()> results{};
  /// Positions in `results` that this peer is known to get wrong.
  std::vector<std::size_t> excused{};
  /// For copy_if, how many elements the last run kept.
  std::function<std::int64_t()> kept{};

  /// What is checked: `results`, or else the probes that `stored` gives and then `kept`.
  [[nodiscard]] Values outcome(const std::function<Values()>& stored) const {
    if (results) return results();
    Values values = stored();
    if (kept) values.push_back(static_cast<double>(kept()));
    return values;
  }
};

using Contenders = std::vector<Contender>;

inline Values no_results() { return {}; }

}  // namespace lanefold::bench
