// One thread's share of a scaled sum of the squares of x - y. See fold_sum.h.

typedef struct {
  lf_sum ordinary;  // of band 0
  lf_squares others;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->ordinary = lf_sum_start();
  r->others = lf_squares_start();
}
LF_FN bool LF_FOLD(is_ordinary)(const LF_FOLD(run) * r, f64 x, f64 y) {
  const f64 size = fabs(x - y);
  return (size <= LF_BAND_LIMIT) & ((size >= 1 / LF_BAND_LIMIT) | (size == 0));
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool ordinary) {
  if (ordinary || LF_FOLD(is_ordinary)(r, x, y)) {
    r->ordinary = lf_sum_add_quickly(r->ordinary, (x - y) * (x - y));
  } else {
    r->others = lf_squares_merge(r->others, lf_squares_of_difference(x, y));
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_squares LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_squares_merge(lf_squares_of(r->ordinary, 0), r->others);
}
