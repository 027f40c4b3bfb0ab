// The variance of x, where each element counts y times. No y is negative.

#ifndef LF_WEIGHTED_STATE
#define LF_WEIGHTED_STATE
// The mean is one of the elements and an offset, so a large mean costs no digits. Only shares of
// the weight are multiplied with, so its size does not matter.
typedef struct {
  f64 weight;
  f64 centre;
  f64 offset;
  f64 variance;
  u64 rest;  // the float64 that `variance` has lost; its last four bits give way to the two bands
} lf_weighted;

LF_FN u64 lf_weighted_bands(i64 of_elements, i64 of_weight) {
  return (u64)(of_elements + 1 + 4 * (of_weight + 1));
}
LF_FN i64 lf_weighted_band(lf_weighted w) { return (i64)(w.rest & 3) - 1; }
LF_FN i64 lf_weighted_weight_band(lf_weighted w) { return (i64)(w.rest >> 2 & 3) - 1; }
LF_FN lf_sum lf_weighted_variance(lf_weighted w) {
  const lf_sum variance = {w.variance, lf_f64_of_bits(w.rest & ~(u64)15)};
  return variance;
}

// An infinity's deviation is NaN.
LF_FN lf_weighted lf_weighted_of(f64 x, f64 weight) {
  const i64 band = lf_band_of(x);
  const i64 weight_band = lf_band_of(weight);
  const lf_weighted w = {weight * lf_band_unit(-weight_band), x * lf_band_unit(-band), 0,
                         x * 0 + weight * 0, lf_weighted_bands(band, weight_band)};
  return w;
}
LF_FN lf_weighted lf_weighted_start(void) { return lf_weighted_of(0, 0); }
// In bands that are not below its own.
LF_FN lf_weighted lf_weighted_in(lf_weighted w, i64 band, i64 weight_band) {
  const f64 step = lf_band_step(lf_weighted_band(w), band);
  const lf_sum variance = lf_sum_times_square(lf_weighted_variance(w), step);
  w.weight *= lf_band_step(lf_weighted_weight_band(w), weight_band);
  w.centre *= step;
  w.offset *= step;
  w.variance = variance.high;
  w.rest = (lf_bits_of_f64(variance.low) & ~(u64)15) | lf_weighted_bands(band, weight_band);
  return w;
}
// Of states in the same bands. The heavier one keeps its centre, so that an outlier of little
// weight leaves no error behind. It has no branch, so that the CPU's lanes take it together.
LF_FN lf_weighted lf_weighted_joined(lf_weighted a, lf_weighted b) {
  const bool stays = a.weight >= b.weight;
  const f64 weight = a.weight + b.weight;
  const f64 share = (stays ? b.weight : a.weight) / (weight + (weight == 0 ? 1.0 : 0.0));
  const f64 sign = stays ? 1.0 : -1.0;
  const f64 gap = sign * ((b.centre - a.centre) + (b.offset - a.offset));
  const lf_sum own = lf_weighted_variance(a);
  const lf_sum other = lf_weighted_variance(b);
  const f64 excess = sign * ((other.high + other.low) - (own.high + own.low));
  const lf_sum heavier = {stays ? own.high : other.high, stays ? own.low : other.low};
  const lf_sum variance = lf_sum_add(heavier, share * (excess + (1 - share) * gap * gap));
  const lf_weighted both = {weight, stays ? a.centre : b.centre,
                            (stays ? a.offset : b.offset) + share * gap, variance.high,
                            (lf_bits_of_f64(variance.low) & ~(u64)15) | (a.rest & 15)};
  return both;
}
LF_FN lf_weighted lf_weighted_merge(lf_weighted a, lf_weighted b) {
  if (((a.rest ^ b.rest) & 15) != 0) {
    const i64 own = lf_weighted_band(a);
    const i64 band = own > lf_weighted_band(b) ? own : lf_weighted_band(b);
    const i64 heavy = lf_weighted_weight_band(a);
    const i64 weight_band = heavy > lf_weighted_weight_band(b) ? heavy : lf_weighted_weight_band(b);
    a = lf_weighted_in(a, band, weight_band);
    b = lf_weighted_in(b, band, weight_band);
  }
  return lf_weighted_joined(a, b);
}
LF_FN f64 lf_weighted_value(lf_weighted w) { return lf_sum_value(lf_weighted_variance(w)); }
LF_FN f64 lf_weighted_unit(lf_weighted w) { return lf_band_unit(lf_weighted_band(w)); }
#endif

#ifdef LF_FOLD
typedef lf_weighted LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = lf_weighted_start(); }
// Whether neither needs scaling, and both leave the bands as they are.
LF_FN bool LF_FOLD(is_usual)(const LF_FOLD(run) * r, f64 x, f64 y) {
  return ((r->rest & 15) == lf_weighted_bands(0, 0)) & (fabs(x) <= LF_BAND_LIMIT) &
         (fabs(y) <= LF_BAND_LIMIT);
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool usual) {
  const lf_weighted plain = {y, x, 0, 0, 0};
  *r = usual ? lf_weighted_joined(*r, plain) : lf_weighted_merge(*r, lf_weighted_of(x, y));
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_weighted LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }

// An element's part needs no merge with the empty state, which would take a division.
#define LF_OWN_PARTS
typedef lf_weighted LF_FOLD(part);
LF_FN lf_weighted LF_FOLD(no_part)(void) { return lf_weighted_start(); }
LF_FN lf_weighted LF_FOLD(part_of)(f64 x, f64 y, i64 position) { return lf_weighted_of(x, y); }
LF_FN lf_weighted LF_FOLD(join)(lf_weighted a, lf_weighted b) { return lf_weighted_merge(a, b); }
LF_FN lf_weighted LF_FOLD(state_of_part)(lf_weighted part) { return part; }
#endif
