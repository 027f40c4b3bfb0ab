// What a binding to another language needs beyond the public interface.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "lanefold/accumulator.hpp"
#include "lanefold/device.hpp"

namespace lanefold::detail {

/// While it lives, the thread calls `check` every few tens of milliseconds of an evaluation on the
/// CPU. What `check` throws ends the evaluation, whose outputs may then be partly written. `check`
/// may itself evaluate.
class LANEFOLD_API Interruptible {
 public:
  explicit Interruptible(void (*check)());
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  void (*outer_)();
};

/// Waits for all the work on a CUDA device, that of other libraries too.
LANEFOLD_API void synchronize_all_streams(const Device& device);

/// Adds a folder in which pip has put NVIDIA's packages. NVRTC is looked for there, if the GPUs
/// have not been listed yet.
LANEFOLD_API void add_nvidia_packages(const std::string& folder);

/// As `cudaMalloc` and `cudaFree`, for the thread's current GPU. They throw if they fail.
LANEFOLD_API void* cuda_allocate(std::size_t bytes);
LANEFOLD_API void cuda_free(void* address);

/// A description of one operand, or a comparison of two.
struct ReportRequest {
  std::vector<AnyExpr> operands;
  std::optional<AnyExpr> mask{};
  std::optional<Dims> axis{};
  double atol = 0;
  double rtol = 0;
};

/// Statistics, for any verb or an accumulator. With an `axis` they are the report's fields, in the
/// order of reports.def. Otherwise they are scalars, whose values the next two functions take.
LANEFOLD_API std::vector<AnyExpr> report_parts(const ReportRequest& request);
LANEFOLD_API Description description_of(std::span<const Number> values);
LANEFOLD_API Comparison comparison_of(std::span<const Number> values);

/// An accumulator as bytes, and the reverse, which gives one on the CPU. docs/architecture.md has
/// the format. The caller adds its version, and checks that the bytes are whole.
LANEFOLD_API std::vector<std::byte> stored_form(const Accumulator& accumulator);
LANEFOLD_API Accumulator from_stored_form(std::span<const std::byte> bytes);

}  // namespace lanefold::detail
