// What process_test.cpp runs in fresh processes: lanefold_probe DEVICE. It prints a sum whose value
// is known, how many kernels it compiled, and the bits of some statistics that are inexact.
#include <cstdio>

#include "lanefold/lanefold.hpp"

namespace lf = lanefold;

int main(int argc, char** argv) try {
  const lf::Stream stream{lf::Device(argc > 1 ? argv[1] : "cpu")};
  const auto x = lf::iota<double>({1000});
  const auto y = 1 / (lf::iota<double>({3'000'001}) - 1e6 + 0.25);
  const auto [known, total, spread] =
      lf::read(stream, lf::sum(x * x + 1), lf::sum(y), lf::stddev(y));
  std::printf("%.0f %s %a,%a\n", known, lf::counters().compilations() > 0 ? "compiled" : "cached",
              total, spread);
} catch (const lf::Error& error) {
  std::puts(error.what());
}
