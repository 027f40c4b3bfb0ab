#include <npps.h>

#include <algorithm>

#include "gpu/npp_context.hpp"
#include "gpu/peers.hpp"

namespace lanefold::bench {
namespace {

void require(NppStatus status) {
  if (status < NPP_SUCCESS) throw std::runtime_error("NPP status " + std::to_string(status));
}

/// One scratch buffer that is large enough for any of the calls below.
std::shared_ptr<Npp8u> scratch_for(std::size_t n, const NppStreamContext& context) {
  std::size_t most = 1;
  for (const auto size_of :
       {nppsSumGetBufferSize_32f_Ctx, nppsDotProdGetBufferSize_32f_Ctx,
        nppsMaxIndxGetBufferSize_32f_Ctx, nppsNormDiffL2GetBufferSize_32f_Ctx,
        nppsMaximumErrorGetBufferSize_32f_Ctx, nppsAverageErrorGetBufferSize_32f_Ctx,
        nppsMaximumRelativeErrorGetBufferSize_32f_Ctx, nppsMinMaxGetBufferSize_32f_Ctx,
        nppsMeanStdDevGetBufferSize_32f_Ctx, nppsDotProdGetBufferSize_16s64s_Ctx,
        nppsMaximumErrorGetBufferSize_8u_Ctx, nppsZeroCrossingGetBufferSize_32f_Ctx}) {
    std::size_t bytes = 0;
    require(size_of(n, &bytes, context));
    most = std::max(most, bytes);
  }
  return device_memory<Npp8u>(most);
}

/// Room on the device for any workload's results.
struct Slots {
  Npp64f wide[3];
  Npp64s integer;
  Npp32f narrow[4];
  int index;
};

void call(const Task& task, Slots* slots, Npp8u* scratch, const NppStreamContext& context) {
  const auto* x = static_cast<const Npp32f*>(task.x);
  const auto* y = static_cast<const Npp32f*>(task.y);
  const auto n = static_cast<std::size_t>(task.n);
  Npp32f* narrow = slots->narrow;
  Npp64f* wide = slots->wide;
  switch (task.work.id) {
    case Work::sum: return require(nppsSum_32f_Ctx(x, n, narrow, scratch, context));
    case Work::dot: return require(nppsDotProd_32f_Ctx(x, y, n, narrow, scratch, context));
    case Work::argmax:
      return require(nppsMaxIndx_32f_Ctx(x, n, narrow, &slots->index, scratch, context));
    case Work::l2diff: return require(nppsNormDiff_L2_32f_Ctx(x, y, n, narrow, scratch, context));
    case Work::errors4:
      require(nppsMaximumError_32f_Ctx(x, y, n, wide, scratch, context));
      require(nppsAverageError_32f_Ctx(x, y, n, wide + 1, scratch, context));
      require(nppsNormDiff_L2_32f_Ctx(x, y, n, narrow, scratch, context));
      return require(nppsMaximumRelativeError_32f_Ctx(x, y, n, wide + 2, scratch, context));
    case Work::stats4:
      require(nppsMinMax_32f_Ctx(x, n, narrow, narrow + 1, scratch, context));
      return require(nppsMeanStdDev_32f_Ctx(x, n, narrow + 2, narrow + 3, scratch, context));
    case Work::dot_i16:
      return require(nppsDotProd_16s64s_Ctx(static_cast<const Npp16s*>(task.x),
                                            static_cast<const Npp16s*>(task.y), n, &slots->integer,
                                            scratch, context));
    case Work::maxerr_u8:
      return require(nppsMaximumError_8u_Ctx(static_cast<const Npp8u*>(task.x),
                                             static_cast<const Npp8u*>(task.y), n, wide, scratch,
                                             context));
    case Work::crossings:
      return require(nppsZeroCrossing_32f_Ctx(x, n, narrow, nppZCR, scratch, context));
    default:
      require(nppsMulC_32f_Ctx(x, 2.5F, task.out, n, context));
      return require(nppsAdd_32f_I_Ctx(y, task.out, n, context));
  }
}

Values results(Work id, const Slots& slots) {
  switch (id) {
    case Work::argmax: return {static_cast<double>(slots.index)};
    case Work::errors4: return {slots.wide[0], slots.wide[1], slots.narrow[0], slots.wide[2]};
    case Work::stats4: return {std::begin(slots.narrow), std::end(slots.narrow)};
    case Work::dot_i16: return {static_cast<double>(slots.integer)};
    case Work::maxerr_u8: return {slots.wide[0]};
    default: return {slots.narrow[0]};
  }
}

}  // namespace

void add_npp(const Task& task, cudaStream_t stream, Contenders& contenders) {
  const Work id = task.work.id;
  if ((task.work.stores && id != Work::axpy) || id == Work::describe || id == Work::compare) return;
  const NppStreamContext context = context_for(stream);
  const auto scratch = scratch_for(task.n, context);
  const auto slots = device_memory<Slots>();
  Contender npp{"NPP", Role::peer, [=] { call(task, slots.get(), scratch.get(), context); }};
  if (!task.work.stores) npp.results = [=] { return results(id, fetch(slots.get())); };
  // Its mean error is the largest error over n, and its relative error ignores signs.
  if (id == Work::errors4) npp.excused = {1, 3};
  contenders.push_back(npp);
}

}  // namespace lanefold::bench
