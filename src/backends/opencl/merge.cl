// Merges the threads' fold states in a fixed order. See prelude.cl for the launches.

// For the whole group, in subgroups of a power of two. Leaves each subgroup's states in its first
// thread.
LF_FN void lf_merge_through(lf_states* states, int subgroup, LF_LOCAL lf_states* of_thread) {
#if LF_SUBGROUPS
  of_thread[LF_THREAD] = *states;
#pragma unroll 1
  for (int distance = subgroup / 2; distance > 0; distance /= 2) {
    lf_local_barrier();
    if ((LF_THREAD & (subgroup - 1)) < distance)
      of_thread[LF_THREAD] = lf_merge(of_thread[LF_THREAD], of_thread[LF_THREAD + distance]);
    lf_rejoin();
  }
  lf_local_barrier();
  *states = of_thread[LF_THREAD];
#endif
}

// A group that `leaves` puts its states in the scratch, at `own`. Otherwise this is true for one
// thread, whose `states` and `digits` are then those of the whole pass.
LF_FN bool lf_merge_group(const lf_arguments* a, lf_states* states, lf_digits digits, int left,
                          LF_LOCAL lf_states* of_thread, int own, int groups, bool leaves) {
  __global lf_states* of_group = (__global lf_states*)LF_ADDRESS(LF_SCRATCH_WORD);
#if LF_THREADS == 1
  for (int distance = 1; distance < left; distance *= 2) {
    for (int group = 0; group + distance < left; group += 2 * distance)
      of_group[group] = lf_merge(of_group[group], of_group[group + distance]);
  }
  if (left > 0) *states = of_group[0];
#else
#pragma unroll 1
  for (int group = LF_THREAD; group < left; group += LF_THREADS)
    *states = lf_merge(*states, of_group[group]);
#endif
#if LF_EXACT_FOLDS > 0
  lf_gather_digits(digits, (__global i64*)(of_group + left), left);
  lf_join_copies(digits);
#endif
  lf_merge_through(states, LF_THREADS, of_thread);
  if (LF_THREAD == 0 && leaves) of_group[own] = *states;
#if LF_EXACT_FOLDS > 0
  if (leaves) lf_save_digits(digits, (__global i64*)(of_group + groups) + (i64)own * LF_ALL_DIGITS);
#endif
  return LF_THREAD == 0 && !leaves;
}

#define lf_merge_subgroup(states, subgroup) lf_merge_through(states, subgroup, lf_of_thread)
#if LF_TABLE_WORDS > 0
// Every member of a batch waits for `lf_finish`, even one with a single group.
#define lf_merge_grid(a, states, digits)                                                     \
  lf_merge_group(a, states, digits, lf_left, lf_of_thread, LF_GROUP, LF_GROUPS,             \
                 lf_phase != lf_finish)
#else
#define lf_merge_grid(a, states, digits) \
  lf_merge_group(a, states, digits, lf_left, lf_of_thread, LF_GROUP, LF_GROUPS, LF_GROUPS > 1)
#endif
