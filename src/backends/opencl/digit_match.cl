// What a radix sort needs of 32 neighbouring threads. See gpu/order/radix.h.

#define LF_MARKS (LF_THREADS / 32 * LF_RADIX + 1)
#define lf_warp_barrier lf_local_barrier
#define lf_count_bits popcount

#if LF_THREADS > 1
// For the whole group: a bit for each of the 32 that `exists` and has this thread's digit. The
// `marks` are zero before, and again after the next barrier.
LF_FN u32 lf_same_digit(u32 digit, bool exists, LF_LOCAL u32* marks) {
  LF_LOCAL u32* mark = marks + LF_THREAD / 32 * LF_RADIX + digit;
  atomic_or(mark, (u32)exists << LF_THREAD % 32);
  lf_local_barrier();
  const u32 peers = *mark;
  lf_local_barrier();
  *mark = 0;
  return peers;
}
#endif
