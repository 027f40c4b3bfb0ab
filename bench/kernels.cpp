// Compiles the kernels of some workloads for a CUDA card that need not be present, with float64 as
// fast and as slow. instructions.py reads them.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include "backends/cuda/nvrtc_search.hpp"
#include "backends/gpu/row_geometry.hpp"
#include "ir/fail.hpp"
#include "lanefold/binding.hpp"
#include "lanefold/lanefold.hpp"
#include "planner/planner.hpp"
#include "runtime/requests.hpp"

namespace lanefold::bench {
namespace {

std::map<std::string, std::vector<AnyExpr>> workloads() {
  // No element is touched, so these take no memory.
  const auto array = [](DType type) { return AnyArray(Device(), type, {1 << 26}); };
  const AnyArray x = array(DType::float32);
  const AnyArray y = array(DType::float32);
  const AnyArray narrow = array(DType::bfloat16);
  const AnyArray square = x.reshape({1 << 13, 1 << 13});
  const AnyArray rows = x.reshape({1 << 16, 1 << 10});
  return {
      {"sum", {sum(x)}},
      {"dot", {dot(x, y)}},
      {"stats4", {min(x), max(x), mean(x), stddev(x)}},
      {"errors4",
       {max_error(x, y), mean_error(x, y), norm_diff_l2(x, y), max_relative_error(x, y)}},
      {"describe", detail::report_parts({{x}})},
      {"describe_bfloat16", detail::report_parts({{narrow}})},
      {"compare", detail::report_parts({{x, y}})},
      {"compare_bfloat16", detail::report_parts({.operands = {x, narrow}, .rtol = 0.01})},
      {"sum_transposed", {sum(abs(square + square.transpose()))}},
      {"row_sums", {sum(rows, axis(1))}},
      {"softmax", {softmax(rows, axis(1))}},
      {"layer_norm", {(rows - mean(rows, axis(1), keepdims)) / stddev(rows, axis(1), keepdims)}},
  };
}

/// Prints a line for each kernel: its name, the speed of float64, and the elements of a batch.
void write_kernels(int capability, const std::filesystem::path& folder) {
  const cuda::Compiler compiler = cuda::find_compiler(13'990, capability);
  for (const auto& [name, results] : workloads()) {
    std::vector<Assignment> assignments;
    for (const AnyExpr& result : results)
      assignments.emplace_back(AnyArray(Device(), result.dtype(), result.shape()), result);
    for (const std::string speed : {"fast", "slow"}) {
      const gpu::Abilities device{.has_slow_float64 = speed == "slow"};
      const detail::Schedule schedule =
          plan(detail::request_for("bench", assignments), gpu::cost_model(device));
      const detail::Pass& pass = schedule.passes.front();
      const gpu::Geometry geometry = gpu::choose_geometry(pass, device);
      gpu::Variant variant;
      variant.find(pass, geometry, nullptr);
      std::ofstream(folder / detail::join(name, "-", speed, ".cubin")) << compiler.compile(
          gpu::generate(pass, geometry, gpu::Parameters(pass, geometry), variant, cuda::dialect),
          capability);
      std::cout << name << " " << speed << " " << geometry.width * geometry.depth << "\n";
    }
  }
}

}  // namespace
}  // namespace lanefold::bench

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: lanefold_bench_kernels CAPABILITY FOLDER");
  lanefold::bench::write_kernels(std::stoi(argv[1]), argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
