// The squared deviations of x from its mean, where each element counts y times. No y is negative.

#ifndef LF_WEIGHTED_STATE
#define LF_WEIGHTED_STATE
// The mean is one of the elements and an offset, so a large mean costs no digits.
typedef struct {
  f64 weight;
  f64 centre;
  f64 offset;
  lf_sum deviations;
} lf_weighted;

// An infinity's deviation is NaN.
LF_FN lf_weighted lf_weighted_of(f64 x, f64 weight) {
  const lf_weighted w = {weight, x, 0, {x * 0 + weight * 0, 0}};
  return w;
}
LF_FN lf_weighted lf_weighted_start(void) { return lf_weighted_of(0, 0); }
// It keeps the centre of the heavier, so that an outlier of little weight leaves no error behind.
LF_FN lf_weighted lf_weighted_merge(lf_weighted a, lf_weighted b) {
  const bool keeps_a = a.weight >= b.weight;
  const f64 weight = a.weight + b.weight;
  const f64 gap = (b.centre - a.centre) + (b.offset - a.offset);
  const f64 shift = gap * ((keeps_a ? b.weight : a.weight) / (weight == 0 ? 1 : weight));
  a.deviations = lf_sum_add(lf_sum_merge(a.deviations, b.deviations),
                            shift * gap * (keeps_a ? a.weight : b.weight));
  a.centre = keeps_a ? a.centre : b.centre;
  a.offset = keeps_a ? a.offset + shift : b.offset - shift;
  a.weight = weight;
  return a;
}
LF_FN f64 lf_weighted_value(lf_weighted w) { return lf_sum_value(w.deviations); }
#endif

#ifdef LF_FOLD
typedef lf_weighted LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = lf_weighted_start(); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool usual) {
  *r = lf_weighted_merge(*r, lf_weighted_of(x, y));
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_weighted LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }
#endif
