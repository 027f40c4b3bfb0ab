#include <algorithm>
#include <array>
#include <map>

#include "general.hpp"
#include "gpu/first_use.hpp"
#include "gpu/peers.hpp"
#include "lanefold/lanefold.hpp"
#include "layouts.hpp"
#include "ours.hpp"
#include "program.hpp"
#include "reference.hpp"

namespace lanefold::bench {
namespace {

constexpr const char* device_name = "cuda:0";

/// One stream for lanefold and its peers, and the memory of a task.
class Bench {
 public:
  explicit Bench(std::int64_t operand_bytes)
      : x_(device_memory<char>(operand_bytes)),
        y_(device_memory<char>(operand_bytes)),
        out_(device_memory<float>(operand_bytes / sizeof(float))),
        operand_bytes_(operand_bytes) {}

  [[nodiscard]] const Stream& stream() const { return stream_; }
  [[nodiscard]] cudaStream_t native() const {
    return static_cast<cudaStream_t>(stream_.native_handle());
  }

  /// Fills the inputs for `work`.
  [[nodiscard]] Task prepare(const Workload& work) const {
    const std::int64_t n = operand_bytes_ / work.element_bytes();
    fill(x_.get(), work.sample, Input::x, n, native());
    fill(y_.get(), work.sample, Input::y, n, native());
    require(cudaStreamSynchronize(native()));
    return {work, n, x_.get(), y_.get(), out_.get()};
  }

 private:
  Stream stream_{Device(device_name)};
  std::shared_ptr<char> x_;
  std::shared_ptr<char> y_;
  std::shared_ptr<float> out_;
  std::int64_t operand_bytes_;
};

Values stored(const Task& task) {
  const Probes probes(stored_length(task.work, task.n));
  return with_type(task.work.sample, [&](auto zero) {
    using T = decltype(zero);
    std::array<T, Probes::count> values{};
    require(cudaMemcpy2D(values.data(), sizeof(T), task.out + probes.first, probes.step * sizeof(T),
                         sizeof(T), values.size(), cudaMemcpyDeviceToHost));
    return Values(values.begin(), values.end());
  });
}

Instruments on_device(const Task& task, cudaStream_t stream) {
  return {[=](const std::function<void()>& run) { return time_on_device(run, stream); },
          [=] { require(cudaMemsetAsync(task.out, 0xff, task.operand_bytes(), stream)); },
          [=] { return stored(task); }};
}

void first_use(const Selection& selection, Report& report) {
  measure_first_use(device_name, selection, report);
}

void from_memory(const Selection& selection, Report& report) {
  const Bench bench(1 << 30);
  cudaStream_t stream = bench.native();
  report.start("memory", "1 GiB per operand, by CUDA events", bench.stream().device().description(),
               targets::gpu_memory);
  for (const Workload& work : selection) {
    const Task task = bench.prepare(work);
    Contenders contenders{planned(task, bench.stream())};
    for (const auto add : {add_floor, add_cub, add_cublas}) add(task, stream, contenders);
#ifdef LANEFOLD_BENCH_NPP
    add_npp(task, stream, contenders);
#endif
    report.add(task, measure(task, contenders, on_device(task, stream)));
  }
}

/// Adds the floors of `whole`, as they would be for the bytes of `task`.
void add_scaled(const std::vector<Timing>& floors, const Task& whole, const Task& task,
                std::vector<Timing>& timings) {
  for (Timing floor : floors) {
    floor.seconds *=
        static_cast<double>(task.bytes_moved()) / static_cast<double>(whole.bytes_moved());
    timings.push_back(floor);
  }
}

std::vector<Timing> floors_of(const Task& task, cudaStream_t stream) {
  Contenders plain;
  add_floor(task, stream, plain);
  return measure(task, plain, on_device(task, stream));
}

/// The floor of a layout is that of its workload on plain vectors, for as many bytes.
void in_layouts(const Selection& selection, Report& report) {
  const Bench bench(layout_elements * sizeof(float));
  report.start("layouts", "views and axes within 1 GiB per operand, by CUDA events",
               bench.stream().device().description(), targets::gpu_layouts);
  for (const Workload& work : selection) {
    std::vector<Layout> chosen = layouts();
    std::erase_if(chosen, [&work](const Layout& layout) { return layout.id != work.id; });
    if (chosen.empty()) continue;
    const Task whole = bench.prepare(work);
    const std::vector<Timing> floors = floors_of(whole, bench.native());
    Instruments instruments = on_device(whole, bench.native());
    for (const Layout& layout : chosen) {
      const Task task = layout.task(whole);
      instruments.check = [&layout](const Values& got) { return layout.check(got); };
      auto timings = measure(task, {layout.planned(whole, bench.stream())}, instruments);
      add_scaled(floors, whole, task, timings);
      report.add(task, timings);
    }
  }
}

/// The floor is that of a dot product of as many bytes.
void in_general(const Selection& selection, Report& report) {
  const auto work = std::ranges::find(selection, Work::dot, &Workload::id);
  if (work == selection.end()) return;
  const Bench bench(1 << 30);
  report.start("general", "a sum and a maximum of expressions, 3 x 1 GiB, by CUDA events",
               bench.stream().device().description(), targets::gpu_general);
  const Task whole = bench.prepare(*work);
  const std::vector<Timing> floors = floors_of(whole, bench.native());
  const auto memory = device_memory<float>(3 * whole.n);
  fill(memory.get(), work->sample, Input::x, 3 * whole.n, bench.native());
  const auto rows = view(memory.get(), {3, whole.n}, bench.stream().device());
  Task task = whole;
  task.n = rows.size() / 2;
  Instruments instruments = on_device(task, bench.native());
  for (const General& general : general_cases()) {
    task.layout = general.name;
    instruments.check = [&](const Values& got) { return general.check(whole.n, got); };
    auto timings = measure(task, {general.planned(rows, bench.stream())}, instruments);
    add_scaled(floors, whole, task, timings);
    report.add(task, timings);
  }
}

template <class T>
void time_exact(const Workload& work, bool hostile, const Stream& stream, Report& report) {
  const auto native = static_cast<cudaStream_t>(stream.native_handle());
  const Cancelling<T> data{(1 << 30) / sizeof(T), hostile};
  const auto x = device_memory<T>(data.n);
  const auto y = device_memory<T>(data.n);
  fill(x.get(), data, Input::x, native);
  fill(y.get(), data, Input::y, native);
  static const std::array<std::string, 2> names{std::string(name(dtype_of<T>)),
                                                std::string(name(dtype_of<T>)) + " hostile"};
  const Task task{work, data.n, x.get(), y.get(), nullptr, names[hostile ? 1 : 0], 0, sizeof(T)};

  const auto a = view(x.get(), {data.n}, stream.device());
  const auto b = view(y.get(), {data.n}, stream.device());
  const bool sums = work.id == Work::sum;
  const Array<T> total(stream.device(), {});
  const Plan plan = compile(into(total, sums ? sum(a, exact) : dot(a, b, exact)));
  Contenders contenders{{"lanefold", Role::lanefold, [&] { plan.run(stream); },
                         [&] { return Values{total.item()}; }}};
  add_floor(task, native, contenders);
  if (sums) add_reproducible_cub(task, native, contenders);
  Instruments instruments = on_device(task, native);
  instruments.check = [want = sums ? data.sum : data.dot](const Values& got) {
    return got.empty() || got[0] == want ? "" : "the total is " + std::to_string(got[0]);
  };
  report.add(task, measure(task, contenders, instruments));
}

void exactly(const Selection& selection, Report& report) {
  const Stream stream{Device(device_name)};
  report.start("exact", "1 GiB per operand of normal or of hostile data, by CUDA events",
               stream.device().description(), targets::gpu_exact);
  for (const Workload& work : selection) {
    if (work.id != Work::sum && work.id != Work::dot) continue;
    for (const bool hostile : {false, true}) {
      time_exact<float>(work, hostile, stream, report);
      time_exact<double>(work, hostile, stream, report);
    }
  }
}

/// Queues several runs before each wait, so that the wait costs little.
std::vector<double> time_queued(const std::function<void()>& run, const Stream& stream) {
  constexpr int queued = 10;
  std::vector<double> samples = time_on_host([&] {
    for (int i = 0; i < queued; ++i) run();
    stream.synchronize();
  });
  for (double& seconds : samples) seconds /= queued;
  return samples;
}

void through_opencl(const Selection& selection, Report& report) {
  const Bench bench(1 << 30);
  const Stream stream{Device("opencl")};
  report.start("opencl", "1 GiB per operand, beside lanefold on CUDA, by the host's clock",
               stream.device().description(), targets::gpu_opencl);
  std::map<Sample, Arrays> made;
  for (const Workload& work : selection) {
    const Task cuda = bench.prepare(work);
    const Arrays arrays =
        made.try_emplace(work.sample, work, cuda.n, stream.device()).first->second.reused_for(work);
    const Task task = arrays.task();
    std::vector<Timing> timings =
        measure(task, {planned(task, stream)},
                {[&](const std::function<void()>& run) { return time_queued(run, stream); },
                 [&] { arrays.clear(); }, [&] { return arrays.stored(); }});

    Instruments instruments = on_device(cuda, bench.native());
    instruments.time = [&](const auto& run) { return time_queued(run, bench.stream()); };
    timings.push_back(measure(cuda, {planned(cuda, bench.stream())}, instruments).front());
    timings.back().name = "CUDA";
    timings.back().role = Role::peer;
    report.add(task, timings);
  }
}

void to_host(const Selection& selection, Report& report) {
  for (const Workload& work : selection) {
    if (work.id != Work::sum) continue;
    const Bench bench(4096 * sizeof(float));
    report.start("to_host", "4,096 elements to a host value, the expression built at each call",
                 bench.stream().device().description(), targets::gpu_to_host);
    const Task task = bench.prepare(work);
    const Contenders contenders{read_each_time(task, bench.stream()),
                                cub_sum_to_host(task, bench.native())};
    report.add(task, measure(task, contenders, {time_on_host}));
  }
}

}  // namespace
}  // namespace lanefold::bench

int main(int argc, char** argv) {
  namespace bench = lanefold::bench;
  return bench::run_program(argc, argv,
                            {{"first_use", bench::first_use},
                             {"memory", bench::from_memory},
                             {"layouts", bench::in_layouts},
                             {"general", bench::in_general},
                             {"exact", bench::exactly},
                             {"opencl", bench::through_opencl},
                             {"to_host", bench::to_host}});
}
