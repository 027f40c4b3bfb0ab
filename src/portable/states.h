// What several sinks build their states from. Shared code: see portable/README.md.

// Where either rounding will do.
#ifndef LF_MUL_ADD
#define LF_MUL_ADD LF_FMA
#endif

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

// Scaled states count in units, so that nothing leaves float64's range on the way. The unit of
// band b is 2^(600 b), and a state's true value is `value` times the square of `unit`.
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
#define LF_ORDINARY_LIMIT 0x1p900
LF_FN bool lf_is_ordinary(f64 term) { return fabs(term) < LF_ORDINARY_LIMIT; }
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
LF_FN f64 lf_scaled_sum_unit(lf_scaled_sum s) { return lf_band_unit(lf_scaled_sum_band(s)); }

// Defines the functions that take a state to a wide, as an accumulator holds it, and back.
#define LF_DEFINE_PACKING(State)                                                         \
  typedef union {                                                                        \
    State state;                                                                         \
    wide words;                                                                          \
  } State##_words;                                                                       \
  LF_FN wide State##_packed(State state) {                                               \
    State##_words both;                                                                  \
    both.state = state;                                                                  \
    wide words = lf_wide(0, 0);                                                          \
    for (int k = 0; k < (int)sizeof(State) / 8; ++k) words.limb[k] = both.words.limb[k]; \
    return words;                                                                        \
  }                                                                                      \
  LF_FN State State##_unpacked(wide words) {                                             \
    State##_words both;                                                                  \
    both.words = words;                                                                  \
    return both.state;                                                                   \
  }
