#include "backends/opencl/pass_kernel.hpp"

#include <algorithm>
#include <map>

#include "backends/gpu/generator.hpp"
#include "backends/opencl/grid.hpp"
#include "backends/opencl/math_source.hpp"
#include "ir/counters.hpp"
#include "ir/fail.hpp"
#include "ir/per_thread.hpp"

namespace lanefold::opencl {
namespace {

using detail::Arguments;
using detail::join;
using gpu::Parameters;

constexpr Flags read_only_copy = 1 << 2 | 1 << 5;

/// What a launch does. See prelude.cl.
enum class Phase : std::int32_t { totals, main, finish };

/// The order of the kernel's parameters.
enum Parameter : unsigned { words_parameter, phase_parameter, left_parameter, first_buffer };

class PassKernel final : public detail::Kernel {
 public:
  PassKernel(Context& context, const detail::Pass& pass)
      : context_(context),
        pass_(pass),
        grid_(pass, context.hardware()),
        parameters_(pass),
        address_words_(parameters_.address_words()) {
    // OpenCL has no ticket, and uses that word for the stash.
    address_words_.insert(
        address_words_.begin(),
        {Parameters::scratch_word, Parameters::ticket_word, Parameters::prefix_word});
    words_in_memory_ =
        (parameters_.size() + first_buffer + address_words_.size()) * sizeof(std::uint64_t) >
        context.hardware().parameter_bytes;
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return grid_.scratch_bytes; }

  void warm(const Arguments& arguments) const override { function(arguments); }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    const Api& cl = api();
    Function& chosen = function(arguments);
    auto& words = detail::per_thread<std::vector<std::uint64_t>, PassKernel>();
    parameters_.fill(arguments, words);
    const auto scratch = reinterpret_cast<std::uintptr_t>(arguments.scratch);
    words[Parameters::scratch_word] = scratch;
    words[Parameters::prefix_word] = scratch + grid_.totals_offset;
    words[Parameters::ticket_word] = scratch + grid_.stash_offset;

    const std::lock_guard lock(chosen.mutex);
    const auto set = [&](unsigned parameter, const void* value, std::size_t bytes) {
      check(cl.clSetKernelArg(chosen.kernel.get(), parameter, bytes, value), "passing an argument");
    };
    unsigned next = first_buffer;
    for (const std::size_t word : address_words_) {
      // What the kernel does not touch, such as an empty array, may have no buffer.
      const Spot spot = context_.addresses().find(reinterpret_cast<const void*>(words[word]));
      set(next++, &spot.buffer, sizeof(Handle));
      words[word] = spot.offset;
    }

    const auto enqueue = [&](Phase phase, std::size_t groups) {
      const Owned copy = words_in_memory_ ? upload(words) : Owned();
      if (Handle buffer = copy.get()) {
        set(words_parameter, &buffer, sizeof(Handle));
      } else {
        set(words_parameter, words.data(), words.size() * sizeof(std::uint64_t));
      }
      const auto left = static_cast<std::int32_t>(phase == Phase::finish ? grid_.groups : 0);
      set(phase_parameter, &phase, sizeof phase);
      set(left_parameter, &left, sizeof left);
      const auto threads = static_cast<std::size_t>(grid_.geometry.threads);
      const std::size_t all = groups * threads;
      check(cl.clEnqueueNDRangeKernel(queue.native_handle(), chosen.kernel.get(), 1, nullptr, &all,
                                      &threads, 0, nullptr, nullptr),
            "launching a kernel");
      // The runtime counts one launch for each pass.
      if (phase != Phase::main) detail::count(detail::Counter::launches);
    };
    for (const detail::Table& table : pass_.tables) {
      constexpr std::int64_t zero = 0;
      const Spot spot =
          context_.addresses().find(arguments.address(pass_.body.operands[table.target]));
      check(cl.clEnqueueFillBuffer(queue.native_handle(), spot.buffer, &zero, sizeof zero,
                                   spot.offset, table.size * sizeof zero, 0, nullptr, nullptr),
            "clearing a table");
    }
    if (grid_.segments) {
      grid_.segments->run(parameters_, words,
                          [&enqueue](std::int64_t groups) { enqueue(Phase::main, groups); });
    } else {
      if (grid_.groups > 1 && pass_.prefix) enqueue(Phase::totals, grid_.groups);
      enqueue(Phase::main, grid_.groups);
      if (grid_.groups > 1 && !pass_.epilogue.stores.empty()) {
        words[Parameters::count_word] = 0;
        enqueue(Phase::finish, 1);
      }
    }
    check(cl.clFlush(queue.native_handle()), "submitting work");
  }

 private:
  Owned upload(std::vector<std::uint64_t>& words) const {
    Status status = 0;
    Owned buffer(api().clCreateBuffer(context_.handle(), read_only_copy,
                                      words.size() * sizeof(std::uint64_t), words.data(), &status),
                 {&Api::clReleaseMemObject});
    check(status, "passing an argument");
    return buffer;
  }

  [[nodiscard]] std::string source(const gpu::Alignment& aligned) const {
    std::string text = join("#define LF_WORDS_IN_MEMORY ", int{words_in_memory_},
                            "\n#define LF_STAGED ", int{grid_.staged}, "\n#define LF_BUFFERS(X)");
    for (const std::size_t word : address_words_) text += join(" X(", word, ")");
    const std::string math = math_source(pass_);
    const gpu::Dialect dialect{"backends/opencl/prelude.cl",
                               "backends/opencl/merge.cl",
                               "backends/opencl/subgroup_scan.cl",
                               {"backends/opencl/prefix.cl"},
                               math};
    return join(text, "\n", gpu::generate(pass_, grid_.geometry, parameters_, aligned, dialect));
  }

  /// The variant of the kernel for the alignment of these addresses.
  Function& function(const Arguments& arguments) const {
    api();  // throws after a fork, when the lock may be held for ever
    auto& aligned = detail::per_thread<gpu::Alignment, PassKernel>();
    gpu::find_alignment(pass_, grid_.geometry, &arguments, aligned);
    // A CPU gains nothing from a second variant.
    if (grid_.geometry.threads == 1) std::fill(aligned.begin(), aligned.end(), false);
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Function>& variant = variants_[aligned];
    if (!variant || !variant->loaded) variant = context_.function(source(aligned));
    return *variant;
  }

  Context& context_;
  const detail::Pass& pass_;
  Grid grid_;
  Parameters parameters_;
  std::vector<std::size_t> address_words_;
  bool words_in_memory_;  ///< if they are more than the device takes as parameters

  mutable std::mutex mutex_;
  mutable std::map<gpu::Alignment, std::shared_ptr<Function>> variants_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_kernel(Context& context, const detail::Pass& pass) {
  return std::make_unique<PassKernel>(context, pass);
}

}  // namespace lanefold::opencl
