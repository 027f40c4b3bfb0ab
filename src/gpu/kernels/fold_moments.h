// One thread's share of the moments. See fold_sum.h. Given: LF_MASKED.

typedef struct {
  lf_moments moments;
  f64 first;
  f64 second;
  int count;
  bool centred;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->moments = lf_moments_start();
  r->centred = false;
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
}
LF_FN lf_moments LF_FOLD(state)(const LF_FOLD(run) * r) { return r->moments; }
