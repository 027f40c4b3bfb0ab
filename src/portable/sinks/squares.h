// The sum of the squares of x - y, which neither overflows nor underflows.

#ifndef LF_SQUARES_STATE
#define LF_SQUARES_STATE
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
LF_FN f64 lf_squares_unit(lf_squares s) { return lf_band_unit(s.band); }
#endif

#ifdef LF_FOLD
typedef struct {
  lf_sum ordinary;  // of band 0
  lf_squares others;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->ordinary = lf_sum_start();
  r->others = lf_squares_start();
}
LF_FN bool LF_FOLD(is_usual)(const LF_FOLD(run) * r, f64 x, f64 y) {
  const f64 size = fabs(x - y);
  return (size <= LF_BAND_LIMIT) & ((size >= 1 / LF_BAND_LIMIT) | (size == 0));
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool usual) {
  if (usual || LF_FOLD(is_usual)(r, x, y)) {
    r->ordinary = lf_sum_add_quickly(r->ordinary, (x - y) * (x - y));
  } else {
    r->others = lf_squares_merge(r->others, lf_squares_of_difference(x, y));
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_squares LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_squares_merge(lf_squares_of(r->ordinary, 0), r->others);
}

// A sum for each band.
#define LF_OWN_PARTS
typedef struct {
  f64 tiny;
  f64 ordinary;
  f64 huge;
} LF_FOLD(part);
LF_FN LF_FOLD(part) LF_FOLD(no_part)(void) {
  const LF_FOLD(part) p = {0, 0, 0};
  return p;
}
LF_FN bool LF_FOLD(has_usual_part)(f64 x, f64 y) {
  const f64 size = fabs(x - y);
  return !((size > LF_BAND_LIMIT) | ((size < 1 / LF_BAND_LIMIT) & (size != 0)));
}
LF_FN LF_FOLD(part) LF_FOLD(usual_part_of)(f64 x, f64 y) {
  const LF_FOLD(part) p = {0, (x - y) * (x - y), 0};
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(usual_part)(LF_FOLD(part) p) {
  p.tiny = p.huge = 0;
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(part_of)(f64 x, f64 y, i64 position) {
  const lf_squares s = lf_squares_of_difference(x, y);
  const f64 square = s.sum.high;
  const LF_FOLD(part)
      p = {s.band < 0 ? square : 0, s.band == 0 ? square : 0, s.band > 0 ? square : 0};
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(join)(LF_FOLD(part) a, LF_FOLD(part) b) {
  a.tiny += b.tiny;
  a.ordinary += b.ordinary;
  a.huge += b.huge;
  return a;
}
LF_FN lf_squares LF_FOLD(state_of_part)(LF_FOLD(part) p) {
  const bool is_huge = p.huge != 0;
  const f64 upper = is_huge ? p.huge : p.ordinary;
  const f64 lower = is_huge ? p.ordinary : p.tiny;
  if (upper == 0) return lf_squares_of(lf_sum_of(lower), -1);
  return lf_squares_of(lf_sum_of(upper + lower * 0x1p-600 * 0x1p-600), is_huge ? 1 : 0);
}
#endif
