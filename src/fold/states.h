// The fold states. Each has a start that changes nothing when merged, and a merge whose operands
// may come from any two disjoint sets of elements. Shared code: see core/scalar/README.md.

// A float64 sum, with the rounding errors of its merges kept in `low`.
typedef struct {
  f64 high;
  f64 low;
} lf_sum;

LF_FN lf_sum lf_sum_of(f64 x) {
  const lf_sum s = {x, 0};
  return s;
}
LF_FN lf_sum lf_sum_start(void) { return lf_sum_of(0); }
// What `sum`, the rounded a + b, lacks.
LF_FN f64 lf_sum_error(f64 a, f64 b, f64 sum) {
  const f64 taken = sum - a;
  return (a - (sum - taken)) + (b - taken);
}
LF_FN lf_sum lf_sum_add(lf_sum s, f64 x) {
  const f64 high = s.high + x;
  s.low += lf_sum_error(s.high, x, high);
  s.high = high;
  return s;
}
LF_FN lf_sum lf_sum_merge(lf_sum a, lf_sum b) {
  a.low += b.low;
  return lf_sum_add(a, b.high);
}
// Once `high` is not finite, `low` is NaN and means nothing.
LF_FN f64 lf_sum_value(lf_sum s) { return s.low == s.low ? s.high + s.low : s.high; }

// A sum of squares of float64 that neither overflows nor underflows: the squares of the elements
// divided by 2^(600 band). Elements between the two limits need no scaling.
#define LF_SQUARES_TINY 0x1p-450
#define LF_SQUARES_HUGE 0x1p450
typedef struct {
  lf_sum sum;
  i64 band;
} lf_squares;

LF_FN f64 lf_squares_unit(i64 band) { return band > 0 ? 0x1p600 : band < 0 ? 0x1p-600 : 1.0; }
LF_FN lf_squares lf_squares_of(f64 scaled_sum, i64 band) {
  const lf_squares s = {{scaled_sum, 0}, scaled_sum == 0 ? -1 : band};
  return s;
}
LF_FN lf_squares lf_squares_start(void) { return lf_squares_of(0, -1); }
LF_FN lf_sum lf_squares_in_band(lf_squares s, i64 band) {
  const f64 step = band == s.band ? 1.0 : band == s.band + 1 ? 0x1p-600 : 0.0;
  s.sum.high = s.sum.high * step * step;
  s.sum.low = s.sum.low * step * step;
  return s.sum;
}
LF_FN lf_squares lf_squares_merge(lf_squares a, lf_squares b) {
  const i64 band = a.band > b.band ? a.band : b.band;
  a.sum = lf_sum_merge(lf_squares_in_band(a, band), lf_squares_in_band(b, band));
  a.band = band;
  return a;
}
LF_FN f64 lf_squares_value(lf_squares s) { return lf_sum_value(s.sum); }
LF_FN f64 lf_squares_factor(lf_squares s) { return lf_squares_unit(s.band); }

// The count, and the sums of the first and second powers of the elements' distances from a centre.
// The centre stays near the mean, so that the variance does not cancel.
typedef struct {
  f64 count;
  f64 centre;
  f64 first;
  f64 second;
} lf_moments;

LF_FN lf_moments lf_moments_start(void) {
  const lf_moments m = {0, 0, 0, 0};
  return m;
}
// Whether the centre is so far from the mean that the variance would lose more than a bit.
LF_FN bool lf_moments_off_centre(lf_moments m) {
  return 2 * m.first * m.first >= m.count * m.second && m.first != 0;
}
LF_FN lf_moments lf_moments_about(lf_moments m, f64 centre) {
  const f64 step = centre - m.centre;
  m.second += step * (m.count * step - 2 * m.first);
  m.first -= m.count * step;
  m.centre = centre;
  return m;
}
LF_FN lf_moments lf_moments_merge(lf_moments a, lf_moments b) {
  if (b.count == 0) return a;
  if (a.count == 0) return b;
  const f64 count = a.count + b.count;
  // Any centre near the mean will do, so a float32 reciprocal spares a slow division.
  const f64 excess = a.first + b.first + b.count * (b.centre - a.centre);
  const f64 mean = a.centre + excess * (1 / (f32)count);
  a = lf_moments_about(a, mean);
  b = lf_moments_about(b, mean);
  a.count = count;
  a.first += b.first;
  a.second += b.second;
  return a;
}
// The sum of squared deviations from the mean.
LF_FN f64 lf_moments_value(lf_moments m) {
  const f64 deviations = m.count == 0 ? 0 : m.second - m.first * (m.first / m.count);
  return deviations < 0 ? 0 : deviations;
}

// An exact sum of 64-bit integers: 128 bits hold 2^63 of them.
typedef struct {
  u64 low;
  u64 high;
} lf_total;

LF_FN lf_total lf_total_of(u64 bits, bool is_signed) {
  const lf_total t = {bits, is_signed ? (u64)((i64)bits >> 63) : 0};
  return t;
}
LF_FN lf_total lf_total_start(void) { return lf_total_of(0, false); }
LF_FN lf_total lf_total_merge(lf_total a, lf_total b) {
  a.low += b.low;
  a.high += b.high + (a.low < b.low);
  return a;
}

// The greatest key (see `to_key`) and the lowest index that has it; -1 while there is none.
typedef struct {
  u64 key;
  i64 index;
} lf_extreme;

LF_FN lf_extreme lf_extreme_of(u64 key, i64 index) {
  const lf_extreme e = {key, index};
  return e;
}
LF_FN lf_extreme lf_extreme_start(void) { return lf_extreme_of(0, -1); }
LF_FN lf_extreme lf_extreme_merge(lf_extreme a, lf_extreme b) {
  return b.key > a.key || (b.key == a.key && (u64)b.index < (u64)a.index) ? b : a;
}
