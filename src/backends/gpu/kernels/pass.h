// The kernel of a pass. The generator supplies the types and functions that it calls.
//
// A group of LF_THREADS takes whole tiles; in each, a thread loads LF_DEPTH vectors of LF_WIDTH
// elements before it uses any. The elements past the last whole tile go one to a thread. Which
// thread adds what, and in which order, depends on the count and the grid alone.

#define LF_TILE (LF_THREADS * LF_DEPTH * LF_WIDTH)

// How many elements there are, and where each is loaded from. See `Pass::gather`.
#ifdef LF_GATHERED_ROWS_WORD
#define lf_count(a) (*(const LF_GLOBAL i64*)LF_ADDRESS(LF_GATHERED_COUNT_WORD))
LF_FN lf_place lf_source(const lf_arguments* a, i64 flat) {
  lf_place place = lf_locate(a, flat);
  place.flat = place.along[0] =
      (lf_size)((const LF_GLOBAL i64*)LF_ADDRESS(LF_GATHERED_ROWS_WORD))[place.along[0]];
#pragma unroll
  for (int axis = 1; axis < LF_RANK; ++axis)
    place.flat = place.flat * (lf_size)a->word[LF_AXES_WORD + 3 * (axis - 1)] + place.along[axis];
  return place;
}
#else
#define lf_count(a) ((i64)a->word[LF_COUNT_WORD])
#define lf_source lf_locate
#endif

// Of a batch that starts at element `first`. It is `finite` only if lf_probe says so of every lane.
LF_FN void lf_take_vector(const lf_arguments* a, const lf_uniforms* uniforms,
                          const lf_inputs* inputs, lf_runs* runs, i64 first, int vector,
                          bool finite) {
  const int slot = vector * LF_THREADS * LF_WIDTH;
  lf_outputs outputs;
#pragma unroll
  for (int lane = 0; lane < LF_WIDTH; ++lane)
    lf_element(a, uniforms, inputs, &outputs, runs, lane, slot + lane, finite);
  lf_store(a, &outputs, lf_locate(a, first + slot), LF_WIDTH);
}

#if LF_PAIRS
// Takes a whole batch, unless there is doubt of it.
LF_FN bool lf_takes_in_pairs(const lf_arguments* a, const lf_uniforms* uniforms,
                             const lf_inputs* inputs, lf_runs* runs, i64 first) {
  lf_runs trial = lf_trial_of(runs);
  lf_outputs outputs[LF_DEPTH];
#pragma unroll
  for (int k = 0; k < LF_DEPTH * LF_WIDTH; ++k) {
    const int vector = k / LF_WIDTH;
    lf_element(a, uniforms, &inputs[vector], &outputs[vector], &trial, k % LF_WIDTH,
               vector * LF_THREADS * LF_WIDTH + k % LF_WIDTH, LF_PROBES);
  }
  lf_flush(&trial, first);
  if (!lf_whole_warp(!trial.doubt)) return false;
#pragma unroll
  for (int vector = 0; vector < LF_DEPTH; ++vector)
    lf_store(a, &outputs[vector], lf_locate(a, first + vector * LF_THREADS * LF_WIDTH), LF_WIDTH);
  lf_accept(runs, &trial, 0);
  return true;
}
#endif

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_DIGITS(digits);
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
#if LF_TABLES > 0 && LF_TABLE_WORDS > 0
  if (lf_only_clears(a)) return;
#endif
  const i64 count = lf_count(a);
  const i64 whole = count - count % LF_TILE;
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs, digits);
#if LF_TABLES > 0
  LF_DECLARE_LOCAL u32 counters[LF_TABLES * LF_TABLE_COUNTERS + 1];
  lf_begin_tables(a, &uniforms, &runs, counters);
#endif

#ifdef LF_ADJACENT_TILES
  const i64 share = (whole / LF_TILE + LF_GROUPS - 1) / LF_GROUPS * LF_TILE;
  const i64 end = min(whole, (LF_GROUP + 1) * share);
  for (i64 tile = LF_GROUP * share; tile < end; tile += LF_TILE) {
#else
  for (i64 tile = (i64)LF_GROUP * LF_TILE; tile < whole; tile += (i64)LF_GROUPS * LF_TILE) {
#endif
    const i64 first = tile + LF_THREAD * LF_WIDTH;
    lf_inputs inputs[LF_DEPTH];
#pragma unroll
    for (int vector = 0; vector < LF_DEPTH; ++vector) {
      lf_load(a, &inputs[vector], lf_source(a, first + vector * LF_THREADS * LF_WIDTH), LF_WIDTH);
    }
    if (LF_BRANCHES) lf_loads_first();
    f32 probe = 0;
#if LF_PROBES
#pragma unroll
    for (int k = 0; k < LF_DEPTH * LF_WIDTH; ++k)
      probe = lf_probe(a, &uniforms, &inputs[k / LF_WIDTH], &runs, k % LF_WIDTH, probe);
#endif
    const bool is_usual = !LF_PROBES || lf_whole_warp(probe == 0);
#if LF_PAIRS
    if (is_usual && lf_takes_in_pairs(a, &uniforms, inputs, &runs, first)) continue;
#endif
    if (is_usual && !LF_PAIRS) {
#pragma unroll
      for (int vector = 0; vector < LF_DEPTH; ++vector)
        lf_take_vector(a, &uniforms, &inputs[vector], &runs, first, vector, LF_PROBES);
    } else {
      // The long way, which loads again so as to need few registers.
#pragma unroll 1
      for (int vector = 0; vector < LF_DEPTH; ++vector) {
        lf_inputs again;
        lf_load(a, &again, lf_source(a, first + vector * LF_THREADS * LF_WIDTH), LF_WIDTH);
        lf_take_vector(a, &uniforms, &again, &runs, first, vector, false);
      }
    }
    lf_flush(&runs, first);
  }

#if LF_TILE > 1
  // The last groups have had the fewest tiles.
  const i64 from_end = (i64)(LF_GROUPS - 1 - LF_GROUP) * LF_THREADS + LF_THREAD;
#pragma unroll 1
  for (i64 i = whole + from_end; i < count; i += (i64)LF_GROUPS * LF_THREADS) {
    lf_inputs inputs;
    lf_outputs outputs;
    lf_load(a, &inputs, lf_source(a, i), 1);
    lf_element(a, &uniforms, &inputs, &outputs, &runs, 0, 0, false);
    lf_store(a, &outputs, lf_locate(a, i), 1);
    lf_flush(&runs, i);
  }
#endif

#if LF_TABLES > 0
  lf_end_tables(a, &runs, counters);
#endif
#if LF_HAS_FOLDS
  lf_end_pairs(&runs, 0);
  lf_states states = lf_states_of(&runs);
  if (lf_merge_grid(a, &states, digits)) lf_epilogue(a, &states, digits);
#endif
}
