// The scan of a pass of several lines. See lines.h.
//
// A share is `span` adjacent elements, and its team's threads take runs of LF_LINE_RUN in turn. If
// a line has several shares, one launch finds their totals, one turns those into carries, and the
// last computes the terms again and delivers.

// The position of a thread's `k`th element in the batch at `base`.
LF_FN lf_size lf_position(lf_launch launch, lf_size base, int lane, int k) {
  return base + (((k / LF_LINE_RUN << launch.team_bits) + lane) * LF_LINE_RUN + k % LF_LINE_RUN);
}

// For the whole group. Replaces each of the `span` totals of a line by the carry into its share.
LF_FN void lf_find_carries(lf_launch launch, lf_strand strand, LF_GLOBAL lf_carry* totals,
                           lf_carry init, lf_scan_memory memory) {
  const lf_size each = ((launch.span - 1) >> launch.team_bits) + 1;
  const lf_size first = strand.lane * each;
  const lf_size left = strand.live ? launch.span - first : 0;
  lf_carry own = lf_identity();
#pragma unroll 8
  for (lf_size k = 0; k < each; ++k)
    own = lf_combine(own, k < left ? totals[first + k] : lf_identity());
  lf_carry whole;
  lf_carry carry = lf_combine(init, lf_scan_team(own, &whole, 1 << launch.team_bits, memory));
#pragma unroll 8
  for (lf_size k = 0; k < each; ++k) {
    if (k >= left) continue;
    const lf_carry total = totals[first + k];
    totals[first + k] = carry;
    carry = lf_combine(carry, total);
  }
}

// For the whole group. Goes on from `running` through one batch, and gives where that ends: for the
// team if the launch delivers, and else for the thread.
LF_FN lf_carry lf_scan_batch(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                             lf_launch launch, lf_strand strand, lf_size base,
                             const lf_inputs* inputs, lf_carry carry, lf_carry running,
                             lf_scan_memory memory) {
  const bool delivers = launch.phase == lf_take_elements;
  const int team = delivers ? 1 << launch.team_bits : 1;
#pragma unroll
  for (int run = 0; run < LF_DEPTH; run += LF_LINE_RUN) {
    lf_carry through[LF_LINE_RUN];
#pragma unroll
    for (int k = 0; k < LF_LINE_RUN; ++k) {
      const lf_size position = lf_position(launch, base, strand.lane, run + k);
      const bool live = strand.live && position < launch.length;
      lf_outputs outputs;
      lf_element(a, uniforms, &inputs[run + k], &outputs, runs, 0, 0, false);
      if (live && delivers) lf_store(a, &outputs, lf_within(a, launch, strand.start, position), 1);
      through[k] = live ? lf_term_of(&outputs, 0) : lf_identity();
      if (k > 0) through[k] = lf_combine(through[k - 1], through[k]);
    }
    lf_carry whole;
    const lf_carry before =
        lf_combine(running, lf_scan_team(through[LF_LINE_RUN - 1], &whole, team, memory));
#pragma unroll
    for (int k = 0; k < LF_LINE_RUN; ++k) {
      const lf_size position = lf_position(launch, base, strand.lane, run + k);
      const lf_carry result = lf_combine(carry, lf_result(before, through, k));
      if (delivers && strand.live && position < launch.length)
        lf_emit(a, &result, lf_within(a, launch, strand.start, position), 1);
    }
    running = lf_combine(running, whole);
  }
  return running;
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_SCAN_MEMORY(memory);
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  const lf_launch launch = lf_launch_of(a);
  LF_GLOBAL lf_carry* saved = (LF_GLOBAL lf_carry*)LF_ADDRESS(LF_SCRATCH_WORD);
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs, 0);
#pragma unroll 1
  LF_FOR_TURNS(turn, launch) {
    lf_strand strands[LF_BUNCH];
#pragma unroll
    for (int member = 0; member < LF_BUNCH; ++member)
      strands[member] = lf_strand_of(a, launch, turn, member);
    lf_carry carry = lf_init(a, &uniforms);
    if (launch.phase == lf_merge_shares) {
      lf_find_carries(launch, strands[0], saved + strands[0].line * launch.span, carry, memory);
      lf_rejoin();
      continue;
    }

    const lf_size slot = strands[0].line * launch.shares + strands[0].share;
    if (launch.phase == lf_take_elements && launch.shares > 1) carry = saved[slot];
    lf_carry running = lf_identity();
    lf_size done = 0;
#pragma unroll 1
    while (done < launch.span) {
      const lf_size base = strands[0].share * launch.span + done;
      lf_inputs inputs[LF_BUNCH][LF_DEPTH];
#pragma unroll
      for (int member = 0; member < LF_BUNCH; ++member) {
#pragma unroll
        for (int k = 0; k < LF_DEPTH; ++k) {
          const lf_size position = lf_position(launch, base, strands[member].lane, k);
          lf_load(a, &inputs[member][k], lf_within(a, launch, strands[member].start, position), 1);
        }
      }
#pragma unroll
      for (int member = 0; member < LF_BUNCH; ++member) {
        running = lf_scan_batch(a, &uniforms, &runs, launch, strands[member], base, inputs[member],
                                carry, LF_BUNCH > 1 ? lf_identity() : running, memory);
      }
      if (LF_BUNCH > 1) break;
      done += LF_DEPTH << launch.team_bits;
      lf_rejoin();
    }
    if (launch.phase == lf_find_totals) {
      lf_scan_team(running, &running, 1 << launch.team_bits, memory);
      if (strands[0].live && strands[0].lane == 0) saved[slot] = running;
    }
    lf_rejoin();
  }
}
