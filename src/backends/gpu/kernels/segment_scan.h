// The scan of a pass of several segments. See segments.h.
//
// A split is `span` adjacent elements, and its subgroup's threads take runs of LF_SEGMENT_RUN in
// turn. If a segment has several splits, one launch finds their totals, one turns those into
// carries, and the last computes the terms again and delivers.

// The position of a thread's `k`th element in the batch at `base`.
LF_FN lf_size lf_position(lf_launch launch, lf_size base, int lane, int k) {
  return base + (((k / LF_SEGMENT_RUN << launch.subgroup_bits) + lane) * LF_SEGMENT_RUN +
                 k % LF_SEGMENT_RUN);
}

// For the whole group. Replaces each of the `span` totals of a segment by the carry into its split.
LF_FN void lf_find_carries(lf_launch launch, lf_work_item work_item, LF_GLOBAL lf_carry* totals,
                           lf_carry init, lf_scan_memory memory) {
  const lf_size each = ((launch.span - 1) >> launch.subgroup_bits) + 1;
  const lf_size first = work_item.lane * each;
  const lf_size left = work_item.live ? launch.span - first : 0;
  lf_carry own = lf_identity();
#pragma unroll 8
  for (lf_size k = 0; k < each; ++k)
    own = lf_combine(own, k < left ? totals[first + k] : lf_identity());
  lf_carry whole;
  lf_carry carry =
      lf_combine(init, lf_scan_subgroup(own, &whole, 1 << launch.subgroup_bits, memory));
#pragma unroll 8
  for (lf_size k = 0; k < each; ++k) {
    if (k >= left) continue;
    const lf_carry total = totals[first + k];
    totals[first + k] = carry;
    carry = lf_combine(carry, total);
  }
}

// For the whole group. Goes on from `running` through one batch, and gives where that ends: for the
// subgroup if the launch delivers, and else for the thread.
LF_FN lf_carry lf_scan_batch(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                             lf_launch launch, lf_work_item work_item, lf_size base,
                             const lf_inputs* inputs, lf_carry carry, lf_carry running,
                             lf_scan_memory memory) {
  const bool delivers = launch.phase == lf_take_elements;
  const int subgroup = delivers ? 1 << launch.subgroup_bits : 1;
#pragma unroll
  for (int run = 0; run < LF_DEPTH; run += LF_SEGMENT_RUN) {
    lf_carry through[LF_SEGMENT_RUN];
#pragma unroll
    for (int k = 0; k < LF_SEGMENT_RUN; ++k) {
      const lf_size position = lf_position(launch, base, work_item.lane, run + k);
      const bool live = work_item.live && position < launch.length;
      lf_outputs outputs;
      lf_element(a, uniforms, &inputs[run + k], &outputs, runs, 0, 0, false);
      if (live && delivers)
        lf_store(a, &outputs, lf_within(a, launch, work_item.start, position), 1);
      through[k] = live ? lf_term_of(&outputs, 0) : lf_identity();
      if (k > 0) through[k] = lf_combine(through[k - 1], through[k]);
    }
    lf_carry whole;
    const lf_carry before = lf_combine(
        running, lf_scan_subgroup(through[LF_SEGMENT_RUN - 1], &whole, subgroup, memory));
#pragma unroll
    for (int k = 0; k < LF_SEGMENT_RUN; ++k) {
      const lf_size position = lf_position(launch, base, work_item.lane, run + k);
      const lf_carry result = lf_combine(carry, lf_result(before, through, k));
      if (delivers && work_item.live && position < launch.length)
        lf_emit(a, &result, lf_within(a, launch, work_item.start, position), 1);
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
    lf_work_item work_items[LF_ROWS_PER_THREAD];
#pragma unroll
    for (int member = 0; member < LF_ROWS_PER_THREAD; ++member)
      work_items[member] = lf_work_item_of(a, launch, turn, member);
    lf_carry carry = lf_init(a, &uniforms);
    if (launch.phase == lf_merge_splits) {
      lf_find_carries(launch, work_items[0], saved + work_items[0].segment * launch.span, carry,
                      memory);
      lf_rejoin();
      continue;
    }

    const lf_size slot = work_items[0].segment * launch.splits + work_items[0].split;
    if (launch.phase == lf_take_elements && launch.splits > 1) carry = saved[slot];
    lf_carry running = lf_identity();
    lf_size done = 0;
#pragma unroll 1
    while (done < launch.span) {
      const lf_size base = work_items[0].split * launch.span + done;
      lf_inputs inputs[LF_ROWS_PER_THREAD][LF_DEPTH];
#pragma unroll
      for (int member = 0; member < LF_ROWS_PER_THREAD; ++member) {
#pragma unroll
        for (int k = 0; k < LF_DEPTH; ++k) {
          const lf_size position = lf_position(launch, base, work_items[member].lane, k);
          lf_load(a, &inputs[member][k], lf_within(a, launch, work_items[member].start, position),
                  1);
        }
      }
#pragma unroll
      for (int member = 0; member < LF_ROWS_PER_THREAD; ++member) {
        running =
            lf_scan_batch(a, &uniforms, &runs, launch, work_items[member], base, inputs[member],
                          carry, LF_ROWS_PER_THREAD > 1 ? lf_identity() : running, memory);
      }
      if (LF_ROWS_PER_THREAD > 1) break;
      done += LF_DEPTH << launch.subgroup_bits;
      lf_rejoin();
    }
    if (launch.phase == lf_find_totals) {
      lf_scan_subgroup(running, &running, 1 << launch.subgroup_bits, memory);
      if (work_items[0].live && work_items[0].lane == 0) saved[slot] = running;
    }
    lf_rejoin();
  }
}
