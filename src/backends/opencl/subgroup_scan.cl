// A scan of one value per thread, in a fixed order. Given: what backends/gpu/kernels/terms.h
// defines.

typedef LF_LOCAL lf_carry* lf_scan_memory;
// Only a kernel may declare local memory. A word after each 16 spreads stretches over its banks.
#define LF_SCAN_MEMORY(name) LF_LOCAL lf_carry name[LF_THREADS + LF_THREADS / 16]
#define LF_PADDED(thread) ((thread) + (thread) / 16)

// For the whole group, in subgroups of a power of two. Gives the total of the subgroup's earlier
// threads, and sets `whole` to that of all.
LF_FN lf_carry lf_scan_subgroup(lf_carry own, lf_carry* whole, int subgroup,
                                lf_scan_memory running) {
#if !LF_SUBGROUPS
  *whole = own;
  return lf_identity();
#else
  const int stretch = min(subgroup, 16);
  running[LF_PADDED(LF_THREAD)] = lf_normal(own);
  lf_local_barrier();
  if (LF_THREAD * stretch < LF_THREADS) {
    LF_LOCAL lf_carry* values = running + LF_PADDED(LF_THREAD * stretch);
    lf_carry through = values[0];
    for (int k = 1; k < stretch; ++k) values[k] = through = lf_join(through, values[k]);
  }
  lf_local_barrier();
  lf_carry before = lf_identity();
  lf_carry all = lf_identity();
  for (int end = stretch; end <= subgroup; end += stretch) {
    const int last = (LF_THREAD & -subgroup) + end - 1;
    all = lf_join(all, running[LF_PADDED(last)]);
    if (last < LF_THREAD) before = all;
  }
  if ((LF_THREAD & (stretch - 1)) != 0) before = lf_join(before, running[LF_PADDED(LF_THREAD - 1)]);
  *whole = all;
  lf_local_barrier();
  return before;
#endif
}
