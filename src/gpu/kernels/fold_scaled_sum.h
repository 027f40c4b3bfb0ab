// One thread's share of a scaled sum: of x y, or with LF_DISTANCE of |x - y|. See fold_sum.h.

typedef lf_scaled_sum LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = lf_scaled_sum_start(); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y) {
  const f64 term = LF_DISTANCE ? fabs(x - y) : x * y;
  if (lf_is_ordinary(term)) {
    r->ordinary = lf_sum_add_quickly(r->ordinary, term);
  } else {
    r->huge =
        lf_sum_add_quickly(r->huge, LF_DISTANCE ? lf_huge_distance(x, y) : lf_huge_product(x, y));
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_scaled_sum LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }
