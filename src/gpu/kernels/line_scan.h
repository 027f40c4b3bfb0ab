// The scan of a pass of several lines. See lines.h.
//
// A strand takes adjacent elements of its line. If a line has several strands, one launch finds
// their totals, one turns those into carries, and the last computes the terms again and delivers.

// Goes on from `running` through the `count` elements from flat index `first`.
LF_FN lf_carry lf_scan_batch(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                             i64 first, int count, lf_carry carry, lf_carry running,
                             bool delivers) {
  lf_inputs inputs[LF_DEPTH];
#pragma unroll
  for (int k = 0; k < count; ++k) lf_load(a, &inputs[k], first + k, 1);
#pragma unroll
  for (int k = 0; k < count; ++k) {
    lf_outputs outputs;
    lf_element(a, uniforms, &inputs[k], &outputs, runs, 0, 0);
    const lf_carry through =
        lf_combine(running, lf_term_of_bits(lf_unpack(outputs.s0, sizeof(lf_term), 0)));
    const lf_carry result = lf_combine(carry, LF_EXCLUSIVE ? running : through);
    if (delivers) {
      lf_store(a, &outputs, first + k, 1);
      lf_emit(a, &result, first + k, 1);
    }
    running = through;
  }
  return running;
}

LF_FN void lf_run_strand(const lf_arguments* a, lf_launch launch, i64 line, i64 strand) {
  LF_GLOBAL lf_carry* saved = (LF_GLOBAL lf_carry*)LF_ADDRESS(LF_SCRATCH_WORD);
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs);
  lf_carry carry = lf_init(a, &uniforms);
  if (launch.phase == lf_merge_strands) {
    for (i64 other = 0; other < launch.earlier; ++other) {
      const lf_carry total = saved[lf_slot(launch, line, other)];
      saved[lf_slot(launch, line, other)] = carry;
      carry = lf_combine(carry, total);
    }
    return;
  }

  const bool delivers = launch.phase == lf_take_elements;
  if (delivers && launch.pitch > 1) carry = saved[lf_slot(launch, line, strand)];
  const i64 share = (launch.length + launch.pitch - 1) / launch.pitch;
  const i64 stop = (strand + 1) * share < launch.length ? (strand + 1) * share : launch.length;
  const i64 end = line * launch.length + stop;
  i64 flat = line * launch.length + strand * share;
  lf_carry running = lf_identity();
#if LF_DEPTH > 1
#pragma unroll 1
  for (; flat + LF_DEPTH <= end; flat += LF_DEPTH)
    running = lf_scan_batch(a, &uniforms, &runs, flat, LF_DEPTH, carry, running, delivers);
#endif
#pragma unroll 1
  for (; flat < end; ++flat)
    running = lf_scan_batch(a, &uniforms, &runs, flat, 1, carry, running, delivers);
  if (!delivers) saved[lf_slot(launch, line, strand)] = running;
}
