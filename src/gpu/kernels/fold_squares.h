// One thread's share of a scaled sum of squares. See fold_sum.h.

typedef struct {
  lf_sum middling;
  f64 batch;
  f64 tiny;
  f64 huge;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->middling = lf_sum_start();
  r->tiny = r->huge = 0;
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x) {
  if (slot == 0) r->batch = 0;
  if (fabs(x) > LF_SQUARES_HUGE) {
    x *= lf_squares_unit(-1);
    r->huge = LF_FMA(x, x, r->huge);
  } else if (fabs(x) < LF_SQUARES_TINY) {
    x *= lf_squares_unit(1);
    r->tiny = LF_FMA(x, x, r->tiny);
  } else {
    r->batch = LF_FMA(x, x, r->batch);
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
  r->middling = lf_sum_add(r->middling, r->batch);
}
LF_FN lf_squares LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_squares_merge(lf_squares_of(lf_sum_value(r->middling), 0),
                          lf_squares_merge(lf_squares_of(r->tiny, -1), lf_squares_of(r->huge, 1)));
}
