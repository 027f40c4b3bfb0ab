#include "gpu/first_use.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <system_error>

#include "lanefold/lanefold.hpp"
#include "ours.hpp"
#include "reference.hpp"

namespace lanefold::bench {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t length = 1 << 20;

enum class Cache { empty, filled };

[[noreturn]] void fail(const char* call) {
  throw std::system_error(errno, std::generic_category(), call);
}

/// What `produce` returns in a child process.
Json in_child(const std::function<Json()>& produce) {
  const auto close_file = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close_file)> answer(std::tmpfile(), close_file);
  if (!answer) fail("tmpfile");
  const pid_t child = fork();
  if (child < 0) fail("fork");
  if (child == 0) {
    Json result;
    try {
      result = produce();
    } catch (const std::exception& error) {
      result = {{"error", error.what()}};
    }
    std::fputs(result.dump().c_str(), answer.get());
    _exit(std::fflush(answer.get()));
  }
  int status = 0;
  if (waitpid(child, &status, 0) < 0) fail("waitpid");
  if (status != 0) return {{"error", "the process ended with status " + std::to_string(status)}};
  if (std::fseek(answer.get(), 0, SEEK_SET) != 0) fail("fseek");
  return Json::parse(answer.get());
}

Json first_run(const Workload& work, const Stream& stream, Cache cache) {
  const Arrays arrays(work, length, stream.device());
  Contender ours{};
  const Counters before = counters();
  const double seconds = seconds_of([&] {
    ours = planned(arrays.task(), stream);
    ours.run();
    stream.synchronize();
  });
  const bool compiled = (counters() - before).compilations() > 0;
  const std::string problem =
      compiled && cache == Cache::filled
          ? "it was compiled again"
          : check(work, length, ours, ours.outcome([&] { return arrays.stored(); }));
  return {{"seconds", seconds}, {"problem", problem}};
}

Json first_runs(const std::string& name, const Selection& selection, Cache cache) {
  const Device device(name);
  const Stream& stream = default_stream(device);
  // A kernel that no workload uses loads the compiler and starts the device.
  read(stream, sum(iota({length}) & 1));
  Json runs = Json::array();
  for (const Workload& work : selection) runs.push_back(first_run(work, stream, cache));
  return {{"hardware", device.description()}, {"runs", runs}};
}

}  // namespace

void measure_first_use(const std::string& device, const Selection& selection, Report& report) {
  std::string folder = std::filesystem::temp_directory_path() / "lanefold-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) fail("mkdtemp");
  for (const Cache cache : {Cache::empty, Cache::filled}) {
    const Json child = in_child([&] {
      setenv("LANEFOLD_CACHE_DIR", folder.c_str(), 1);
      setenv("CUDA_CACHE_DISABLE", "1", 1);  // the driver keeps NVRTC's output too
      return first_runs(device, selection, cache);
    });
    const bool cold = cache == Cache::empty;
    report.start(cold ? "first_use" : "first_use_cached",
                 std::string("planning and one run of 2^20 elements, ") +
                     (cold ? "compiled by NVRTC" : "from the disk cache"),
                 child.value("hardware", device),
                 cold ? targets::gpu_compiled : targets::gpu_cached);
    for (std::size_t i = 0; i < selection.size(); ++i) {
      Timing timing{"lanefold", Role::lanefold, NAN, child.value("error", "")};
      if (timing.problem.empty()) {
        child["runs"][i]["seconds"].get_to(timing.seconds);
        child["runs"][i]["problem"].get_to(timing.problem);
      }
      report.add({selection[i], length, nullptr, nullptr, nullptr}, {timing});
    }
  }
  std::filesystem::remove_all(folder);
}

}  // namespace lanefold::bench
