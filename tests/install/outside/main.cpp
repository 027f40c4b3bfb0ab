// A user's first program. It fails unless three questions took one pass.
#include <cstdio>
#include <lanefold/lanefold.hpp>
#include <vector>

namespace lf = lanefold;

int main() try {
  std::vector<float> want{1, 2, 3, 4};
  std::vector<float> got{1, 5, 3, 0};
  const lf::Counters before = lf::counters();

  auto d = lf::abs(lf::view(want) - lf::view(got));
  auto [worst, at, rms] = lf::read(lf::max(d), lf::argmax(d), lf::rms(d));

  const long passes = (lf::counters() - before).passes();
  std::printf("worst %g at %ld, rms %g, passes %ld\n", worst, at, rms, passes);
  return worst == 4 && at == 3 && rms == 2.5F && passes == 1 ? 0 : 1;
} catch (const lf::Error& error) {
  std::puts(error.what());
  return 1;
}
