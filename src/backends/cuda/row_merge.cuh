// How the threads of a row meet. See gpu/kernels/rows.h.

#define LF_ROW_PROLOGUE
#define lf_end_row()
#define lf_await_warp __syncwarp

// A paired sum has 13 bits to spare, so plain additions can merge it.
template <int lanes, class State>
LF_FN bool lf_merged_plainly(State&) {
  return false;
}
template <int lanes>
LF_FN bool lf_merged_plainly(lf_sum& s) {
  f64 total = lf_sum_value(s);
#pragma unroll
  for (int distance = lanes / 2; distance > 0; distance /= 2) total += lf_across(total, distance);
  s = lf_sum_of(total);
  return true;
}

// Merges the states of the phase's folds, in sets of `lanes` neighbours.
template <int lanes>
LF_FN void lf_merge_lanes(lf_states& s, int phase) {
#define LF_MERGE_LANES(type, name)                                                         \
  if (name##_phase == phase && !(name##_paired && lf_merged_plainly<lanes>(s.name)) &&     \
      !(lanes == 32 && lf_merged_at_once(s.name))) {                                       \
    _Pragma("unroll") for (int distance = lanes / 2; distance > 0; distance /= 2) s.name = \
        type##_merge(s.name, lf_across(s.name, distance));                                 \
  }
  LF_EACH_STATE(LF_MERGE_LANES)
}

template <int lanes, class Value>
LF_FN void lf_take_from_first(Value& value) {
  if constexpr (sizeof(Value) <= sizeof(u64)) {
    value = (Value)__shfl_sync(~0u, value, 0, lanes);
  } else {
    // Words of another size than the members' would pass through local memory.
    lf_bits<Value> bits = {value};
#pragma unroll
    for (u64& word : bits.word) word = __shfl_sync(~0u, word, 0, lanes);
    value = bits.states;
  }
}

#if LF_SUBGROUP <= 32
#define lf_begin_row()

// Every thread goes on to the epilogue, which spares a branch, but only the first one's counts.
LF_FN bool lf_merge_row(lf_states* states, int phase) {
  lf_merge_lanes<LF_SUBGROUP>(*states, phase);
  return true;
}

LF_FN void lf_share_values(lf_uniforms* u, int phase) {
#define LF_SHARE(type, name, own) \
  if (own == phase && LF_SUBGROUP > 1) lf_take_from_first<LF_SUBGROUP>(u->name);
  LF_EACH_SEGMENT_VALUE(LF_SHARE)
}
#else
enum { lf_row_warps = LF_SUBGROUP / 32 };

__shared__ lf_states lf_of_warp[lf_row_warps];

// lf_publish gives every group of the row the states of a warp's first thread. lf_collect waits
// for those of all warps, and is true for the one warp of each group that merges them.
#if LF_CLUSTER > 1
// A barrier of the cluster would wait for every load and store in flight. So the states travel in
// asynchronous stores, whose bytes a barrier object of the receiver counts.
__shared__ u64 lf_arrivals[LF_FOLD_PHASES];

LF_FN u32 lf_shared_address(const void* own) { return (u32)__cvta_generic_to_shared(own); }
LF_FN u32 lf_address_in(u32 group, const void* own) {
  u32 address = lf_shared_address(own);
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(group));
  return address;
}

LF_FN void lf_begin_row() {
#pragma unroll
  for (int phase = 0; phase < LF_FOLD_PHASES; ++phase) {
    if (LF_THREAD != 0) continue;
    u32 bytes = 0;
#define LF_COUNT_BYTES(type, name) bytes += name##_phase == phase ? sizeof(type) : 0;
    LF_EACH_STATE(LF_COUNT_BYTES)
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1;"
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
        "fence.mbarrier_init.release.cluster;" ::"r"(lf_shared_address(&lf_arrivals[phase])),
        "r"(bytes * lf_row_warps)
        : "memory");
  }
  __syncwarp();
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

template <class State>
LF_FN void lf_publish(State state, State& slot, int phase) {
  lf_take_from_first<32>(state);
  const u32 group = LF_THREAD % 32;
  if (group >= LF_CLUSTER) return;
  const lf_bits<State> bits = {state};
#pragma unroll
  for (int k = 0; k < sizeof(State) / 8; ++k) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(
            lf_address_in(group, &slot) + 8 * k),
        "l"(bits.word[k]), "r"(lf_address_in(group, &lf_arrivals[phase]))
        : "memory");
  }
}

LF_FN void lf_await_groups() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

LF_FN bool lf_collect(int phase) {
  if (lf_warp() != 0) return false;
  for (u32 done = 0; done == 0;) {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
        : "=r"(done)
        : "r"(lf_shared_address(&lf_arrivals[phase]))
        : "memory");
  }
  __syncwarp();
  return true;
}
#else
#define lf_begin_row() \
  if (LF_TAKES_TURNS && turn >= LF_GROUPS) __syncthreads()
#define lf_await_groups()

template <class State>
LF_FN void lf_publish(State state, State& slot, int phase) {
  if (LF_THREAD % 32 == 0) slot = state;
}

LF_FN bool lf_collect(int phase) {
  __syncthreads();
  return lf_warp() == 0;
}
#endif

// True for the first thread of each group, whose states are then the row's. All groups merge in
// the same order.
LF_FN bool lf_merge_row(lf_states* states, int phase) {
  lf_states& s = *states;
  lf_merge_lanes<32>(s, phase);
  __syncwarp();
  if (phase == 0) lf_await_groups();
  lf_states& slot = lf_of_warp[blockIdx.x % LF_CLUSTER * lf_warps + LF_THREAD / 32];
#define LF_LEAVE(type, name) \
  if (name##_phase == phase) lf_publish(s.name, slot.name, phase);
  LF_EACH_STATE(LF_LEAVE)
  if (!lf_collect(phase)) return false;

#define LF_GATHER(type, name)                                                        \
  if (name##_phase == phase) {                                                       \
    s.name = LF_THREAD < lf_row_warps ? lf_of_warp[LF_THREAD].name : type##_start(); \
    for (int warp = LF_THREAD + 32; warp < lf_row_warps; warp += 32)                 \
      s.name = type##_merge(s.name, lf_of_warp[warp].name);                          \
  }
  LF_EACH_STATE(LF_GATHER)
  lf_merge_lanes<(lf_row_warps > 4 ? 32 : lf_row_warps > 2 ? 4 : 2)>(s, phase);
  return LF_THREAD == 0;
}

LF_FN void lf_share_values(lf_uniforms* u, int phase) {
  __shared__ lf_uniforms of_row;
#define LF_GIVE(type, name, own) \
  if (own == phase && LF_THREAD == 0) of_row.name = u->name;
#define LF_TAKE(type, name, own) \
  if (own == phase) u->name = of_row.name;
  LF_EACH_SEGMENT_VALUE(LF_GIVE)
  __syncthreads();
  LF_EACH_SEGMENT_VALUE(LF_TAKE)
}
#endif
