// One thread's share of a scaled sum of the squares of x - y. See fold_sum.h.

typedef struct {
  lf_sum ordinary;  // of band 0
  lf_squares others;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->ordinary = lf_sum_start();
  r->others = lf_squares_start();
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y) {
  const f64 difference = x - y;
  if (lf_band_of(difference) == 0 || difference == 0) {
    r->ordinary = lf_sum_add_quickly(r->ordinary, difference * difference);
  } else {
    r->others = lf_squares_merge(r->others, lf_squares_of_difference(x, y));
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_squares LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_squares_merge(lf_squares_of(r->ordinary, 0), r->others);
}
