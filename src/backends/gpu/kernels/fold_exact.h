// One thread's share of an exact sum. It has the functions of a described fold; see also digits.h.
// Given: T and LF_PAIRED.
//
// Terms go to a pair of float64, with a check that nothing rounds. If something in a batch does,
// its terms and the totals before it go to the digits. Ordinary data seldom gets there.

// A product of two float64 is two terms, each with its own pair.
#define LF_TERMS (LF_PAIRED && sizeof(T) == 8 ? 2 : 1)
// Plain float32 come too fast for that, so each batch is added up first.
#define LF_BY_BATCH (!LF_PAIRED && sizeof(T) == 4)

typedef struct {
  lf_sum before[LF_TERMS];
  T x[LF_DEPTH * LF_WIDTH];
  T y[LF_PAIRED ? LF_DEPTH * LF_WIDTH : 1];
} LF_FOLD(batch);

typedef struct {
  lf_sum total[LF_TERMS];
  LF_FOLD(batch) batch;
  int count;  // of the batch
  bool exact;
  u32 largest;  // of the batch's bits without the sign, which start with the exponent
  u32 least;    // of the same less 1, so that a zero does not count
  u32 flags;
  lf_digits digits;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r, lf_digits digits) {
#pragma unroll
  for (int k = 0; k < LF_TERMS; ++k) r->total[k] = lf_sum_start();
  r->flags = 0;
  r->digits = digits;
}

// Gives whether the sum is still exact, and finite.
LF_FN bool LF_FOLD(take)(lf_sum* s, f64 x) {
  const f64 low = s->low;
  const f64 high = s->high + x;
  const f64 error = lf_sum_error(s->high, x, high);
  s->high = high;
  s->low += error;
  // Only that last addition may round. At least one of these differences is exact.
  return (s->low - low == error) & (s->low - error == low);
}

// The term is x y; for a plain one, y is the constant 1.
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, T y, bool usual) {
  if (slot == 0) {
#pragma unroll
    for (int k = 0; k < LF_TERMS; ++k) r->batch.before[k] = r->total[k];
    r->exact = true;
  }
  // Either way it is a constant, so the batch stays in registers.
  const int index = LF_SEGMENT_RANK > 0 || slot == 0 ? slot : r->count;
  r->count = index + 1;
  r->batch.x[index] = x;
  if (LF_PAIRED) r->batch.y[index] = y;

  if (LF_BY_BATCH) {
    const u32 bits = lf_bits_of_f32((f32)x) << 1;
    r->largest = slot == 0 ? bits : max(r->largest, bits);
    r->least = slot == 0 ? bits - 1 : min(r->least, bits - 1);
    return;
  }
  const f64 product = LF_PAIRED ? (f64)x * (f64)y : (f64)x;
  r->exact &= LF_FOLD(take)(&r->total[0], product);
  if (LF_TERMS == 1) return;
  // The rounding error of a smaller product may not be a float64.
  r->exact &= (fabs(product) >= 0x1p-968) | (x == 0) | (y == 0);
  r->exact &= LF_FOLD(take)(&r->total[LF_TERMS - 1], LF_FMA((f64)x, (f64)y, -product));
}

// Moves the totals `before` a batch, and its first `count` terms, to the digits. Gives their flags.
LF_COLD_WITH_DIGITS u32 LF_FOLD(spill)(const LF_FOLD(batch) * batch, int count, lf_digits digits) {
  lf_exact_term term;
  u32 flags = 0;
#pragma unroll 1
  for (int k = 0; k < 2 * LF_TERMS; ++k) {
    const f64 total = k % 2 == 0 ? batch->before[k / 2].high : batch->before[k / 2].low;
    lf_exact_split(&term, total);
    if (total != 0) lf_deposit(digits, &term, LF_EXACT_NUMBER_DIGITS);
  }
#pragma unroll 1
  for (int k = 0; k < count; ++k) {
    const f64 x = batch->x[k];
    const f64 y = LF_PAIRED ? batch->y[LF_PAIRED ? k : 0] : 1;
    if (LF_TERMS == 1) lf_exact_split(&term, x * y);
    if (LF_TERMS == 2) lf_exact_split_product(&term, x, y);
    flags |=
        lf_deposit(digits, &term, LF_TERMS == 1 ? LF_EXACT_NUMBER_DIGITS : LF_EXACT_PRODUCT_DIGITS);
  }
  return flags;
}

// Takes a batch of float32, and gives whether that was exact. The terms' upper bits add up in a
// float32 that dwarfs them, and what it drops of each adds up in a float64.
//
// The float64 alone would do for exponents within 25. But a few of 2^28 normal numbers lie further
// out, and on an H200 their spills cost the pass 42 us: rare code is fetched from a busy memory.
LF_FN bool LF_FOLD(take_batch)(LF_FOLD(run) * r) {
  enum { terms = LF_DEPTH * LF_WIDTH, room = terms <= 16 ? 4 : 8, spread = 52 - 2 * room };
  const int top = (int)(r->largest >> 24);
  const f32 bias = lf_f32_of_bits((u32)min(top + room + 2, 255) << 23);
  f32 upper = bias;
  f64 lower = 0;
#pragma unroll
  for (int k = 0; k < terms; ++k) {
    if (k >= r->count) continue;
    const f32 before = upper;
    upper += (f32)r->batch.x[k];
    lower += (f32)r->batch.x[k] - (upper - before);
  }
  const bool first = LF_FOLD(take)(&r->total[0], upper - bias);
  return first & LF_FOLD(take)(&r->total[0], lower) & (top - (int)(r->least >> 24) <= spread);
}

LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
  if (LF_BY_BATCH) r->exact = LF_FOLD(take_batch)(r);
  if (r->exact) return;
  // Only this copy has its address taken.
  const LF_FOLD(batch) batch = r->batch;
  r->flags |= LF_FOLD(spill)(&batch, r->count, r->digits);
#pragma unroll
  for (int k = 0; k < LF_TERMS; ++k) r->total[k] = lf_sum_start();
}

// Once: it moves what is left to the digits.
LF_FN lf_flags LF_FOLD(state)(const LF_FOLD(run) * r) {
  LF_FOLD(batch) rest;
#pragma unroll
  for (int k = 0; k < LF_TERMS; ++k) rest.before[k] = r->total[k];
  return r->flags | LF_FOLD(spill)(&rest, 0, r->digits);
}

#undef LF_BY_BATCH
#undef LF_TERMS
