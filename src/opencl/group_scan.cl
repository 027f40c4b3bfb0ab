// A scan of one value per thread, in a fixed order. Given: lf_carry, lf_combine and lf_identity.

#define LF_SEGMENT 16

// For the whole group. Gives the total of the earlier threads, and sets `whole` to that of all.
LF_FN lf_carry lf_scan_group(lf_carry own, lf_carry* whole, __local lf_carry* running) {
#if LF_THREADS == 1
  *whole = own;
  return lf_identity();
#else
  running[LF_THREAD] = own;
  lf_barrier();
  if (LF_THREAD < LF_THREADS / LF_SEGMENT) {
    __local lf_carry* segment = running + LF_THREAD * LF_SEGMENT;
    for (int k = 1; k < LF_SEGMENT; ++k) segment[k] = lf_combine(segment[k - 1], segment[k]);
  }
  lf_barrier();
  lf_carry before = lf_identity();
  lf_carry all = lf_identity();
#pragma unroll
  for (int last = LF_SEGMENT - 1; last < LF_THREADS; last += LF_SEGMENT) {
    all = lf_combine(all, running[last]);
    if (last < LF_THREAD) before = all;
  }
  if (LF_THREAD % LF_SEGMENT != 0) before = lf_combine(before, running[LF_THREAD - 1]);
  *whole = all;
  lf_barrier();
  return before;
#endif
}
