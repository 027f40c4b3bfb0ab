// Merges the threads' fold states in a fixed order. See prelude.cl for the launches.

// True for one thread of a launch of one group, whose `states` are then those of the whole pass.
// Of several groups, each leaves its own in the scratch.
LF_FN bool lf_merge_group(const lf_arguments* a, lf_states* states, int own_group, int left,
                          __local lf_states* of_thread) {
  __global lf_states* of_group = (__global lf_states*)LF_ADDRESS(LF_SCRATCH_WORD);
  lf_states own = *states;
#if LF_THREADS == 1
  for (int distance = 1; distance < left; distance *= 2) {
    for (int group = 0; group + distance < left; group += 2 * distance)
      of_group[group] = lf_merge(of_group[group], of_group[group + distance]);
  }
  if (left > 0) own = of_group[0];
#else
#pragma unroll 1
  for (int group = LF_THREAD; group < left; group += LF_THREADS)
    own = lf_merge(own, of_group[group]);
  of_thread[LF_THREAD] = own;
#pragma unroll 1
  for (int distance = LF_THREADS / 2; distance > 0; distance /= 2) {
    lf_barrier();
    if (LF_THREAD < distance)
      of_thread[LF_THREAD] = lf_merge(of_thread[LF_THREAD], of_thread[LF_THREAD + distance]);
  }
  lf_barrier();
  own = of_thread[0];
#endif
  if (LF_THREAD == 0 && LF_GROUPS > 1) of_group[own_group] = own;
  *states = own;
  return LF_THREAD == 0 && LF_GROUPS == 1;
}

#define lf_merge_grid(a, states, group) lf_merge_group(a, states, group, lf_left, lf_of_thread)
