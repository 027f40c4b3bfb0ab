// Times exact sums and dot products beside plain ones, on the CPU at 2^26 elements. Exits with 1 if
// an exact result is wrong.
#include <algorithm>
#include <array>
#include <cstdio>

#include "data.hpp"
#include "lanefold/lanefold.hpp"
#include "measure.hpp"

namespace lanefold::bench {
namespace {

namespace lf = lanefold;

constexpr std::int64_t count = 1 << 26;

template <class T>
Array<T> sample(bool hostile, Input input) {
  const Cancelling<T> data{count, hostile};
  Array<T> array(Device(), {count});
  T* values = array.data();
  for (std::int64_t i = 0; i < count; ++i) values[i] = data(input, i);
  return array;
}

/// Prints a row, and gives whether the exact result is `want`.
template <class T>
bool time_both(const char* name, const char* data, const Scalar<T>& plain, const Scalar<T>& precise,
               T want) {
  std::array<std::vector<double>, 2> samples;
  T got = 0;
  for (int turn = 0; turn < 20; ++turn) {
    for (const double seconds : time_on_host([&] { got = read(turn % 2 == 0 ? plain : precise); }))
      samples[turn % 2].push_back(seconds);
  }
  const auto median = [](std::vector<double>& seconds) {
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2] * 1e3;
  };
  std::printf("%-4s %-8s %-8s %9.2f %9.2f %6.2f%s\n", name,
              std::string(lf::name(dtype_of<T>)).c_str(), data, median(samples[0]),
              median(samples[1]), median(samples[1]) / median(samples[0]),
              got == want ? "" : "  FAILED");
  return got == want;
}

template <class T>
bool time_type(bool hostile) {
  const Array<T> x = sample<T>(hostile, Input::x);
  const Array<T> y = sample<T>(hostile, Input::y);
  const char* data = hostile ? "hostile" : "normal";
  const bool sum_is_right =
      time_both<T>("sum", data, lf::sum(x), lf::sum(x, lf::exact), Cancelling<T>::sum);
  return time_both<T>("dot", data, lf::dot(x, y), lf::dot(x, y, lf::exact), Cancelling<T>::dot) &&
         sum_is_right;
}

}  // namespace
}  // namespace lanefold::bench

int main() try {
  using lanefold::bench::time_type;
  std::printf("2^26 elements; %s\n%32s %9s %6s\n", lanefold::Device().description().c_str(),
              "plain ms", "exact ms", "ratio");
  const std::array right{time_type<float>(false), time_type<double>(false), time_type<float>(true),
                         time_type<double>(true)};
  return std::ranges::count(right, false) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
