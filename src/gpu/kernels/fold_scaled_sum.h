// One thread's share of a scaled sum: of x y, or with LF_DISTANCE of |x - y|. See fold_sum.h.

typedef lf_scaled_sum LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = lf_scaled_sum_start(); }
LF_FN f64 LF_FOLD(term)(f64 x, f64 y) { return LF_DISTANCE ? fabs(x - y) : x * y; }
LF_FN bool LF_FOLD(is_ordinary)(const LF_FOLD(run) * r, f64 x, f64 y) {
  return lf_is_ordinary(LF_FOLD(term)(x, y));
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool ordinary) {
  if (ordinary || LF_FOLD(is_ordinary)(r, x, y)) {
    r->ordinary = lf_sum_add_quickly(r->ordinary, LF_FOLD(term)(x, y));
  } else {
    r->huge =
        lf_sum_add_quickly(r->huge, LF_DISTANCE ? lf_huge_distance(x, y) : lf_huge_product(x, y));
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_scaled_sum LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }
