// A sum that never overflows: of x, or in variant 1 of |x - y|. Its state is in states.h.

#ifdef LF_FOLD
typedef lf_scaled_sum LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = lf_scaled_sum_start(); }
LF_FN f64 LF_FOLD(term)(f64 x, f64 y) { return LF_VARIANT == 1 ? fabs(x - y) : x; }
LF_FN bool LF_FOLD(is_usual)(const LF_FOLD(run) * r, f64 x, f64 y) {
  return lf_is_ordinary(LF_FOLD(term)(x, y));
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool usual) {
  if (usual || LF_FOLD(is_usual)(r, x, y)) {
    r->ordinary = lf_sum_add_quickly(r->ordinary, LF_FOLD(term)(x, y));
  } else {
    r->huge = lf_sum_add_quickly(r->huge,
                                 LF_VARIANT == 1 ? lf_huge_distance(x, y) : lf_huge_product(x, 1));
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_scaled_sum LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }
#endif
