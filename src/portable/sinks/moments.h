// The squared deviations of the x that y keeps, where x is 0 unless it is kept. Variant 1 is
// scaled.

#ifndef LF_MOMENTS_STATE
#define LF_MOMENTS_STATE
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

// Moments in the band of the largest element, which do not drift over any number of merges. Plain
// moments that are followed by a word of 0 are such a state too.
typedef struct {
  lf_moments moments;
  u64 rest;  // the float64 that `second` has lost in merges; its last two bits give way to the band
} lf_scaled_moments;

LF_FN lf_scaled_moments lf_scaled_moments_of(lf_moments m, i64 band) {
  const lf_scaled_moments s = {{m.count, m.centre, m.first, m.second}, (u64)band & 3};
  return s;
}
LF_FN i64 lf_scaled_moments_band(lf_scaled_moments s) { return (i64)((s.rest + 1) & 3) - 1; }
LF_FN lf_sum lf_scaled_moments_second(lf_scaled_moments s) {
  const lf_sum second = {s.moments.second, lf_f64_of_bits(s.rest & ~(u64)3)};
  return second;
}
// In the unit of `band`, which is not below its own.
LF_FN lf_moments lf_scaled_moments_in(lf_scaled_moments s, i64 band) {
  s.moments.second = lf_sum_value(lf_scaled_moments_second(s));
  return lf_moments_times(s.moments, lf_band_step(lf_scaled_moments_band(s), band));
}
LF_FN lf_scaled_moments lf_scaled_moments_start(void) {
  return lf_scaled_moments_of(lf_moments_start(), -1);
}
LF_FN lf_scaled_moments lf_scaled_moments_merge(lf_scaled_moments a, lf_scaled_moments b) {
  const i64 own = lf_scaled_moments_band(a);
  const i64 band = own > lf_scaled_moments_band(b) ? own : lf_scaled_moments_band(b);
  const f64 step = lf_band_step(own, band);
  lf_sum second = lf_sum_times_square(lf_scaled_moments_second(a), step);
  lf_moments m = lf_moments_times(a.moments, step);
  m.second = 0;
  m = lf_moments_merge(m, lf_scaled_moments_in(b, band));
  second = lf_sum_add(second, m.second);
  m.second = second.high;
  a = lf_scaled_moments_of(m, band);
  a.rest |= lf_bits_of_f64(second.low) & ~(u64)3;
  return a;
}
LF_FN f64 lf_scaled_moments_value(lf_scaled_moments s) {
  return lf_moments_value(lf_scaled_moments_in(s, lf_scaled_moments_band(s)));
}
LF_FN f64 lf_scaled_moments_unit(lf_scaled_moments s) {
  return lf_band_unit(lf_scaled_moments_band(s));
}
#endif

#ifdef LF_FOLD
typedef struct {
  lf_moments moments;
  f64 first;
  f64 second;
  i32 count;
  i32 band;
  i32 centred;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->moments = lf_moments_start();
  r->first = r->second = 0;
  r->band = -1;
  r->centred = 0;
}
// Whether `x` needs no scaling, and leaves the band as it is.
LF_FN bool LF_FOLD(is_usual)(const LF_FOLD(run) * r, f64 x, u8 keep) {
  return fabs(x) <= (r->band == 0 ? LF_BAND_LIMIT : 0.0);
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, u8 keep, bool usual) {
  if (LF_VARIANT == 1 && !usual && !LF_FOLD(is_usual)(r, x, keep)) {
    const i32 band = r->band > lf_band_of(x) ? r->band : (i32)lf_band_of(x);
    const f64 step = lf_band_step(r->band, band);
    r->moments = lf_moments_times(r->moments, step);
    r->first *= step;
    r->second = r->second * step * step;
    r->band = band;
    x *= lf_band_unit(-band);
  }
  // The first centre is the first element that is kept.
  if (slot == 0 || LF_PAIRED) {
    r->moments.centre = r->centred != 0 ? r->moments.centre : x;
    r->centred |= keep;
  }
  const f64 offset = keep != 0 ? x - r->moments.centre : 0;
  r->first = slot == 0 ? offset : r->first + offset;
  r->second = slot == 0 ? offset * offset : LF_MUL_ADD(offset, offset, r->second);
  r->count = (slot == 0 ? 0 : r->count) + keep;
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
  lf_moments m = r->moments;
  m.count += r->count;
  m.first += r->first;
  m.second += r->second;
  if (lf_moments_off_centre(m)) m = lf_moments_about(m, m.centre + m.first * (1 / (f32)m.count));
  r->moments = m;
}
#if LF_VARIANT == 1
LF_FN lf_scaled_moments LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_scaled_moments_of(r->moments, r->band);
}
#else
LF_FN lf_moments LF_FOLD(state)(const LF_FOLD(run) * r) { return r->moments; }
#endif

#define LF_OWN_PARTS
#if LF_VARIANT == 0
// A part keeps one of its elements as its centre, which spares the divisions. The variance then
// cancels in no more bits than the count has, and these elements have 29 to spare.
typedef lf_moments LF_FOLD(part);
LF_FN lf_moments LF_FOLD(no_part)(void) { return lf_moments_start(); }
LF_FN lf_moments LF_FOLD(part_of)(f64 x, f64 keep, i64 position) {
  const lf_moments m = {keep, x, 0, x - x};
  return m;
}
LF_FN lf_moments LF_FOLD(join)(lf_moments a, lf_moments b) {
  a.centre = a.count > 0 ? a.centre : b.centre;
  const f64 step = b.centre - a.centre;
  const f64 first = LF_MUL_ADD(b.count, step, b.first);
  a.count += b.count;
  a.first += first;
  a.second += LF_MUL_ADD(step, first + b.first, b.second);
  return a;
}
LF_FN lf_moments LF_FOLD(state_of_part)(lf_moments part) { return part; }
#else
// A part keeps its mean as one of its elements and an offset, so a large mean costs no digits.
typedef struct {
  f64 count;
  f64 centre;
  f64 offset;
  f64 deviations;
  i64 band;  // 0 if all the elements are
} LF_FOLD(part);
LF_FN LF_FOLD(part) LF_FOLD(usual_part_of)(f64 x, f64 keep) {
  // An infinity's deviation is NaN.
  const LF_FOLD(part) p = {keep, x, 0, x * 0, 0};
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(no_part)(void) { return LF_FOLD(usual_part_of)(0, 0); }
LF_FN bool LF_FOLD(has_usual_part)(f64 x, f64 keep) {
  return !((fabs(x) > LF_BAND_LIMIT) | ((fabs(x) < 1 / LF_BAND_LIMIT) & (x != 0)));
}
LF_FN LF_FOLD(part) LF_FOLD(usual_part)(LF_FOLD(part) p) {
  p.band = 0;
  return p;
}
LF_FN i64 LF_FOLD(part_band)(LF_FOLD(part) p) {
  return ((p.centre == 0) & (p.deviations == 0)) ? -1 : p.band;
}
LF_FN LF_FOLD(part) LF_FOLD(part_in)(LF_FOLD(part) p, i64 band) {
  const f64 step = lf_band_step(p.band, band);
  p.centre *= step;
  p.offset *= step;
  p.deviations = p.deviations * step * step;
  p.band = band;
  return p;
}
LF_FN LF_FOLD(part) LF_FOLD(part_of)(f64 x, f64 keep, i64 position) {
  if (!LF_FOLD(has_usual_part)(x, keep)) {
    LF_FOLD(part) p = LF_FOLD(usual_part_of)(x * lf_band_unit(-lf_band_of(x)), keep);
    p.band = lf_band_of(x);
    return p;
  }
  return LF_FOLD(usual_part_of)(x, keep);
}
LF_FN LF_FOLD(part) LF_FOLD(join)(LF_FOLD(part) a, LF_FOLD(part) b) {
  if (a.band != b.band) {
    const i64 own = LF_FOLD(part_band)(a);
    const i64 band = own > LF_FOLD(part_band)(b) ? own : LF_FOLD(part_band)(b);
    a = LF_FOLD(part_in)(a, band);
    b = LF_FOLD(part_in)(b, band);
  }
  const f64 count = a.count + b.count;
  a.centre = a.count != 0 ? a.centre : b.centre;
  const f64 gap = (b.centre - a.centre) + (b.offset - a.offset);
  const f64 shift = gap * (b.count / (count > 1 ? count : 1));
  a.offset += shift;
  a.deviations += LF_MUL_ADD(gap, shift * a.count, b.deviations);
  a.count = count;
  return a;
}
LF_FN LF_STATE() LF_FOLD(state_of_part)(LF_FOLD(part) p) {
  const f64 mean = p.centre + p.offset;
  const f64 rest = p.offset - (mean - p.centre);
  const lf_moments m = {p.count, mean, p.count * rest, p.deviations + p.count * rest * rest};
  return lf_scaled_moments_of(m, LF_FOLD(part_band)(p));
}
#endif
#endif
