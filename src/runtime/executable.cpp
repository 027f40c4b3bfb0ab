#include "runtime/executable.hpp"

#include <algorithm>
#include <unordered_map>

#include "ir/counters.hpp"
#include "ir/interrupt.hpp"
#include "planner/planner.hpp"

namespace lanefold::detail {
namespace {

using Signature = std::vector<std::uint64_t>;

struct SignatureHash {
  std::size_t operator()(const Signature& words) const {
    std::uint64_t hash = 0;
    for (const std::uint64_t word : words)
      hash = ((hash << 23 | hash >> 41) ^ word) * 0x9E3779B97F4A7C15U;
    return hash;
  }
};

/// Per thread, so that a call takes no lock. When it is full it starts again: planning costs tens
/// of microseconds, and a device keeps its latest kernels loaded by itself.
struct Cache {
  static constexpr std::size_t most_entries = 1024;
  static constexpr std::size_t most_words = std::size_t{1} << 18;

  Signature signature;
  std::unordered_map<Signature, std::shared_ptr<const Executable>, SignatureHash> entries;
  std::size_t words = 0;
};

/// Calls `visit(buffer, writes)` for the owned arrays of a request, reads first.
template <class Visit>
void for_each_buffer(const Request& request, const Visit& visit) {
  const auto visit_slot = [&](std::size_t slot, bool writes) {
    const ArrayNode* node = request.slots[slot].node;
    if (node != nullptr && node->buffer != nullptr) visit(*node->buffer, writes);
  };
  for (const Step& step : request.steps) {
    if (step.prim == Prim::array) visit_slot(step.immediate, false);
  }
  for (const Output& output : request.outputs) visit_slot(output.slot, true);
}

}  // namespace

Executable::Executable(const Request& request, Backend& backend) : schedule_(plan(request)) {
  std::size_t largest = 0;
  for (const Pass& pass : schedule_.passes) {
    kernels_.push_back(backend.prepare(pass));
    largest = std::max(largest, kernels_.back()->scratch_bytes());
  }
  scratch_bytes_ = schedule_.temporary_bytes + largest;
}

const std::shared_ptr<const Executable>& Executable::find(const Request& request,
                                                          Backend& backend) {
  Cache& cache = per_call<Cache>();
  Signature& signature = cache.signature;
  signature.assign(1, reinterpret_cast<std::uintptr_t>(&backend));
  request.write_signature(signature);
  if (const auto known = cache.entries.find(signature); known != cache.entries.end())
    return known->second;

  auto made = std::make_shared<const Executable>(request, backend);
  if (cache.entries.size() >= Cache::most_entries || cache.words > Cache::most_words) {
    cache.entries.clear();
    cache.words = 0;
  }
  cache.words += signature.size();
  return cache.entries.emplace(signature, std::move(made)).first->second;
}

void Executable::warm(const Request& request) const {
  const Arguments arguments{request.addresses.data(), request.scalars.data(), nullptr, nullptr,
                            false};
  for (const auto& kernel : kernels_) kernel->warm(arguments);
}

void Executable::run(const Request& request, StreamState& stream, const ArrayNode* scratch) const {
  // A failed compilation must not leave some outputs written.
  if (kernels_.size() > 1) warm(request);

  std::shared_ptr<Buffer> lease;
  Buffer* scratch_buffer = nullptr;
  std::byte* memory = nullptr;
  if (scratch != nullptr) {
    scratch_buffer = scratch->buffer;
    memory = reinterpret_cast<std::byte*>(
        round_up(reinterpret_cast<std::uintptr_t>(scratch->data), scratch_alignment));
  } else if (scratch_bytes_ > 0) {
    lease = stream.workspace->take(scratch_bytes_);
    scratch_buffer = lease->needs_ordering() ? lease.get() : nullptr;
    memory = lease->data();
  }
  const auto for_all_buffers = [&](const auto& visit) {
    for_each_buffer(request, visit);
    if (scratch_buffer != nullptr) visit(*scratch_buffer, true);
  };

  for_all_buffers([&](Buffer& buffer, bool writes) { buffer.begin_use(stream.timeline, writes); });
  // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): with no scratch there are no temporaries
  std::byte* const after_temporaries = memory + schedule_.temporary_bytes;
  const Arguments arguments{request.addresses.data(), request.scalars.data(), memory,
                            after_temporaries, scratch != nullptr};
  for (const auto& kernel : kernels_) {
    if (kernel != kernels_.front() && stream.backend.is_host()) poll_interrupt();
    kernel->launch(stream.queue(), arguments);
  }
  count(Counter::passes, std::ssize(kernels_));
  count(Counter::launches, std::ssize(kernels_));

  for_all_buffers([&](Buffer& buffer, bool writes) { buffer.end_use(*stream.timeline, writes); });
}

}  // namespace lanefold::detail
