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
// In four steps, not seven. It loses nothing unless `x` is the larger, and then at most an ulp of
// x.
LF_FN lf_sum lf_sum_add_quickly(lf_sum s, f64 x) {
  const f64 high = s.high + x;
  s.low += x - (high - s.high);
  s.high = high;
  return s;
}
LF_FN lf_sum lf_sum_merge(lf_sum a, lf_sum b) {
  a.low += b.low;
  return lf_sum_add(a, b.high);
}
// Once `high` is not finite, `low` is NaN and means nothing.
LF_FN f64 lf_sum_value(lf_sum s) { return s.low == s.low ? s.high + s.low : s.high; }
// What `value` lacks; NaN if that is not finite.
LF_FN f64 lf_sum_residue(lf_sum s) { return lf_sum_error(s.high, s.low, s.high + s.low); }

// The states below count in units, so that nothing leaves float64's range on the way. The unit of
// band b is 2^(600 b), and a state's true value is `value` times the square of `factor`.
LF_FN f64 lf_band_unit(i64 band) { return band > 0 ? 0x1p600 : band < 0 ? 0x1p-600 : 1.0; }
// In the unit of its band, the square of `x` is far from both ends of the range.
#define LF_BAND_LIMIT 0x1p400
LF_FN i64 lf_band_of(f64 x) {
  return fabs(x) > LF_BAND_LIMIT ? 1 : fabs(x) < 1 / LF_BAND_LIMIT ? -1 : 0;
}
// What takes a number from the unit of one band to that of the same or a higher one.
LF_FN f64 lf_band_step(i64 from, i64 to) {
  return to == from ? 1.0 : to == from + 1 ? 0x1p-600 : 0.0;
}
LF_FN lf_sum lf_sum_times_square(lf_sum s, f64 step) {
  s.high = s.high * step * step;
  s.low = s.low * step * step;
  return s;
}

// A sum that never overflows. Terms that are not `ordinary` are added apart, in band 1.
typedef struct {
  lf_sum ordinary;
  lf_sum huge;
} lf_scaled_sum;

// 2^63 ordinary terms have a finite sum.
LF_FN bool lf_is_ordinary(f64 term) { return fabs(term) < 0x1p900; }
// The terms x y and |x - y| in band 1, even if they overflow as they are. A product with a small
// factor is only here if it is infinite or NaN.
LF_FN f64 lf_huge_product(f64 x, f64 y) {
  const bool is_small = (fabs(x) < 0x1p-200) | (fabs(y) < 0x1p-200);
  return is_small ? x * y : (x * 0x1p-600) * (y * 0x1p-600);
}
LF_FN f64 lf_huge_distance(f64 x, f64 y) { return fabs(x * 0x1p-600 - y * 0x1p-600) * 0x1p-600; }

LF_FN lf_scaled_sum lf_scaled_sum_start(void) {
  const lf_scaled_sum s = {{0, 0}, {0, 0}};
  return s;
}
LF_FN lf_scaled_sum lf_scaled_sum_merge(lf_scaled_sum a, lf_scaled_sum b) {
  a.ordinary = lf_sum_merge(a.ordinary, b.ordinary);
  a.huge = lf_sum_merge(a.huge, b.huge);
  return a;
}
LF_FN i64 lf_scaled_sum_band(lf_scaled_sum s) { return lf_sum_value(s.huge) != 0 ? 1 : 0; }
LF_FN lf_sum lf_scaled_sum_whole(lf_scaled_sum s) {
  if (lf_scaled_sum_band(s) == 0) return s.ordinary;
  return lf_sum_merge(s.huge, lf_sum_times_square(s.ordinary, lf_band_step(0, 1)));
}
LF_FN f64 lf_scaled_sum_value(lf_scaled_sum s) { return lf_sum_value(lf_scaled_sum_whole(s)); }
LF_FN f64 lf_scaled_sum_residue(lf_scaled_sum s) { return lf_sum_residue(lf_scaled_sum_whole(s)); }
LF_FN f64 lf_scaled_sum_factor(lf_scaled_sum s) { return lf_band_unit(lf_scaled_sum_band(s)); }

// A sum of squares, in the band of the largest.
typedef struct {
  lf_sum sum;
  i64 band;
} lf_squares;

LF_FN lf_squares lf_squares_of(lf_sum scaled, i64 band) {
  const lf_squares s = {{scaled.high, scaled.low}, scaled.high == 0 ? -1 : band};
  return s;
}
// The square of x - y, even if that difference overflows.
LF_FN lf_squares lf_squares_of_difference(f64 x, f64 y) {
  const i64 band = lf_band_of(x - y);
  const f64 scaled = band > 0 ? x * 0x1p-600 - y * 0x1p-600 : (x - y) * lf_band_unit(-band);
  return lf_squares_of(lf_sum_of(scaled * scaled), band);
}
LF_FN lf_squares lf_squares_start(void) { return lf_squares_of(lf_sum_start(), -1); }
LF_FN lf_squares lf_squares_merge(lf_squares a, lf_squares b) {
  const i64 band = a.band > b.band ? a.band : b.band;
  a.sum = lf_sum_merge(lf_sum_times_square(a.sum, lf_band_step(a.band, band)),
                       lf_sum_times_square(b.sum, lf_band_step(b.band, band)));
  a.band = band;
  return a;
}
LF_FN f64 lf_squares_value(lf_squares s) { return lf_sum_value(s.sum); }
LF_FN f64 lf_squares_residue(lf_squares s) { return lf_sum_residue(s.sum); }
LF_FN f64 lf_squares_factor(lf_squares s) { return lf_band_unit(s.band); }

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

LF_FN lf_moments lf_moments_times(lf_moments m, f64 step) {
  m.centre *= step;
  m.first *= step;
  m.second = m.second * step * step;
  return m;
}

// Moments in the band of the largest element.
typedef struct {
  lf_moments moments;
  i64 band;
} lf_scaled_moments;

LF_FN lf_scaled_moments lf_scaled_moments_of(lf_moments m, i64 band) {
  const lf_scaled_moments s = {{m.count, m.centre, m.first, m.second}, band};
  return s;
}
LF_FN lf_scaled_moments lf_scaled_moments_start(void) {
  return lf_scaled_moments_of(lf_moments_start(), -1);
}
// In `band`, unless its own is higher.
LF_FN lf_scaled_moments lf_scaled_moments_raised(lf_scaled_moments s, i64 band) {
  band = s.band > band ? s.band : band;
  return lf_scaled_moments_of(lf_moments_times(s.moments, lf_band_step(s.band, band)), band);
}
LF_FN lf_scaled_moments lf_scaled_moments_merge(lf_scaled_moments a, lf_scaled_moments b) {
  a = lf_scaled_moments_raised(a, b.band);
  a.moments = lf_moments_merge(a.moments, lf_scaled_moments_raised(b, a.band).moments);
  return a;
}
LF_FN f64 lf_scaled_moments_value(lf_scaled_moments s) { return lf_moments_value(s.moments); }
LF_FN f64 lf_scaled_moments_factor(lf_scaled_moments s) { return lf_band_unit(s.band); }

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
