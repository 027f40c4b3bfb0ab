// Arithmetic on pairs of float32, which stands in for float64 where that is slow. See pairs.hpp.

// The number high + low. Where it is called exact, `high` is that sum, rounded.
typedef struct {
  f32 high;
  f32 low;
  bool is_single;  // a constant: whether `low` is known to be 0
} lf_pair;

LF_FN lf_pair lf_pair_of(f32 high, f32 low) {
  const lf_pair p = {high, low, false};
  return p;
}
LF_FN lf_pair lf_single(f32 x) {
  const lf_pair p = {x, 0, true};
  return p;
}
LF_FN f64 lf_pair_value(lf_pair p) { return (f64)p.high + p.low; }

// Exact, or else `low` is NaN.
LF_FN lf_pair lf_two_sum(f32 a, f32 b) {
  const f32 sum = a + b;
  const f32 taken = sum - a;
  return lf_pair_of(sum, (a - (sum - taken)) + (b - taken));
}
// Whether float64 might round `sum`, which is that of a and b, or a part of it is not finite.
LF_FN bool lf_may_round(f32 a, f32 b, lf_pair sum) {
  return !(fmin(fabs(a), fabs(b)) > LF_FMA(fabs(sum.high), 0x1p-27f, fabs(sum.low))) &
         (sum.low != 0);
}

// These four keep a pair exact.
LF_FN lf_pair lf_pair_negate(lf_pair p) {
  p.high = -p.high;
  p.low = -p.low;
  return p;
}
LF_FN lf_pair lf_pair_abs(lf_pair p) {
  p.low = lf_f32_of_bits(lf_bits_of_f32(p.low) ^ (lf_bits_of_f32(p.high) & 0x80000000u));
  p.high = fabs(p.high);
  return p;
}
LF_FN lf_pair lf_pair_where(bool test, lf_pair a, lf_pair b) {
  const lf_pair p = {test ? a.high : b.high, test ? a.low : b.low, a.is_single && b.is_single};
  return p;
}
LF_FN lf_pair lf_pair_kept(bool test, lf_pair p) { return lf_pair_where(test, p, lf_single(0)); }

LF_FN bool lf_pair_above(lf_pair a, lf_pair b) {
  return (a.high > b.high) | ((a.high == b.high) & (a.low > b.low));
}
// What an exact pair is above if and only if it is above `bound`.
LF_FN lf_pair lf_pair_bound(f64 bound) {
  const f32 high = (f32)bound;
  const f64 rest = bound - high;
  const f32 low = (f32)rest;
  const u32 below = lf_bits_of_f32(low) + (rest < 0 ? 1 : -1);
  return lf_pair_of(lf_hoisted(high), lf_hoisted(low > rest ? lf_f32_of_bits(below) : low));
}

// A bound that differs between elements is only estimated, from numbers that are not negative. The
// estimate of any other number is NaN.
LF_FN f32 lf_estimate(f64 x) {
  const f32 estimate = (f32)x;
  const bool is_plain = lf_bits_of_f64(x) == 0 || (estimate > 0x1p-100f && estimate < 0x1p100f);
  return lf_hoisted(is_plain ? estimate : (f32)LF_NAN);
}
// Whether `size` could be on the other side of the bound than of its estimate.
LF_FN bool lf_is_close_call(f32 size, f32 estimate) {
  // This is NaN if the estimate has overflowed.
  const f32 gap = LF_FMA(estimate, 0.0f, size - estimate);
  return !(fabs(gap) >= fmin(size * 0x1p30f, LF_FMA(size, 0x1p-20f, 0x1p-140f)));
}

// A relative error, which is at most 2. Both its numbers are scaled, so that no product of them
// underflows. The one below is never 0.
typedef struct {
  lf_pair above;
  f32 below;
} lf_fraction;

LF_FN lf_fraction lf_fraction_of(lf_pair above, f32 below) {
  const f32 scale = lf_f32_of_bits(~lf_bits_of_f32(fmax(below, 0x1p-126f)) & 0x7f800000u);
  above.high *= scale;
  above.low *= scale;
  const lf_fraction f = {above, LF_FMA(below, scale, 0x1p-70f)};
  return f;
}
// Within 2^-44 of it.
LF_FN lf_pair lf_fraction_value(lf_fraction f) {
  const f32 inverse = lf_rough_inverse(f.below);
  const f32 high = f.above.high * inverse;
  const f32 rest = LF_FMA(-high, f.below, f.above.high);
  return lf_pair_of(high, (f.above.is_single ? rest : rest + f.above.low) * inverse);
}

// A sum of terms. They are added 8 at a time to a `part`, and at most 32 parts to the `whole`.
// With u = 2^-24, a part's error is under 80 u^2 of its terms' magnitudes, and each of the 32
// additions adds under 4 u^2. That is less than 2^-40 in all.
#define LF_PART_TERMS 8
#define LF_MOST_PARTS 32
typedef struct {
  lf_pair whole;
  lf_pair part;
  f32 factor;  // the largest of the part's smaller factors
  bool doubt;
} lf_pair_sum;

LF_FN void lf_pair_sum_start(lf_pair_sum* s) { s->whole = lf_pair_of(0, 0); }
// Begins a batch.
LF_FN void lf_pair_sum_begin(lf_pair_sum* s) {
  s->factor = 0;
  s->doubt = false;
}
// Ends a part. There is doubt if it nears overflow, or if its products may have lost more by
// underflow than by rounding.
LF_FN void lf_pair_sum_cut(lf_pair_sum* s) {
  const lf_pair sum = lf_two_sum(s->whole.high, s->part.high);
  const f32 low = (sum.low + s->whole.low) + s->part.low;
  s->whole.high = sum.high + low;
  s->whole.low = low - (s->whole.high - sum.high);
  s->doubt |= !(fabs(s->whole.high) < 0x1p120f);
  s->doubt |= (s->factor > 0) & (s->factor < 0x1p-45f) & (fabs(s->whole.high) < 0x1p-90f);
  s->factor = 0;
}
// `index` counts the terms of a batch.
LF_FN void lf_pair_sum_add(lf_pair_sum* s, int index, lf_pair term) {
  if (index % LF_PART_TERMS == 0) {
    if (index > 0) lf_pair_sum_cut(s);
    s->part = lf_pair_of(term.high, term.is_single ? -0.0f : term.low);
  } else {
    const lf_pair sum = lf_two_sum(s->part.high, term.high);
    s->part = lf_pair_of(sum.high, s->part.low + (term.is_single ? sum.low : sum.low + term.low));
  }
}
// Of exact pairs.
LF_FN void lf_pair_sum_add_product(lf_pair_sum* s, int index, lf_pair x, lf_pair y) {
  const f32 high = x.high * y.high;
  f32 low = LF_FMA(x.high, y.high, -high);
  if (!x.is_single) low = LF_FMA(x.low, y.high, low);
  if (!y.is_single) low = LF_FMA(x.high, y.low, low);
  lf_pair_sum_add(s, index, lf_pair_of(high, low));
  s->factor = fmax(s->factor, fmin(fabs(x.high), fabs(y.high)));
}
// For a sum of squares alone. As nothing cancels, the square need not be split first.
LF_FN void lf_pair_sum_add_square(lf_pair_sum* s, int index, lf_pair x) {
  if (index % LF_PART_TERMS == 0) return lf_pair_sum_add_product(s, index, x, x);
  const f32 high = LF_FMA(x.high, x.high, s->part.high);
  const f32 taken = high - s->part.high;
  f32 low = LF_FMA(x.high, x.high, -taken) + (s->part.high - (high - taken));
  if (!x.is_single) low = LF_FMA(x.high + x.high, x.low, low);
  s->part = lf_pair_of(high, s->part.low + low);
  s->factor = fmax(s->factor, fabs(x.high));
}
LF_FN f64 lf_pair_sum_take(lf_pair_sum* s) {
  const f64 value = lf_pair_value(s->whole);
  s->whole = lf_pair_of(0, 0);
  return value;
}
