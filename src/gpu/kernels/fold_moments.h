// One thread's share of the moments. See fold_sum.h. Given: LF_MASKED.
//
// The only thread of a group has too long a share for a running total, so it merges blocks of 16
// batches as a binary tree. Level k holds 2^k blocks if that bit of their count is set.

typedef struct {
  lf_moments moments;
  f64 first;
  f64 second;
  int count;
  bool centred;
#if LF_THREADS == 1
  u64 batches;
  lf_moments level[60];
#endif
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->moments = lf_moments_start();
  r->centred = false;
#if LF_THREADS == 1
  r->batches = 0;
#endif
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, u8 keep) {
  // The first centre is the first element that is kept.
  if ((slot == 0 || LF_MASKED) && !r->centred) r->moments.centre = x;
  r->centred |= keep != 0;
  const f64 offset = keep != 0 ? x - r->moments.centre : 0;
  r->first = slot == 0 ? offset : r->first + offset;
  r->second = slot == 0 ? offset * offset : LF_FMA(offset, offset, r->second);
  r->count = (slot == 0 ? 0 : r->count) + keep;
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
  lf_moments m = r->moments;
  m.count += r->count;
  m.first += r->first;
  m.second += r->second;
  if (lf_moments_off_centre(m)) m = lf_moments_about(m, m.centre + m.first * (1 / (f32)m.count));
  r->moments = m;
#if LF_THREADS == 1
  if (++r->batches % 16 != 0) return;
  int k = 0;
  for (; (r->batches / 16 >> k & 1) == 0; ++k) m = lf_moments_merge(r->level[k], m);
  r->level[k] = m;
  r->moments = lf_moments_start();
  r->centred = false;
#endif
}
LF_FN lf_moments LF_FOLD(state)(const LF_FOLD(run) * r) {
#if LF_THREADS == 1
  lf_moments m = r->moments;
  for (int k = 0; r->batches / 16 >> k != 0; ++k) {
    if (r->batches / 16 >> k & 1) m = lf_moments_merge(r->level[k], m);
  }
  return m;
#else
  return r->moments;
#endif
}
