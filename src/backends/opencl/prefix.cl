// The kernel of a pass with a scan or with selections. See backends/gpu/kernels/pass.h for what it
// calls.
//
// A group takes adjacent tiles, and each thread a run of adjacent elements in each. One launch
// finds each group's total. The next computes the terms again, and delivers the results. A
// selection in place would then overwrite what another group has yet to read, so it is LF_STAGED:
// the first launch does all but deliver, and keeps every tile's stash for the second.

#define LF_RUN (LF_DEPTH * LF_WIDTH)
#define LF_TILE (LF_THREADS * LF_RUN)
#define LF_STASH_WORD LF_TICKET_WORD

// Takes `lanes` elements from the `k`th of the thread's run on, and adds their terms to `own`.
// Unless it `commits`, nothing is stored. What is selected goes to the thread's column of the
// stash.
LF_FN void lf_take(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                   __global char* stash, i64 first, int k, int lanes, bool commits, lf_carry* own,
                   lf_carry* through) {
  lf_inputs inputs;
  lf_outputs outputs;
  lf_load(a, &inputs, lf_locate(a, first + k), lanes);
#pragma unroll
  for (int lane = 0; lane < lanes; ++lane) {
    lf_element(a, uniforms, &inputs, &outputs, runs, lane, lane, false);
    const lf_carry term = lf_term_of(&outputs, lane);
#if LF_SELECTS
    if (commits && term != 0) lf_hold(stash, &outputs, lane, (int)*own * LF_THREADS + LF_THREAD);
#endif
    through[k + lane] = *own = lane == 0 ? lf_combine(*own, term) : lf_join(*own, term);
  }
  lf_flush(runs, first + k);
  if (commits) lf_store(a, &outputs, lf_locate(a, first + k), lanes);
}

// Gives the total of the `length` elements from `first`, and sets those `through` each.
LF_FN lf_carry lf_take_run(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                           __global char* stash, i64 first, int length, bool commits,
                           lf_carry* through) {
  lf_carry own = lf_identity();
  if (LF_THREADS > 1 && length == LF_RUN) {
#pragma unroll
    for (int k = 0; k < LF_RUN; k += LF_WIDTH)
      lf_take(a, uniforms, runs, stash, first, k, LF_WIDTH, commits, &own, through);
  } else {
    LF_UNROLL
    for (int k = 0; k < LF_RUN; ++k) {
      if (k < length) lf_take(a, uniforms, runs, stash, first, k, 1, commits, &own, through);
    }
  }
  return own;
}

LF_FN void lf_deliver(const lf_arguments* a, const __global char* stash, i64 first, int length,
                      lf_carry before, lf_carry own, const lf_carry* through) {
#if LF_SELECTS
#pragma unroll 1
  for (int k = 0; k < own; ++k) lf_move(a, stash, k * LF_THREADS + LF_THREAD, before + k, false);
#else
  lf_carry results[LF_RUN];
  LF_UNROLL
  for (int k = 0; k < LF_RUN; ++k) results[k] = lf_result(before, through, k);
  if (LF_WIDTH > 1 && length == LF_RUN) {
#pragma unroll
    for (int k = 0; k < LF_RUN; k += LF_WIDTH)
      lf_emit(a, &results[k], lf_locate(a, first + k), LF_WIDTH);
  } else {
    LF_UNROLL
    for (int k = 0; k < LF_RUN; ++k) {
      if (k < length) lf_emit(a, &results[k], lf_locate(a, first + k), 1);
    }
  }
#endif
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_SCAN_MEMORY(memory);
  LF_DECLARE_DIGITS(digits);
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs, digits);
  // The second word is the count that is kept, and the groups' totals follow.
  __global u64* header = (__global u64*)LF_ADDRESS(LF_PREFIX_WORD);
  __global lf_carry* totals = (__global lf_carry*)(header + 2);
  const bool delivers = lf_phase == lf_main;
  const bool commits = lf_phase != (LF_STAGED ? lf_main : lf_totals);

  lf_carry earlier = lf_identity();
#pragma unroll 1
  for (int group = LF_THREAD; group < (delivers ? LF_GROUP : 0); group += LF_THREADS)
    earlier = lf_combine(earlier, totals[group]);
  lf_carry carry;
  lf_scan_subgroup(earlier, &carry, LF_THREADS, memory);
#if !LF_SELECTS
  if (delivers) carry = lf_combine(lf_init(a, &uniforms), carry);
#endif

  const i64 count = (i64)a->word[LF_COUNT_WORD];
  const i64 tiles = (count + LF_TILE - 1) / LF_TILE;
  const i64 end = tiles * (LF_GROUP + 1) / LF_GROUPS;
  lf_carry total = lf_identity();
  for (i64 tile = tiles * LF_GROUP / LF_GROUPS; tile < end; ++tile) {
    const i64 first = tile * LF_TILE + LF_THREAD * LF_RUN;
    const int length = (int)clamp(count - first, (i64)0, (i64)LF_RUN);
    // After the values, a stash has each thread's count of them.
    __global char* stash = LF_ADDRESS(LF_STASH_WORD) +
                           (LF_STAGED ? tile : (i64)LF_GROUP) * LF_TILE * (LF_STASHED_BYTES + 1);
    __global u8* held = (__global u8*)stash + LF_TILE * LF_STASHED_BYTES + LF_THREAD;
    lf_carry through[LF_RUN];
    const lf_carry own = LF_STAGED && delivers ? lf_carry_of(*held)
                                               : lf_take_run(a, &uniforms, &runs, stash, first,
                                                             length, commits, through);
    if (LF_STAGED && !delivers) *held = (u8)lf_value_of(own);
    lf_carry whole = own;
    if (delivers) {
      const lf_carry before = lf_combine(total, lf_scan_subgroup(own, &whole, LF_THREADS, memory));
      lf_deliver(a, stash, first, length, lf_combine(carry, before), own, through);
      lf_rejoin();
    }
    total = lf_combine(total, whole);
    lf_rejoin();
  }
  // A launch that does not deliver has kept the total of each thread apart.
  lf_carry of_group;
  lf_scan_subgroup(total, &of_group, LF_THREADS, memory);

  if (LF_THREAD == 0 && lf_phase == lf_totals) totals[LF_GROUP] = of_group;
  if (LF_THREAD == 0 && delivers && LF_GROUP == LF_GROUPS - 1)
    header[1] = lf_carry_word(lf_combine(carry, total), 0);
#if LF_HAS_FOLDS
  lf_states states = lf_states_of(&runs);
  if (lf_merge_group(a, &states, digits, lf_left, lf_of_thread, LF_GROUP, LF_GROUPS,
                     commits && LF_GROUPS > 1))
    lf_epilogue(a, &states, digits);
#else
  if (LF_THREAD == 0 && LF_GROUPS == 1) lf_epilogue(a, 0, digits);
#endif
}
