// One thread's share of the moments. See fold_sum.h. Given: LF_MASKED, and LF_SCALED, without which
// the band is always 0.
//
// The only thread of a group has too long a share for a running total, so it merges blocks of 16
// batches as a binary tree. Level k holds 2^k blocks if that bit of their count is set.

typedef struct {
  lf_moments moments;
  f64 first;
  f64 second;
  int count;
  int band;
  bool centred;
#if LF_THREADS == 1
  u64 batches;
  lf_scaled_moments level[60];
#endif
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->moments = lf_moments_start();
  r->first = r->second = 0;
  r->band = LF_SCALED ? -1 : 0;
  r->centred = false;
#if LF_THREADS == 1
  r->batches = 0;
#endif
}
// Whether `x` needs no scaling, and leaves the band as it is.
LF_FN bool LF_FOLD(is_ordinary)(const LF_FOLD(run) * r, f64 x, u8 keep) {
  return fabs(x) <= (r->band == 0 ? LF_BAND_LIMIT : 0.0);
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, u8 keep, bool ordinary) {
  if (LF_SCALED && !ordinary && !LF_FOLD(is_ordinary)(r, x, keep)) {
    const int band = max(r->band, (int)lf_band_of(x));
    const f64 step = lf_band_step(r->band, band);
    r->moments = lf_moments_times(r->moments, step);
    r->first *= step;
    r->second = r->second * step * step;
    r->band = band;
    x *= lf_band_unit(-band);
  }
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
  lf_scaled_moments block = lf_scaled_moments_of(m, r->band);
  int k = 0;
  for (; (r->batches / 16 >> k & 1) == 0; ++k) block = lf_scaled_moments_merge(r->level[k], block);
  r->level[k] = block;
  r->moments = lf_moments_start();
  r->centred = false;
#endif
}
LF_FN lf_scaled_moments LF_FOLD(whole)(const LF_FOLD(run) * r) {
  lf_scaled_moments all = lf_scaled_moments_of(r->moments, r->band);
#if LF_THREADS == 1
  for (int k = 0; r->batches / 16 >> k != 0; ++k) {
    if (r->batches / 16 >> k & 1) all = lf_scaled_moments_merge(r->level[k], all);
  }
#endif
  return all;
}
#if LF_SCALED
LF_FN lf_scaled_moments LF_FOLD(state)(const LF_FOLD(run) * r) { return LF_FOLD(whole)(r); }
#else
LF_FN lf_moments LF_FOLD(state)(const LF_FOLD(run) * r) { return LF_FOLD(whole)(r).moments; }
#endif
