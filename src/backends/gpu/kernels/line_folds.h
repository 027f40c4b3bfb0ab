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
        lf_element(a, uniforms, &inputs[member][k], &outputs, &runs[member], 0, k, false);
        lf_store(a, &outputs, lf_within(a, launch, strands[member].start, position), 1);
      }
      lf_flush(&runs[member], own);
    }
    own += LF_DEPTH;
  } while (LF_BUNCH == 1 && first + own * pitch < launch.length);
}

#if LF_HAS_FOLDS
// What a team leaves in the scratch. With digits, it has one thread.
typedef struct {
  lf_states states;
#if LF_EXACT_FOLDS > 0
  i64 digits[LF_ALL_DIGITS];
#endif
} lf_share;

LF_FN void lf_leave_share(LF_GLOBAL lf_share* share, lf_states states, lf_digits digits) {
  share->states = states;
#if LF_EXACT_FOLDS > 0
  lf_save_digits(digits, share->digits);
#endif
}

LF_FN void lf_take_share(const LF_GLOBAL lf_share* share, lf_states* states, lf_digits digits) {
  *states = lf_merge(*states, share->states);
#if LF_EXACT_FOLDS > 0
  lf_gather_digits(digits, share->digits, 1);
#endif
}
#endif

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_DIGITS(digits);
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
      lf_begin(a, &uniforms, &runs[member], digits);
#if LF_TABLES > 0
      lf_begin_tables(a, &uniforms, &runs[member], 0);
#endif
    }
    const lf_size first = (strands[0].share << launch.team_bits) + strands[0].lane;
    if (launch.phase == lf_take_elements)
      lf_take_lines(a, &uniforms, launch, strands, first, pitch, runs);
#if LF_TABLES > 0
#pragma unroll
    for (int member = 0; member < LF_BUNCH; ++member) lf_end_tables(a, &runs[member], 0);
#endif

#if LF_HAS_FOLDS
    LF_GLOBAL lf_share* saved = (LF_GLOBAL lf_share*)LF_ADDRESS(LF_SCRATCH_WORD);
#pragma unroll
    for (int member = 0; member < LF_BUNCH; ++member) {
      const lf_strand strand = strands[member];
      lf_states states = lf_spread_positions(lf_states_of(&runs[member]), first, pitch);
      if (launch.phase == lf_merge_shares) {
#pragma unroll 1
        for (lf_size other = first; other < launch.span; other += pitch)
          lf_take_share(&saved[launch.source + strand.line * launch.span + other], &states, digits);
      }
      lf_merge_team(&states, 1 << launch.team_bits);
      if (strand.live && strand.lane == 0) {
        if (launch.shares > 1) {
          lf_leave_share(&saved[launch.target + strand.line * launch.shares + strand.share], states,
                         digits);
        } else {
          lf_epilogue(a, &states, digits, strand.start);
        }
      }
    }
#endif
    lf_rejoin();
  }
}
