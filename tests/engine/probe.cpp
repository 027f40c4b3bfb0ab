// What process_test.cpp runs in fresh processes: lanefold_probe DEVICE. It prints a sum whose value
// is known, how many kernels it compiled, and the bits of some statistics that are inexact. If
// PROBE_LEAVES_BY is "return" or "exit", it then leaves that way with work in flight.
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "lanefold/lanefold.hpp"

namespace lf = lanefold;

namespace {

/// Verbs still work once the main thread's own state is gone.
const struct AtExit {
  ~AtExit() {  // NOLINT(bugprone-exception-escape): a failure here must end the process
    if (evaluated && lf::read(lf::sum(lf::iota({100'000}))) != 4'999'950'000) std::abort();
  }
  mutable bool evaluated = false;
} at_exit;

}  // namespace

int main(int argc, char** argv) try {
  const lf::Stream stream{lf::Device(argc > 1 ? argv[1] : "cpu")};
  const auto x = lf::iota<double>({1000});
  const auto y = 1 / (lf::iota<double>({3'000'001}) - 1e6 + 0.25);
  const auto [known, total, spread] =
      lf::read(stream, lf::sum(x * x + 1), lf::sum(y), lf::stddev(y));
  at_exit.evaluated = true;
  std::printf("%.0f %s %a,%a\n", known, lf::counters().compilations() > 0 ? "compiled" : "cached",
              total, spread);

  const char* way = std::getenv("PROBE_LEAVES_BY");
  if (way == nullptr) return 0;
  static const auto kept = lf::eval(stream, y);
  for (int step = 0; step < 20; ++step) {
    lf::run(stream, lf::into(kept, kept * 0.5));
    lf::eval(lf::sum(kept));
  }
  if (std::string_view(way) == "exit") std::exit(0);
} catch (const lf::Error& error) {
  std::puts(error.what());
}
