#include "runtime/executable.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

#include "ir/counters.hpp"
#include "ir/interrupt.hpp"
#include "planner/axes.hpp"
#include "planner/checks.hpp"
#include "planner/planner.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

using Signature = std::vector<std::uint64_t>;

struct SignatureHash {
  std::size_t operator()(const Signature& words) const {
    const auto mix = [](std::uint64_t hash, std::uint64_t word) {
      return (std::rotl(hash, 23) ^ word) * 0x9E3779B97F4A7C15U;
    };
    // Four chains of products, which a processor computes side by side.
    std::array<std::uint64_t, 4> lanes{};
    std::size_t i = 0;
    for (; i + 4 <= words.size(); i += 4) {
      lanes = {mix(lanes[0], words[i]), mix(lanes[1], words[i + 1]), mix(lanes[2], words[i + 2]),
               mix(lanes[3], words[i + 3])};
    }
    std::uint64_t hash = 0;
    for (const std::uint64_t lane : lanes) hash = mix(hash, lane);
    for (; i < words.size(); ++i) hash = mix(hash, words[i]);
    return hash;
  }
};

/// Per thread, so that a call takes no lock. When it is full it starts again: planning costs tens
/// of microseconds, and a device keeps its latest kernels loaded by itself.
struct Cache {
  static constexpr std::size_t most_entries = 1024;
  static constexpr std::size_t most_words = std::size_t{1} << 18;

  const std::shared_ptr<const Executable>& add(const Signature& key,
                                               std::shared_ptr<const Executable> executable) {
    if (entries.size() >= most_entries || words > most_words) {
      entries.clear();
      words = 0;
    }
    words += key.size();
    return entries.emplace(key, std::move(executable)).first->second;
  }

  Signature signature;
  Signature family;  ///< of all lengths up to the same power of two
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

/// The request's addresses, and after them that of the `FaultReports`.
std::byte* const* with_reports(const Request& request, void* reports) {
  auto& all = per_call<std::vector<std::byte*>, FaultReports>();
  all = request.addresses;
  all.push_back(static_cast<std::byte*>(reports));
  return all.data();
}

}  // namespace

Executable::Executable(const Request& request, Backend& backend) {
  auto passes = std::make_shared<Passes>();
  passes->schedule = plan(request, backend.cost_model());
  for (const std::span<const Pass> batch : passes->schedule.batches()) {
    if (auto kernel = batch.size() > 1 ? backend.prepare_batch(batch) : nullptr) {
      passes->kernels.push_back(std::move(kernel));
    } else {
      for (const Pass& pass : batch) passes->kernels.push_back(backend.prepare(pass));
    }
  }
  passes->has_checks = has_checks(passes->schedule);
  if (passes->has_checks) FaultLog::prepare_for_capture(backend);
  std::size_t largest = 0;
  for (const auto& kernel : passes->kernels) largest = std::max(largest, kernel->scratch_bytes());
  scratch_bytes_ = passes->schedule.temporary_bytes + largest;
  passes_ = std::move(passes);
}

bool Executable::takes_other_lengths(std::int64_t length) const {
  const auto grows = [](const Operand& operand) {
    return operand.is_temporary && !is_uniform(operand);
  };
  if (passes_->kernels.size() != passes_->schedule.passes.size()) return false;
  for (std::size_t i = 0; i < passes_->kernels.size(); ++i) {
    const Pass& pass = passes_->schedule.passes[i];
    if (pass.count() == 1) continue;
    if (pass.count() != length || !passes_->kernels[i]->takes_other_lengths() ||
        std::ranges::any_of(pass.body.operands, grows))
      return false;
  }
  return true;
}

const std::shared_ptr<const Executable>& Executable::find(const Request& request,
                                                          Backend& backend) {
  Cache& cache = per_call<Cache>();
  cache.signature.assign(1, reinterpret_cast<std::uintptr_t>(&backend));
  request.write_signature(cache.signature);
  if (const auto known = cache.entries.find(cache.signature); known != cache.entries.end())
    return known->second;

  const std::int64_t length = backend.is_host() ? request.common_length() : 0;
  if (length > 0) {
    // Both kinds of key share the map. This one starts with a number that is no back end's address.
    cache.family.assign(1, std::bit_width(static_cast<std::uint64_t>(length - 1)));
    request.write_signature(cache.family, true);
    if (const auto known = cache.entries.find(cache.family); known != cache.entries.end()) {
      auto resized = std::make_shared<Executable>(*known->second);
      resized->length_ = length;
      return cache.add(cache.signature, std::move(resized));
    }
  }
  auto made = std::make_shared<const Executable>(request, backend);
  if (length > 0 && made->takes_other_lengths(length)) cache.add(cache.family, made);
  return cache.add(cache.signature, std::move(made));
}

std::string explain(const Request& request) {
  Backend& backend = Access::backend(Access::device(request.place));
  const Schedule schedule = plan(request, backend.cost_model());
  std::vector<std::string> methods;
  for (const std::span<const Pass> batch : schedule.batches()) {
    if (backend.is_host()) methods.push_back(backend.prepare(batch.front())->method());
  }
  return explain(schedule, methods);
}

void Executable::warm(const Request& request) const {
  const Arguments arguments{with_reports(request, nullptr), request.scalars.data(), nullptr,
                            nullptr, false};
  for (const auto& kernel : passes_->kernels) kernel->warm(arguments);
}

void Executable::run(const Request& request, StreamState& stream, const ArrayNode* scratch) const {
  const auto& [schedule, kernels, checks] = *passes_;
  // A failed compilation must not leave some outputs written.
  if (kernels.size() > 1) warm(request);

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
  const bool on_host = stream.backend.is_host();
  FaultLog& log = *stream.timeline->faults();
  FaultReports own{};
  std::byte* const* arrays = request.addresses.data();
  if (checks)
    arrays =
        on_host ? with_reports(request, &own) : with_reports(request, log.begin(stream.queue()));
  // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): with no scratch there are no temporaries
  std::byte* const after_temporaries = memory + schedule.temporary_bytes;
  const Arguments arguments{
      arrays, request.scalars.data(), memory, after_temporaries, scratch != nullptr, length_};
  for (const auto& kernel : kernels) {
    if (kernel != kernels.front() && on_host) poll_interrupt();
    kernel->launch(stream.queue(), arguments);
    if (const auto error = checks && on_host ? take_fault(own) : std::nullopt) throw Error(*error);
  }
  if (checks && !on_host) log.end(stream.queue());
  count(Counter::passes, std::ssize(kernels));
  count(Counter::launches, std::ssize(kernels));

  std::shared_ptr<Fence> end;
  for_all_buffers(
      [&](Buffer& buffer, bool writes) { buffer.end_use(*stream.timeline, writes, end); });
  // The CPU has waited for the copies to any pinned arrays that it has read.
  if (on_host) log.raise();
}

}  // namespace lanefold::detail
