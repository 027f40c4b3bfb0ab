// Times histograms on CUDA. In brackets is lanefold's share of each other's speed.
#include "histograms.hpp"

#include <cstdio>

#include "gpu/peers.hpp"

int main() try {
  using namespace lanefold::bench;
  const lanefold::Stream stream{lanefold::Device("cuda")};
  auto* native = static_cast<cudaStream_t>(stream.native_handle());
  const auto add_others = [native](const Task& task, int bins, Contenders& contenders) {
    add_floor(task, native, contenders);
    contenders.push_back(cub_histogram(task, bins, histogram_reach, native));
  };
  const auto time = [native](const std::function<void()>& run) {
    return time_on_device(run, native);
  };
  return time_histograms(stream, 1 << 28, add_others, {.time = time}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
