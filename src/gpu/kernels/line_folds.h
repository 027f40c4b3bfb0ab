// The folds of a pass of several lines. See lines.h.
//
// A strand takes every `pitch`th element of its line. Each later launch merges the strands' states
// into fewer, in place, and the launch that has one strand per line runs the epilogue.

// The strand's `count` elements from its `own`th on; `first` is the flat index of its 0th.
LF_FN void lf_take_batch(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                         i64 first, i64 step, i64 own, int count) {
  lf_inputs inputs[LF_DEPTH];
#pragma unroll
  for (int k = 0; k < count; ++k) lf_load(a, &inputs[k], first + (own + k) * step, 1);
#pragma unroll
  for (int k = 0; k < count; ++k) {
    lf_outputs outputs;
    lf_element(a, uniforms, &inputs[k], &outputs, runs, 0, k);
    lf_store(a, &outputs, first + (own + k) * step, 1);
  }
  lf_flush(runs, own);
}

LF_FN void lf_run_strand(const lf_arguments* a, lf_launch launch, i64 line, i64 strand) {
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs);
  const i64 first = line * launch.length + strand;
  const i64 rest = launch.phase == lf_take_elements ? launch.length - strand : 0;
  i64 own = 0;
#if LF_DEPTH > 1
#pragma unroll 1
  for (; (own + LF_DEPTH - 1) * launch.pitch < rest; own += LF_DEPTH)
    lf_take_batch(a, &uniforms, &runs, first, launch.pitch, own, LF_DEPTH);
#endif
#pragma unroll 1
  for (; own * launch.pitch < rest; ++own)
    lf_take_batch(a, &uniforms, &runs, first, launch.pitch, own, 1);

#if LF_HAS_FOLDS
  LF_GLOBAL lf_states* saved = (LF_GLOBAL lf_states*)LF_ADDRESS(LF_SCRATCH_WORD);
  lf_states states = lf_spread_positions(lf_states_of(&runs), strand, launch.pitch);
#pragma unroll 1
  for (i64 other = strand; other < launch.earlier; other += launch.strands)
    states = lf_merge(states, saved[lf_slot(launch, line, other)]);
  if (launch.strands > 1) {
    saved[lf_slot(launch, line, strand)] = states;
  } else {
    lf_epilogue(a, &states, lf_locate(a, line * (launch.length > 0 ? launch.length : 1)));
  }
#endif
}
