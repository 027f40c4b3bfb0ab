#include <algorithm>
#include <cmath>

#include "cpu/peers.hpp"
#include "data.hpp"
#include "general.hpp"
#include "ours.hpp"
#include "program.hpp"

namespace lanefold::bench {
namespace {

constexpr std::int64_t memory_elements = 1 << 26;
constexpr int usual_turns = 15;

void run_suite(std::int64_t n, Cores cores, const Selection& selection, Report& report) {
  const Device cpu;
  for (const Workload& work : selection) {
    const Arrays arrays(work, n, cpu);
    const Task task = arrays.task();
    Contenders contenders{planned(task, default_stream(cpu))};
    for (const auto add : {add_floor, add_eigen, add_openblas, add_execution, add_scans}) {
      add(task, cores, contenders);
    }
#ifdef LANEFOLD_BENCH_IPP
    add_ipp(task, cores, contenders);
#endif
    const Instruments instruments{.time = time_on_host,
                                  .clear = [&] { std::fill_n(task.out, n, NAN); },
                                  .stored = [&] { return arrays.stored(); },
                                  .turns = turns_or(usual_turns)};
    report.add(task, measure(task, contenders, instruments));
  }
}

void from_memory(const Selection& selection, Report& report) {
  report.start("memory", "2^26 elements, all cores", Device().description(), targets::cpu_memory);
  run_suite(memory_elements, Cores::all, selection, report);
}

/// lanefold keeps a pass of this size on the calling thread.
void in_cache(const Selection& selection, Report& report) {
  report.start("cache", "2^14 elements, one core", Device().description(), targets::cpu_cache);
  run_suite(1 << 14, Cores::one, selection, report);
}

/// The floor reads the three arrays as the two of a longer dot product.
void in_general(const Selection& selection, Report& report) {
  const auto work = std::ranges::find(selection, Work::dot, &Workload::id);
  if (work == selection.end()) return;
  report.start("general", "a sum and a maximum of expressions, 3 x 2^26 elements, all cores",
               Device().description(), targets::cpu_general);
  const Array<float> memory(Device(), {3, memory_elements});
  float* data = memory.data();
  for (std::int64_t i = 0; i < 3 * memory_elements; ++i) data[i] = element<float>(Input::x, i);
  Task task{*work, memory.size() / 2, data, data + memory.size() / 2, nullptr};
  for (const General& general : general_cases()) {
    task.layout = general.name;
    Contenders contenders{general.planned(memory, default_stream(Device()))};
    add_floor(task, Cores::all, contenders);
    const auto check = [&](const Values& got) {
      return got.empty() ? "" : general.check(memory_elements, got);
    };
    report.add(task,
               measure(task, contenders,
                       {.time = time_on_host, .check = check, .turns = turns_or(usual_turns)}));
  }
}

void small_calls(const Selection& selection, Report& report) {
  report.start("small", "16 elements to a host value, the expression built at each call",
               Device().description(), targets::cpu_small);
  for (const Workload& work : selection) {
    if (work.id != Work::sum && work.id != Work::dot && work.id != Work::l2diff) continue;
    const Arrays arrays(work, 16, Device());
    const Task task = arrays.task();
    report.add(task, measure(task, {read_each_time(task, default_stream(Device()))},
                             {.time = time_on_host, .turns = turns_or(usual_turns)}));
  }
}

}  // namespace
}  // namespace lanefold::bench

int main(int argc, char** argv) {
  namespace bench = lanefold::bench;
  return bench::run_program(argc, argv,
                            {{"memory", bench::from_memory},
                             {"cache", bench::in_cache},
                             {"general", bench::in_general},
                             {"small", bench::small_calls}});
}
