#include <algorithm>
#include <cmath>

#include "cpu/peers.hpp"
#include "ours.hpp"
#include "program.hpp"

namespace lanefold::bench {
namespace {

void run_suite(std::int64_t n, Cores cores, const Selection& selection, Report& report) {
  const Device cpu;
  for (const Workload& work : selection) {
    const Arrays arrays(work, n, cpu);
    const Task task = arrays.task();
    Contenders contenders{planned(task, default_stream(cpu))};
    for (const auto add : {add_floor, add_eigen, add_openblas, add_execution, add_scans}) {
      add(task, cores, contenders);
    }
    const Instruments instruments{time_on_host, [&] { std::fill_n(task.out, n, NAN); },
                                  [&] { return arrays.stored(); }};
    report.add(task, measure(task, contenders, instruments));
  }
}

void from_memory(const Selection& selection, Report& report) {
  report.start("memory", "2^26 elements, all cores", Device().description());
  run_suite(1 << 26, Cores::all, selection, report);
}

/// lanefold keeps a pass of this size on the calling thread.
void in_cache(const Selection& selection, Report& report) {
  report.start("cache", "2^14 elements, one core", Device().description());
  run_suite(1 << 14, Cores::one, selection, report);
}

}  // namespace
}  // namespace lanefold::bench

int main(int argc, char** argv) {
  namespace bench = lanefold::bench;
  return bench::run_program(argc, argv,
                            {{"memory", bench::from_memory}, {"cache", bench::in_cache}});
}
