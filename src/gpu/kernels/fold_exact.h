// One thread's share of an exact sum. See fold_sum.h and digits.h. Given: T and LF_PRODUCT.
//
// Terms go to a float64 total, or a pair of them, for as long as that rounds nothing. When it
// would, the total moves to the digits and starts again. Ordinary data seldom gets there.

// One float64 leaves a float32 29 bits to spare, and a pair leaves 53 to anything else. A product
// of two float64 is two terms, each with its own pair.
#define LF_PAIRED (LF_PRODUCT || sizeof(T) == 8)
#define LF_TERMS (LF_PRODUCT && sizeof(T) == 8 ? 2 : 1)

typedef struct {
  lf_sum total[LF_TERMS];
  lf_digits digits;
  u32 flags;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r, lf_digits digits) {
#pragma unroll
  for (int k = 0; k < LF_TERMS; ++k) r->total[k] = lf_sum_start();
  r->digits = digits;
  r->flags = 0;
}

LF_FN void LF_FOLD(spill)(LF_FOLD(run) * r, int k) {
  r->flags |= lf_deposit_number(r->digits, r->total[k].high);
  if (LF_PAIRED && r->total[k].low != 0) lf_deposit_number(r->digits, r->total[k].low);
}

LF_FN void LF_FOLD(take)(LF_FOLD(run) * r, int k, f64 x) {
  const lf_sum old = r->total[k];
  const f64 high = old.high + x;
  const f64 taken = high - old.high;
  // The one addition that may round, as `part` + `rest` = `whole`. At least one of the two
  // differences is exact, and they agree with the operands only if all is finite and exact.
  const f64 part = LF_PAIRED ? old.low : old.high;
  const f64 rest = LF_PAIRED ? (old.high - (high - taken)) + (x - taken) : x;
  const f64 whole = part + rest;
  if ((whole - part == rest) & (whole - rest == part)) {
    r->total[k].high = high;
    if (LF_PAIRED) r->total[k].low = whole;
  } else {
    LF_FOLD(spill)(r, k);
    r->total[k] = lf_sum_of(x);
  }
}

// The term is x y; for a plain one, y is the constant 1.
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y) {
  const f64 product = LF_PRODUCT ? x * y : x;
  if (LF_TERMS == 1) {
    LF_FOLD(take)(r, 0, product);
  } else if ((fabs(product) >= 0x1p-968) & (fabs(product) < LF_INFINITY)) {
    // In this range the product's rounding error is a float64.
    LF_FOLD(take)(r, 0, product);
    LF_FOLD(take)(r, LF_TERMS - 1, LF_FMA(x, y, -product));
  } else if (product != 0 || (x != 0 && y != 0)) {
    r->flags |= lf_deposit_product(r->digits, x, y);
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}

// For the whole group, once: it moves what is left to the digits.
LF_FN lf_flags LF_FOLD(state)(LF_FOLD(run) * r) {
#pragma unroll
  for (int k = 0; k < LF_TERMS; ++k) {
#if LF_SHARES_DIGITS && defined(lf_from_lane_above)
    // All the threads would queue for the same few digits, so a warp first adds up its own.
#pragma unroll 1
    for (int distance = 16; distance > 0; distance /= 2) {
      const lf_sum other = {lf_from_lane_above(r->total[k].high, distance),
                            lf_from_lane_above(r->total[k].low, distance)};
      if (LF_THREAD % 32 >= distance) {
        r->total[k] = lf_sum_start();
      } else {
        LF_FOLD(take)(r, k, other.high);
        if (LF_PAIRED) LF_FOLD(take)(r, k, other.low);
      }
    }
#endif
    LF_FOLD(spill)(r, k);
  }
  return r->flags;
}

#undef LF_PAIRED
#undef LF_TERMS
