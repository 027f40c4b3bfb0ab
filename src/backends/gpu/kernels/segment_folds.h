// The folds of a pass of several segments. See segments.h.
//
// The threads of a segment take its elements in turn. Each later launch does the same with the
// `span` states that the one before left for each segment, and the launch with one split runs the
// epilogue.

// Of the batch that follows the `own` elements that this thread has had.
LF_FN void lf_add_batch(const lf_arguments* a, const lf_uniforms* uniforms, lf_launch launch,
                        lf_place start, lf_size first, lf_size pitch, lf_size own,
                        const lf_inputs* inputs, lf_runs* runs) {
#pragma unroll
  for (int k = 0; k < LF_DEPTH; ++k) {
    const lf_size position = first + (own + k) * pitch;
    if (k > 0 && position >= launch.length) continue;
    lf_outputs outputs;
    lf_element(a, uniforms, &inputs[k], &outputs, runs, 0, k, false);
    lf_store(a, &outputs, lf_within(a, launch, start, position), 1);
  }
  lf_flush(runs, own);
}

// Takes every `pitch`th element of each work item's segment.
LF_FN void lf_take_segments(const lf_arguments* a, const lf_uniforms* uniforms, lf_launch launch,
                            const lf_work_item* work_items, lf_size first, lf_size pitch,
                            lf_runs* runs) {
  if (launch.length == 0) return;
  lf_size own = 0;
#pragma unroll 1
  do {
    lf_inputs inputs[LF_ROWS_PER_THREAD][LF_DEPTH];
#pragma unroll
    for (int member = 0; member < LF_ROWS_PER_THREAD; ++member) {
#pragma unroll
      for (int k = 0; k < LF_DEPTH; ++k) {
        lf_load(a, &inputs[member][k],
                lf_within(a, launch, work_items[member].start, first + (own + k) * pitch), 1);
      }
    }
#pragma unroll
    for (int member = 0; member < LF_ROWS_PER_THREAD; ++member) {
      if (!work_items[member].live || first + own * pitch >= launch.length) continue;
      const lf_place start = work_items[member].start;
#if LF_PAIRS
      lf_runs trial = lf_trial_of(&runs[member]);
      lf_add_batch(a, uniforms, launch, start, first, pitch, own, inputs[member], &trial);
      if (!trial.doubt) {
        lf_accept(&runs[member], &trial, 0);
        continue;
      }
#endif
      lf_add_batch(a, uniforms, launch, start, first, pitch, own, inputs[member], &runs[member]);
    }
    own += LF_DEPTH;
  } while (LF_ROWS_PER_THREAD == 1 && first + own * pitch < launch.length);
}

#if LF_HAS_FOLDS
// What a subgroup leaves in the scratch. With digits, it has one thread.
typedef struct {
  lf_states states;
#if LF_EXACT_FOLDS > 0
  i64 digits[LF_ALL_DIGITS];
#endif
} lf_split_states;

LF_FN void lf_leave_split(LF_GLOBAL lf_split_states* split, lf_states states, lf_digits digits) {
  split->states = states;
#if LF_EXACT_FOLDS > 0
  lf_save_digits(digits, split->digits);
#endif
}

LF_FN void lf_take_split(const LF_GLOBAL lf_split_states* split, lf_states* states,
                         lf_digits digits) {
  *states = lf_merge(*states, split->states);
#if LF_EXACT_FOLDS > 0
  lf_gather_digits(digits, split->digits, 1);
#endif
}
#endif

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_DIGITS(digits);
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
#if LF_TABLES > 0 && LF_TABLE_WORDS > 0
  if (lf_only_clears(a)) return;
#endif
  const lf_launch launch = lf_launch_of(a);
  const lf_size pitch = launch.splits << launch.subgroup_bits;
#pragma unroll 1
  LF_FOR_TURNS(turn, launch) {
    lf_uniforms uniforms;
    lf_work_item work_items[LF_ROWS_PER_THREAD];
    lf_runs runs[LF_ROWS_PER_THREAD];
#pragma unroll
    for (int member = 0; member < LF_ROWS_PER_THREAD; ++member) {
      work_items[member] = lf_work_item_of(a, launch, turn, member);
      lf_begin(a, &uniforms, &runs[member], digits);
#if LF_TABLES > 0
      lf_begin_tables(a, &uniforms, &runs[member], 0);
#endif
    }
    const lf_size first = (work_items[0].split << launch.subgroup_bits) + work_items[0].lane;
    if (launch.phase == lf_take_elements)
      lf_take_segments(a, &uniforms, launch, work_items, first, pitch, runs);
#if LF_TABLES > 0
#pragma unroll
    for (int member = 0; member < LF_ROWS_PER_THREAD; ++member) lf_end_tables(a, &runs[member], 0);
#endif

#if LF_HAS_FOLDS
    LF_GLOBAL lf_split_states* saved = (LF_GLOBAL lf_split_states*)LF_ADDRESS(LF_SCRATCH_WORD);
#pragma unroll
    for (int member = 0; member < LF_ROWS_PER_THREAD; ++member) {
      const lf_work_item work_item = work_items[member];
      lf_end_pairs(&runs[member], 0);
      lf_states states = lf_spread_positions(lf_states_of(&runs[member]), first, pitch);
      if (launch.phase == lf_merge_splits) {
#pragma unroll 1
        for (lf_size other = first; other < launch.span; other += pitch)
          lf_take_split(&saved[launch.source + work_item.segment * launch.span + other], &states,
                        digits);
      }
      lf_merge_subgroup(&states, 1 << launch.subgroup_bits);
      if (work_item.live && work_item.lane == 0) {
        if (launch.splits > 1) {
          lf_leave_split(
              &saved[launch.target + work_item.segment * launch.splits + work_item.split], states,
              digits);
        } else {
          lf_epilogue(a, &states, digits, work_item.start);
        }
      }
    }
#endif
    lf_rejoin();
  }
}
