#include <array>

#include "gpu/first_use.hpp"
#include "gpu/peers.hpp"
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

/// The runs are queued behind the warm-up with events between them, so the device does not wait
/// for the host unless the run itself waits for the device.
std::vector<double> time_on_device(const std::function<void()>& run, cudaStream_t stream) {
  constexpr int warm_ups = 3;
  constexpr int runs = 9;
  std::array<std::shared_ptr<CUevent_st>, runs + 1> marks;
  for (auto& mark : marks) {
    cudaEvent_t event = nullptr;
    require(cudaEventCreate(&event));
    mark.reset(event, cudaEventDestroy);
  }
  for (int i = 1; i < warm_ups; ++i) run();
  for (const auto& mark : marks) {
    run();
    require(cudaEventRecord(mark.get(), stream));
  }
  require(cudaStreamSynchronize(stream));
  std::vector<double> samples;
  for (int i = 0; i < runs; ++i) {
    float milliseconds = 0;
    require(cudaEventElapsedTime(&milliseconds, marks[i].get(), marks[i + 1].get()));
    samples.push_back(milliseconds * 1e-3);
  }
  return samples;
}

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

void first_use(const Selection& selection, Report& report) {
  measure_first_use(device_name, selection, report);
}

void from_memory(const Selection& selection, Report& report) {
  const Bench bench(1 << 30);
  cudaStream_t stream = bench.native();
  report.start("memory", "1 GiB per operand, by CUDA events",
               bench.stream().device().description());
  for (const Workload& work : selection) {
    const Task task = bench.prepare(work);
    Contenders contenders{planned(task, bench.stream())};
    for (const auto add : {add_floor, add_cub, add_cublas}) add(task, stream, contenders);
#ifdef LANEFOLD_BENCH_NPP
    add_npp(task, stream, contenders);
#endif
    const Instruments instruments{
        [&](const std::function<void()>& run) { return time_on_device(run, stream); },
        [&] { require(cudaMemsetAsync(task.out, 0xff, task.operand_bytes(), stream)); },
        [&] { return stored(task); }};
    report.add(task, measure(task, contenders, instruments));
  }
}

void to_host(const Selection& selection, Report& report) {
  for (const Workload& work : selection) {
    if (work.id != Work::sum) continue;
    const Bench bench(4096 * sizeof(float));
    report.start("to_host", "4,096 elements to a host value, the expression built at each call",
                 bench.stream().device().description());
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
                             {"to_host", bench::to_host}});
}
