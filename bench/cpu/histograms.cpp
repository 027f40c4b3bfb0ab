// Times histograms on the CPU. In brackets is lanefold's share of each other's speed.
#include "histograms.hpp"

#include <cstdio>

#include "cpu/peers.hpp"

int main() try {
  using namespace lanefold::bench;
  const auto add_others = [](const Task& task, int /*bins*/, Contenders& contenders) {
    add_floor(task, Cores::all, contenders);
  };
  return time_histograms(lanefold::Stream(lanefold::Device()), 1 << 26, add_others,
                         {.time = time_on_host})
             ? 0
             : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
