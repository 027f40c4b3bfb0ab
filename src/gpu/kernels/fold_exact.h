// One thread's share of an exact sum. See fold_sum.h and digits.h. Given: T and LF_PRODUCT.
//
// Terms go to a float64 total, or a pair of them, with a check that nothing rounds. If something in
// a batch does, its terms and the total before it go to the digits. Ordinary data seldom gets
// there.

// One float64 leaves a float32 29 bits to spare, and a pair leaves 53 to anything else. A product
// of two float64 is two terms, each with its own pair.
#define LF_PAIRED (LF_PRODUCT || sizeof(T) == 8)
#define LF_TERMS (LF_PRODUCT && sizeof(T) == 8 ? 2 : 1)

typedef struct {
  lf_sum before[LF_TERMS];
  T x[LF_DEPTH * LF_WIDTH];
  T y[LF_PRODUCT ? LF_DEPTH * LF_WIDTH : 1];
} LF_FOLD(batch);

typedef struct {
  lf_sum total[LF_TERMS];
  LF_FOLD(batch) batch;
  int count;  // of the batch
  bool exact;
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
  const f64 high = s->high + x;
  const f64 taken = high - s->high;
  // The one addition that may round. At least one of the two differences from its result is exact.
  const f64 part = LF_PAIRED ? s->low : s->high;
  const f64 rest = LF_PAIRED ? (s->high - (high - taken)) + (x - taken) : x;
  const f64 whole = part + rest;
  s->high = high;
  if (LF_PAIRED) s->low = whole;
  return (whole - part == rest) & (whole - rest == part);
}

// The term is x y; for a plain one, y is the constant 1.
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, T y) {
  if (slot == 0) {
#pragma unroll
    for (int k = 0; k < LF_TERMS; ++k) r->batch.before[k] = r->total[k];
    r->exact = true;
  }
  // Either way it is a constant, so the batch stays in registers.
  const int index = LF_LINE_RANK > 0 || slot == 0 ? slot : r->count;
  r->count = index + 1;
  r->batch.x[index] = x;
  if (LF_PRODUCT) r->batch.y[index] = y;

  const f64 product = LF_PRODUCT ? (f64)x * (f64)y : (f64)x;
  r->exact &= LF_FOLD(take)(&r->total[0], product);
  if (LF_TERMS == 1) return;
  // The rounding error of a smaller product may not be a float64.
  r->exact &= (fabs(product) >= 0x1p-968) | (x == 0) | (y == 0);
  r->exact &= LF_FOLD(take)(&r->total[LF_TERMS - 1], LF_FMA((f64)x, (f64)y, -product));
}

// Moves the totals `before` a batch, and its first `count` terms, to the digits. Gives their flags.
LF_COLD u32 LF_FOLD(spill)(const LF_FOLD(batch) * batch, int count, lf_digits digits) {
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
    const f64 y = LF_PRODUCT ? batch->y[LF_PRODUCT ? k : 0] : 1;
    if (LF_TERMS == 1) lf_exact_split(&term, x * y);
    if (LF_TERMS == 2) lf_exact_split_product(&term, x, y);
    flags |=
        lf_deposit(digits, &term, LF_TERMS == 1 ? LF_EXACT_NUMBER_DIGITS : LF_EXACT_PRODUCT_DIGITS);
  }
  return flags;
}

LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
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

#undef LF_PAIRED
#undef LF_TERMS
