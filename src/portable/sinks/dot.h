// A sum of the products x y, which neither overflows nor underflows.

#ifndef LF_DOT_STATE
#define LF_DOT_STATE
// Products that would be subnormal are added apart, in band -1.
typedef struct {
  lf_scaled_sum sum;
  f64 tiny;
} lf_dot;

LF_FN bool lf_product_underflows(f64 x, f64 y) {
  return (fabs(x * y) < 0x1p-1022) & (x != 0) & (y != 0);
}
// Beside a sum of this size, all the tiny products are less than a rounding.
LF_FN bool lf_dot_is_large(lf_dot s) {
  return !(fabs(s.sum.ordinary.high) < 0x1p-700) | (s.sum.huge.high != 0);
}

LF_FN lf_dot lf_dot_start(void) {
  const lf_dot s = {{{0, 0}, {0, 0}}, 0};
  return s;
}
LF_FN lf_dot lf_dot_with(lf_dot s, f64 x, f64 y, bool usual) {
  if (!usual && lf_product_underflows(x, y)) {
    s.tiny += (x * 0x1p600) * (y * 0x1p600);
  } else if (usual || lf_is_ordinary(x * y)) {
    s.sum.ordinary = lf_sum_add_quickly(s.sum.ordinary, x * y);
  } else {
    s.sum.huge = lf_sum_add_quickly(s.sum.huge, lf_huge_product(x, y));
  }
  return s;
}
LF_FN lf_dot lf_dot_merge(lf_dot a, lf_dot b) {
  a.sum = lf_scaled_sum_merge(a.sum, b.sum);
  a.tiny += b.tiny;
  return a;
}
LF_FN bool lf_dot_is_tiny(lf_dot s) {
  const bool is_small = fabs(lf_scaled_sum_value(s.sum)) < 0x1p-700;
  const bool is_ordinary = lf_scaled_sum_band(s.sum) == 0;
  return (s.tiny != 0) & is_small & is_ordinary;
}
LF_FN lf_sum lf_dot_whole(lf_dot s) {
  if (!lf_dot_is_tiny(s)) return lf_scaled_sum_whole(s.sum);
  return lf_sum_add(lf_sum_times_square(lf_sum_of(lf_scaled_sum_value(s.sum)), 0x1p600), s.tiny);
}
LF_FN f64 lf_dot_value(lf_dot s) { return lf_sum_value(lf_dot_whole(s)); }
LF_FN f64 lf_dot_residue(lf_dot s) { return lf_sum_residue(lf_dot_whole(s)); }
LF_FN f64 lf_dot_unit(lf_dot s) {
  return lf_band_unit(lf_dot_is_tiny(s) ? -1 : lf_scaled_sum_band(s.sum));
}
#endif

#ifdef LF_FOLD
typedef lf_dot LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = lf_dot_start(); }
LF_FN bool LF_FOLD(is_usual)(const LF_FOLD(run) * r, f64 x, f64 y) {
  return lf_is_ordinary(x * y) && !lf_product_underflows(x, y);
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool usual) {
  *r = lf_dot_with(*r, x, y, usual);
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_dot LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }
#endif
