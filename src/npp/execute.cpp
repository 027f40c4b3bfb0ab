#include "npp/execute.hpp"

#include <climits>
#include <memory>
#include <new>

#include "lanefold/base/error.hpp"
#include "lanefold/plan.hpp"
#include "npp/formulas.hpp"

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
  thread_local std::vector<Adopted> adopted;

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

/// A call that is ready to run.
class Prepared {
 public:
  Prepared(const Function& function, const Call& call, const Device& device)
      : function_(&function),
        call_(call),
        plan_(formula(function, call, device)),
        scratch_(scratch_for(plan_, call.buffer)) {}

  [[nodiscard]] bool is(const Function& function, const Call& call, const Device& device) const {
    return function_ == &function && call_ == call && plan_.device() == device;
  }

  void run(const Stream& stream) const { plan_.run(stream, scratch_); }

 private:
  static Binding scratch_for(const Plan& plan, Npp8u* buffer) {
    const std::size_t bytes = plan.scratch_bytes();
    if (bytes > (buffer != nullptr ? buffer_bytes : 0))
      throw Error(ErrorCode::invalid_argument, "operands that overlap need a copy");
    return scratch(view(buffer, {bytes}, plan.device()));
  }

  const Function* function_;
  Call call_;
  Plan plan_;
  Binding scratch_;
};

/// Programs repeat their calls, so each thread keeps its latest ones, each in the slot of its hash.
const Prepared& prepare(const Function& function, const Call& call, const Device& device) {
  constexpr int slot_bits = 8;
  thread_local std::vector<std::unique_ptr<Prepared>> slots(1 << slot_bits);

  std::uint64_t hash = call.n;
  for (const void* address : std::array<const void*, 4>{&function, call.a, call.b, call.out})
    hash = (hash ^ hash >> 32 ^ reinterpret_cast<std::uintptr_t>(address)) * 0x9E3779B97F4A7C15U;
  std::unique_ptr<Prepared>& slot = slots[hash >> (64 - slot_bits)];
  if (!slot || !slot->is(function, call, device))
    slot = std::make_unique<Prepared>(function, call, device);
  return *slot;
}

NppStatus status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::device_mismatch: return NPP_BAD_ARGUMENT_ERROR;
    case ErrorCode::shape: return NPP_SIZE_ERROR;
    case ErrorCode::out_of_memory: return NPP_MEMORY_ALLOCATION_ERR;
    default: return NPP_CUDA_KERNEL_EXECUTION_ERROR;
  }
}

NppStatus launch(const Function& function, const Call& call, const NppStreamContext& context) {
  try {
    const Stream& stream = stream_of(context);
    prepare(function, call, stream.device()).run(stream);
    return NPP_SUCCESS;
  } catch (const Error& error) {
    return status_of(error.code());
  } catch (const std::bad_alloc&) {
    return NPP_MEMORY_ALLOCATION_ERR;
  } catch (...) {
    return NPP_CUDA_KERNEL_EXECUTION_ERROR;
  }
}

}  // namespace

NppStatus execute(const Function& function, const Call& call, bool has_null,
                  const NppStreamContext& context) noexcept {
  if (call.n == 0) return NPP_SIZE_ERROR;
  if (has_null) return NPP_NULL_POINTER_ERROR;
  if (call.index != nullptr && call.n - 1 > INT_MAX) return NPP_SIZE_ERROR;
  if (call.mode < nppZCR || call.mode > nppZCC) return NPP_ZC_MODE_NOT_SUPPORTED_ERROR;
  if (call.n == 1 && function.family == Family::StdDev) return NPP_SIZE_ERROR;
  const NppStatus status = launch(function, call, context);
  const bool only_a_mean = call.n == 1 && function.family == Family::MeanStdDev;
  return status == NPP_SUCCESS && only_a_mean ? NPP_SIZE_ERROR : status;
}

}  // namespace lanefold::npp
