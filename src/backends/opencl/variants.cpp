#include "backends/opencl/variants.hpp"

#include <algorithm>

#include "backends/gpu/generator.hpp"
#include "backends/opencl/math_source.hpp"
#include "ir/counters.hpp"
#include "ir/fail.hpp"

namespace lanefold::opencl {
namespace {

using detail::join;

constexpr Flags read_only_copy = 1 << 2 | 1 << 5;
// A kernel keeps this many uploads, with this many words in all, but always the latest.
constexpr std::size_t most_uploads = 32;
constexpr std::size_t most_uploaded_words = 1 << 17;

/// The order of the kernel's parameters.
enum Parameter : unsigned { words_parameter, step_parameter, left_parameter, first_buffer };

void set(Function& function, std::size_t parameter, const void* value, std::size_t bytes) {
  check(api().clSetKernelArg(function.kernel.get(), static_cast<unsigned>(parameter), bytes, value),
        "passing an argument");
}

/// Drops the oldest uploads until one of so many `words` fits. The driver keeps their buffers for
/// the launches that are queued.
void make_room(std::deque<Upload>& kept, std::size_t words) {
  for (const Upload& each : kept) words += each.words.size();
  while (!kept.empty() && (kept.size() >= most_uploads || words > most_uploaded_words)) {
    words -= kept.front().words.size();
    kept.pop_front();
  }
}

/// A buffer with `words`, which the function holds. It is reused if it can be, since making one and
/// releasing it takes NVIDIA's driver over 100 microseconds.
Handle upload(Context& context, Function& function, std::vector<std::uint64_t>& words) {
  std::deque<Upload>& kept = function.uploads;
  const auto same = std::ranges::find(kept, words, &Upload::words);
  if (same != kept.end()) return same->buffer.get();
  make_room(kept, words.size());
  Status status = 0;
  Owned buffer(api().clCreateBuffer(context.handle(), read_only_copy,
                                    words.size() * sizeof(std::uint64_t), words.data(), &status),
               {&Api::clReleaseMemObject});
  check(status, "passing an argument");
  kept.push_back({words, std::move(buffer)});
  return kept.back().buffer.get();
}

}  // namespace

Variants::Variants(Context& context, const detail::Pass& pass, const gpu::Geometry& geometry,
                   std::vector<std::size_t> address_words, bool staged, std::size_t batch_buffers)
    : context_(context),
      pass_(pass),
      geometry_(geometry),
      parameters_(pass, geometry),
      address_words_(std::move(address_words)),
      staged_(staged),
      batch_buffers_(batch_buffers),
      words_in_memory_(batch_buffers > 0 || parameters_.size() + address_words_.size() >
                                                most_buffers(context.hardware())) {}

std::size_t Variants::most_buffers(const Hardware& hardware) {
  return hardware.parameter_bytes / sizeof(std::uint64_t) - first_buffer;
}

Function& Variants::find(gpu::Variant& variant) const {
  api();  // throws after a fork, when the lock may be held for ever
  // A CPU gains nothing from a second variant.
  if (geometry_.threads == 1) std::fill(variant.aligned.begin(), variant.aligned.end(), false);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Function>& function = functions_[variant];
  if (!function || !function->loaded) function = context_.function(source(variant));
  return *function;
}

void Variants::set_buffer(Function& function, std::size_t index, Handle buffer) {
  set(function, first_buffer + index, &buffer, sizeof(Handle));
}

void Variants::launch(Function& function, detail::Queue& queue, std::vector<std::uint64_t>& words,
                      Step step, std::size_t groups, std::size_t left) const {
  if (words_in_memory_) {
    Handle buffer = upload(context_, function, words);
    set(function, words_parameter, &buffer, sizeof(Handle));
  } else {
    set(function, words_parameter, words.data(), words.size() * sizeof(std::uint64_t));
  }
  const auto states = static_cast<std::int32_t>(left);
  set(function, step_parameter, &step, sizeof step);
  set(function, left_parameter, &states, sizeof states);
  const auto threads = static_cast<std::size_t>(geometry_.threads);
  const std::size_t all = groups * threads;
  check(api().clEnqueueNDRangeKernel(queue.native_handle(), function.kernel.get(), 1, nullptr, &all,
                                     &threads, 0, nullptr, nullptr),
        "launching a kernel");
  // The runtime counts one launch for each kernel.
  if (step != Step::main) detail::count(detail::Counter::launches);
}

std::string Variants::source(const gpu::Variant& variant) const {
  std::string text = join("#define LF_WORDS_IN_MEMORY ", int{words_in_memory_},
                          "\n#define LF_STAGED ", int{staged_}, "\n#define LF_BUFFERS(X)");
  for (const std::size_t word : address_words_) text += join(" X(", word, ")");
  if (batch_buffers_ > 0) text += "\n#define LF_BATCH_BUFFERS(X)";
  for (std::size_t buffer = 0; buffer < batch_buffers_; ++buffer) text += join(" X(", buffer, ")");
  const std::string math = math_source(pass_);
  const gpu::Dialect dialect{"backends/opencl/prelude.cl",
                             "backends/opencl/merge.cl",
                             "backends/opencl/row_merge.cl",
                             "backends/opencl/subgroup_scan.cl",
                             "backends/opencl/digit_match.cl",
                             {"backends/opencl/prefix.cl"},
                             math};
  return join(
      text, "\n",
      gpu::generate(pass_, geometry_, parameters_, variant, dialect, batch_buffers_ > 0 ? 1 : 0));
}

}  // namespace lanefold::opencl
