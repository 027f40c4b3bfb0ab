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

#define LF_OWN_PARTS
typedef struct {
  f64 ordinary;
  f64 huge;
} LF_FOLD(part);
LF_FN LF_FOLD(part) LF_FOLD(no_part)(void) {
  const LF_FOLD(part) p = {0, 0};
  return p;
}
LF_FN bool LF_FOLD(has_usual_part)(f64 x, f64 y) {
  const f64 own = LF_FOLD(term)(x, y);
  return lf_is_ordinary(own) | (own != own);
}
LF_FN LF_FOLD(part) LF_FOLD(usual_part_of)(f64 x, f64 y) {
  const LF_FOLD(part) p = {LF_FOLD(term)(x, y), 0};
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(usual_part)(LF_FOLD(part) p) {
  p.huge = 0;
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(part_of)(f64 x, f64 y, i64 position) {
  if (LF_FOLD(has_usual_part)(x, y)) return LF_FOLD(usual_part_of)(x, y);
  const LF_FOLD(part) p = {0, LF_VARIANT == 1 ? lf_huge_distance(x, y) : lf_huge_product(x, 1)};
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(join)(LF_FOLD(part) a, LF_FOLD(part) b) {
  a.ordinary += b.ordinary;
  a.huge += b.huge;
  return a;
}
LF_FN lf_scaled_sum LF_FOLD(state_of_part)(LF_FOLD(part) p) {
  const lf_scaled_sum s = {{p.ordinary, 0}, {p.huge, 0}};
  return s;
}
#endif
