// The kernel of a pass with a scan or with selections. See gpu/kernels/pass.h for what it calls.
//
// A group takes adjacent tiles, and each thread a run of adjacent elements in each. One launch
// finds each group's total. The next computes the terms again, and delivers the results. A
// selection in place would then overwrite what another group has yet to read, so it is LF_STAGED:
// the first launch does all but deliver, and keeps every tile's stash for the second.

#define LF_RUN (LF_DEPTH * LF_WIDTH)
#define LF_TILE (LF_THREADS * LF_RUN)
#define LF_STASH_WORD LF_TICKET_WORD

// The terms of `lanes` elements. Unless it `commits`, nothing is stored.
LF_FN void lf_take(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                   __global char* stash, i64 start, int position, int lanes, bool commits,
                   lf_carry* terms) {
  lf_inputs inputs;
  lf_outputs outputs;
  lf_load(a, &inputs, start + position, lanes);
#pragma unroll
  for (int lane = 0; lane < lanes; ++lane) {
    lf_element(a, uniforms, &inputs, &outputs, runs, lane, lane);
    terms[lane] = lf_term_of_bits(lf_unpack(outputs.s0, sizeof(lf_term), lane));
  }
  lf_flush(runs, start + position);
  if (commits) lf_store(a, &outputs, start + position, lanes);
  if (commits && LF_SELECTS) lf_stash(stash, &outputs, position, lanes);
}

// The thread's terms in the tile at `start`, of which it has `length`.
LF_FN void lf_take_run(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                       __global char* stash, i64 start, int length, bool commits, lf_carry* terms) {
  const int first = LF_THREAD * LF_RUN;
  if (LF_STAGED && !commits) {
    // The mask comes first in the stash.
    for (int k = 0; k < length; ++k) terms[k] = stash[first + k];
  } else if (LF_WIDTH > 1 && length == LF_RUN) {
#pragma unroll
    for (int k = 0; k < LF_RUN; k += LF_WIDTH)
      lf_take(a, uniforms, runs, stash, start, first + k, LF_WIDTH, commits, &terms[k]);
  } else {
#pragma unroll 1
    for (int k = 0; k < length; ++k)
      lf_take(a, uniforms, runs, stash, start, first + k, 1, commits, &terms[k]);
  }
}

LF_FN void lf_deliver(const lf_arguments* a, const __global char* stash, i64 start, int length,
                      lf_carry before, lf_carry* terms) {
  const int first = LF_THREAD * LF_RUN;
#if LF_SELECTS
#pragma unroll 1
  for (int k = 0; k < length; ++k) {
    if (terms[k] != 0) lf_move(a, stash, first + k, before++);
  }
#else
  lf_carry running = lf_identity();
#pragma unroll 1
  for (int k = 0; k < length; ++k) {
    const lf_carry through = lf_combine(running, terms[k]);
    terms[k] = lf_combine(before, LF_EXCLUSIVE ? running : through);
    running = through;
  }
  if (LF_WIDTH > 1 && length == LF_RUN) {
#pragma unroll
    for (int k = 0; k < LF_RUN; k += LF_WIDTH) lf_emit(a, &terms[k], start + first + k, LF_WIDTH);
  } else {
#pragma unroll 1
    for (int k = 0; k < length; ++k) lf_emit(a, &terms[k], start + first + k, 1);
  }
#endif
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  __local lf_carry running[LF_THREADS];
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs);
  // The second word is the count that is kept, and the groups' totals follow.
  __global u64* header = (__global u64*)LF_ADDRESS(LF_CHAIN_WORD);
  __global u64* totals = header + 2;
  const bool delivers = lf_phase == lf_main;
  const bool commits = lf_phase != (LF_STAGED ? lf_main : lf_totals);

  lf_carry earlier = lf_identity();
#pragma unroll 1
  for (int group = LF_THREAD; group < (delivers ? LF_GROUP : 0); group += LF_THREADS)
    earlier = lf_combine(earlier, lf_carry_of_bits(totals[group]));
  lf_carry carry;
  lf_scan_group(earlier, &carry, running);
#if !LF_SELECTS
  if (delivers) carry = lf_combine(lf_init(a, &uniforms), carry);
#endif

  const i64 count = (i64)a->word[LF_COUNT_WORD];
  const i64 tiles = (count + LF_TILE - 1) / LF_TILE;
  const i64 end = tiles * (LF_GROUP + 1) / LF_GROUPS;
  lf_carry total = lf_identity();
  for (i64 tile = tiles * LF_GROUP / LF_GROUPS; tile < end; ++tile) {
    const i64 start = tile * LF_TILE;
    const i64 rest = count - start - LF_THREAD * LF_RUN;
    const int length = rest < LF_RUN ? (int)rest : LF_RUN;
    __global char* stash =
        LF_ADDRESS(LF_STASH_WORD) + (LF_STAGED ? tile : (i64)LF_GROUP) * LF_TILE * LF_STASHED_BYTES;
    lf_carry terms[LF_RUN];
    lf_take_run(a, &uniforms, &runs, stash, start, length, commits, terms);
    lf_carry own = lf_identity();
#pragma unroll 1
    for (int k = 0; k < length; ++k) own = lf_combine(own, terms[k]);
    lf_carry whole;
    const lf_carry before = lf_combine(total, lf_scan_group(own, &whole, running));
    if (delivers) lf_deliver(a, stash, start, length, lf_combine(carry, before), terms);
    total = lf_combine(total, whole);
    lf_barrier();
  }

  if (LF_THREAD == 0 && lf_phase == lf_totals) totals[LF_GROUP] = lf_carry_bits(total);
  if (LF_THREAD == 0 && delivers && LF_GROUP == LF_GROUPS - 1)
    header[1] = lf_carry_bits(lf_combine(carry, total));
#if LF_HAS_FOLDS
  lf_states states = lf_states_of(&runs);
  if (commits && lf_merge_grid(a, &states, LF_GROUP)) lf_epilogue(a, &states);
#else
  if (LF_THREAD == 0 && LF_GROUPS == 1) lf_epilogue(a, 0);
#endif
}
