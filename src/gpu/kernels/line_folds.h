// The folds of a pass of several lines. See lines.h.
//
// The threads of a line take its elements in turn. Each later launch does the same with the `span`
// states that the one before left for each line, and the launch with one share runs the epilogue.

// Takes every `pitch`th element of each strand's line.
LF_FN void lf_take_lines(const lf_arguments* a, const lf_uniforms* uniforms, lf_launch launch,
                         const lf_strand* strands, lf_size first, lf_size pitch, lf_runs* runs) {
  if (launch.length == 0) return;
  lf_size own = 0;
#pragma unroll 1
  do {
    lf_inputs inputs[LF_BUNCH][LF_DEPTH];
#pragma unroll
    for (int member = 0; member < LF_BUNCH; ++member) {
#pragma unroll
      for (int k = 0; k < LF_DEPTH; ++k) {
        lf_load(a, &inputs[member][k],
                lf_within(a, launch, strands[member].start, first + (own + k) * pitch), 1);
      }
    }
#pragma unroll
    for (int member = 0; member < LF_BUNCH; ++member) {
      if (!strands[member].live || first + own * pitch >= launch.length) continue;
#pragma unroll
      for (int k = 0; k < LF_DEPTH; ++k) {
        const lf_size position = first + (own + k) * pitch;
        if (k > 0 && position >= launch.length) continue;
        lf_outputs outputs;
        lf_element(a, uniforms, &inputs[member][k], &outputs, &runs[member], 0, k);
        lf_store(a, &outputs, lf_within(a, launch, strands[member].start, position), 1);
      }
      lf_flush(&runs[member], own);
    }
    own += LF_DEPTH;
  } while (LF_BUNCH == 1 && first + own * pitch < launch.length);
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  const lf_launch launch = lf_launch_of(a);
  const lf_size pitch = launch.shares << launch.team_bits;
#pragma unroll 1
  LF_FOR_TURNS(turn, launch) {
    lf_uniforms uniforms;
    lf_strand strands[LF_BUNCH];
    lf_runs runs[LF_BUNCH];
#pragma unroll
    for (int member = 0; member < LF_BUNCH; ++member) {
      strands[member] = lf_strand_of(a, launch, turn, member);
      lf_begin(a, &uniforms, &runs[member]);
    }
    const lf_size first = (strands[0].share << launch.team_bits) + strands[0].lane;
    if (launch.phase == lf_take_elements)
      lf_take_lines(a, &uniforms, launch, strands, first, pitch, runs);

#if LF_HAS_FOLDS
    LF_GLOBAL lf_states* saved = (LF_GLOBAL lf_states*)LF_ADDRESS(LF_SCRATCH_WORD);
#pragma unroll
    for (int member = 0; member < LF_BUNCH; ++member) {
      const lf_strand strand = strands[member];
      lf_states states = lf_spread_positions(lf_states_of(&runs[member]), first, pitch);
      if (launch.phase == lf_merge_shares) {
#pragma unroll 1
        for (lf_size other = first; other < launch.span; other += pitch)
          states = lf_merge(states, saved[launch.source + strand.line * launch.span + other]);
      }
      lf_merge_team(&states, 1 << launch.team_bits);
      if (strand.live && strand.lane == 0) {
        if (launch.shares > 1) {
          saved[launch.target + strand.line * launch.shares + strand.share] = states;
        } else {
          lf_epilogue(a, &states, strand.start);
        }
      }
    }
#endif
  }
}
