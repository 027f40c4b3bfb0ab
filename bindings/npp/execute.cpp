#include "npp/execute.hpp"

#include <algorithm>
#include <climits>
#include <memory>
#include <new>

#include "ir/per_thread.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/plan.hpp"
#include "npp/formulas.hpp"
#include "npp/toolkit.hpp"

namespace lanefold::npp {
namespace {

/// The context's stream, until this thread's next call. The caller may destroy a stream that is
/// still held here: with only borrowed memory queued on it, letting go does not touch the handle.
const Stream& stream_of(const NppStreamContext& context) {
  struct Adopted {
    int device;
    void* handle;
    Stream stream;
  };
  constexpr std::size_t most_streams = 64;
  auto& adopted = detail::per_thread<std::vector<Adopted>>();

  const int device = context.nCudaDeviceId;
  if (device == LANEFOLD_NPPS_CPU) return default_stream(Device());
  for (const Adopted& each : adopted) {
    if (each.device == device && each.handle == context.hStream) return each.stream;
  }
  if (adopted.size() == most_streams) adopted.clear();
  const Device gpu("cuda:" + std::to_string(device));
  adopted.push_back({device, context.hStream, Stream(gpu, context.hStream)});
  return adopted.back().stream;
}

/// The arguments that a plan is made for. The others are pointers, which can be bound anew.
auto settings_of(const Call& call) {
  return std::array<std::int64_t, 5>{static_cast<std::int64_t>(call.n), call.scale, call.mode,
                                     call.lower, call.upper};
}

bool are_distinct(const Operands& operands) {
  std::vector<const void*> seen;
  for (const auto member : Operands::members) {
    if (!(operands.*member)) continue;
    const void* data = (operands.*member)->data();
    if (std::find(seen.begin(), seen.end(), data) != seen.end()) return false;
    seen.push_back(data);
  }
  return true;
}

/// A function's plan, with the bindings of its latest call.
class Prepared {
 public:
  Prepared(const Function& function, const Call& call, const Device& device)
      : function_(function),
        planned_(function, call, device),
        plan_(formula(function, call, planned_)),
        can_rebind_(are_distinct(planned_)),
        latest_(call),
        bindings_{scratch_for(call)} {}

  [[nodiscard]] bool serves(const Function& function, const Call& call,
                            const Device& device) const {
    return &function_ == &function && plan_.device() == device &&
           (can_rebind_ ? settings_of(call) == settings_of(latest_) : call == latest_);
  }

  void run(const Call& call, const Stream& stream) {
    if (call != latest_) {
      bindings_ = bindings_for(call);
      latest_ = call;
    }
    plan_.run(stream, bindings_);
  }

 private:
  [[nodiscard]] Binding scratch_for(const Call& call) const {
    const std::size_t bytes = plan_.scratch_bytes();
    if (bytes > (call.buffer != nullptr ? buffer_bytes_for(function_.family, call.n) : 0))
      throw Error(ErrorCode::invalid_argument, "operands that overlap need a copy");
    return scratch(view(call.buffer, {bytes}, plan_.device()));
  }

  [[nodiscard]] std::vector<Binding> bindings_for(const Call& call) const {
    const Operands given(function_, call, plan_.device());
    std::vector<Binding> bindings;
    bindings.reserve(Operands::members.size() + 1);
    bindings.push_back(scratch_for(call));
    for (const auto member : Operands::members) {
      const std::optional<AnyArray>& array = planned_.*member;
      if (array && array->data() != (given.*member)->data())
        bindings.push_back(lanefold::bind(*array, *(given.*member)));
    }
    return bindings;
  }

  const Function& function_;
  Operands planned_;
  Plan plan_;
  bool can_rebind_;  ///< a plan cannot tell operands apart that were one array
  Call latest_;
  std::vector<Binding> bindings_;
};

/// Programs repeat their calls, so each thread keeps its latest plans, each in the slot of its
/// hash.
Prepared& prepare(const Function& function, const Call& call, const Device& device) {
  constexpr int slot_bits = 8;
  auto& slots = detail::per_thread<std::vector<std::unique_ptr<Prepared>>>();
  slots.resize(1 << slot_bits);

  std::uint64_t hash = reinterpret_cast<std::uintptr_t>(&function);
  for (const std::int64_t setting : settings_of(call))
    hash = (hash ^ hash >> 32 ^ setting) * 0x9E3779B97F4A7C15U;
  std::unique_ptr<Prepared>& slot = slots[hash >> (64 - slot_bits)];
  if (!slot || !slot->serves(function, call, device))
    slot = std::make_unique<Prepared>(function, call, device);
  return *slot;
}

NppStatus status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::device_mismatch: return NPP_BAD_ARGUMENT_ERROR;
    case ErrorCode::shape: return NPP_SIZE_ERROR;
    case ErrorCode::out_of_memory: return NPP_MEMORY_ALLOCATION_ERR;
    case ErrorCode::type:
    case ErrorCode::out_of_range:
    case ErrorCode::unavailable:
    case ErrorCode::compilation:
    case ErrorCode::driver:
    case ErrorCode::io:
    case ErrorCode::index: break;
  }
  return NPP_CUDA_KERNEL_EXECUTION_ERROR;
}

}  // namespace

NppStatus on_stream(const NppStreamContext& context,
                    const std::function<void(const Stream&)>& work) noexcept {
  try {
    work(stream_of(context));
    return NPP_SUCCESS;
  } catch (const Error& error) {
    return status_of(error.code());
  } catch (const std::bad_alloc&) {
    return NPP_MEMORY_ALLOCATION_ERR;
  } catch (...) {
    return NPP_CUDA_KERNEL_EXECUTION_ERROR;
  }
}

NppStatus execute(const Function& function, const Call& call, bool has_null,
                  const NppStreamContext& context) noexcept {
  if (has_int_lengths()) return NPP_NOT_IMPLEMENTED_ERROR;
  if (call.n == 0) return NPP_SIZE_ERROR;
  if (has_null) return NPP_NULL_POINTER_ERROR;
  if (call.index != nullptr && call.n - 1 > INT_MAX) return NPP_SIZE_ERROR;
  if (call.mode < nppZCR || call.mode > nppZCC) return NPP_ZC_MODE_NOT_SUPPORTED_ERROR;
  if (call.n == 1 && function.family == Family::StdDev) return NPP_SIZE_ERROR;
  const NppStatus status = on_stream(context, [&](const Stream& stream) {
    prepare(function, call, stream.device()).run(call, stream);
  });
  return status == NPP_SUCCESS && has_only_a_mean(function, call) ? NPP_SIZE_ERROR : status;
}

}  // namespace lanefold::npp
