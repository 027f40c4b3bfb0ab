#include "histograms.hpp"

#include <algorithm>
#include <cstdio>

#include "lanefold/lanefold.hpp"

namespace lanefold::bench {
namespace {

namespace lf = lanefold;

/// By a walk from a guess to the edges that decide.
bool are_right(const View<float>& x, const View<std::int64_t>& counts, const View<float>& given) {
  const std::span edges(given.data(), given.size());
  std::vector<std::int64_t> want(counts.size());
  const std::int64_t last = counts.size() - 1;
  for (const float value : std::span(x.data(), x.size())) {
    if (value < edges.front() || value > edges.back()) continue;
    auto bin =
        std::min(static_cast<std::int64_t>((value / histogram_reach + 1.0) / 2 * last), last);
    while (value < edges[bin]) --bin;
    while (bin < last && value >= edges[bin + 1]) ++bin;
    ++want[bin];
  }
  return std::equal(want.begin(), want.end(), counts.data());
}

}  // namespace

bool time_histograms(const Stream& stream, std::int64_t n, const AddOthers& add_others,
                     const Instruments& instruments) {
  const auto scattered = cast<std::uint64_t>(iota({n})) * 0x9e3779b97f4a7c15U;
  const auto uniform =
      (cast<float>((scattered ^ (scattered >> 32)) * 0xbf58476d1ce4e5b9U >> 41) + 0.5F) * 0x1p-23F;
  const std::array<std::pair<const char*, Expr<float>>, 3> kinds{
      {{"uniform", (2 * uniform - 1) * histogram_reach},
       {"normal", normcdfinv(uniform)},
       {"constant", full({n}, 0.0F)}}};
  std::printf("%lld float32; %s\n", static_cast<long long>(n),
              stream.device().description().c_str());
  Instruments unchecked = instruments;
  unchecked.check = [](const Values& /*none*/) { return std::string(); };
  bool all_right = true;
  for (const auto& [kind, values] : kinds) {
    const Array<float> x = eval(stream, values);
    const Array<float> on_host = lf::read(stream, x);
    for (const int count : {10, 200, 4096, 65'536, 1 << 20}) {
      const auto result = histogram(x, bins(count), range(-histogram_reach, histogram_reach));
      const Array<std::int64_t> counts(stream.device(), {count});
      const Plan plan = compile(into(counts, result.counts));
      const Task task{workloads.front(), n, x.data(), x.data(), nullptr};
      Contenders contenders{{"lanefold", Role::lanefold, [&] { plan.run(stream); }, no_results}};
      add_others(task, count, contenders);
      const std::vector<Timing> timings = measure(task, contenders, unchecked);
      std::printf("%-8s %8d bins:", kind, count);
      for (const Timing& timing : timings) {
        std::printf("  %s %.0f us", timing.name.c_str(), timing.seconds * 1e6);
        if (timing.role != Role::lanefold)
          std::printf(" (%.2f)", timing.seconds / timings.front().seconds);
      }
      const bool right = are_right(on_host, lf::read(stream, counts), lf::read(result.edges));
      std::puts(right ? "" : "  FAILED");
      std::fflush(stdout);
      all_right = all_right && right;
    }
  }
  return all_right;
}

}  // namespace lanefold::bench
