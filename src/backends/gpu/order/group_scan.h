// A sum of one count for each thread. It follows the dialect's lf_scan_subgroup.

#define LF_WARPS ((LF_THREADS + 31) / 32)

// Gives the total of the earlier threads, and sets `whole` to that of all. A barrier must come
// between two uses of the same `totals`, which has LF_WARPS.
LF_FN lf_position lf_scan_group(lf_position own, lf_position* whole, lf_scan_memory memory,
                                LF_LOCAL lf_position* totals) {
  lf_position before = lf_scan_subgroup(own, whole, LF_THREADS > 1 ? 32 : 1, memory);
  totals[LF_THREAD / 32] = *whole;
  lf_local_barrier();
  *whole = 0;
#pragma unroll
  for (int warp = 0; warp < LF_WARPS; ++warp) {
    *whole += totals[warp];
    before += warp < LF_THREAD / 32 ? totals[warp] : 0;
  }
  return before;
}
