// The state of an exact sum of floats, or of their products: a fixed-point number that rounds
// nothing, so the order of additions cannot matter. Shared code: see portable/README.md. It
// follows portable/scalar/wide.h.

// Digit k counts units of 2^(32 k + LF_EXACT_FINEST). The least product of two float64 is one unit
// of the first digit, and 2^63 of the greatest reach into the last.
#define LF_EXACT_DIGITS 134
#define LF_EXACT_FINEST (-2148)

#define LF_EXACT_PLUS_INFINITY 1u
#define LF_EXACT_MINUS_INFINITY 2u
#define LF_EXACT_NAN 4u

// A state is "carried" if each digit is in [-2^31, 2^31). A total has just one such form, and its
// highest digit that is not 0 has the total's sign. From there, digits have room for
// LF_EXACT_MOST_TERMS more terms.
#define LF_EXACT_MOST_TERMS (1 << 29)
typedef struct {
  i64 digit[LF_EXACT_DIGITS];
  u64 flags;  // of the terms that were not finite
} lf_exact;

// One term: `sign` times `digit[i]` belongs to the state's digit `first + i`, which always exists.
// A term that is not finite has a flag, and its digits are 0.
#define LF_EXACT_NUMBER_DIGITS 3
#define LF_EXACT_PRODUCT_DIGITS 5
typedef struct {
  i32 first;
  i32 sign;  // 1 or -1
  u32 flags;
  u32 digit[LF_EXACT_PRODUCT_DIGITS];
} lf_exact_term;

// (high 2^64 + low) 2^exponent, for an exponent from LF_EXACT_FINEST to 2011. If `high` is 0, so
// are all the digits after LF_EXACT_NUMBER_DIGITS.
LF_FN void lf_exact_split_integer(lf_exact_term* t, bool negative, u64 low, u64 high,
                                  i32 exponent) {
  const u32 place = (u32)(exponent - LF_EXACT_FINEST);
  const u32 shift = place % 32;
  const u64 bottom = low << shift;
  const u64 middle = high << shift | low >> 1 >> (63 - shift);
  t->first = (i32)(place / 32);
  t->sign = 1 - 2 * (i32)negative;
  t->flags = 0;
  t->digit[0] = (u32)bottom;
  t->digit[1] = (u32)(bottom >> 32);
  t->digit[2] = (u32)middle;
  t->digit[3] = (u32)(middle >> 32);
  t->digit[4] = (u32)(high >> 1 >> (63 - shift));
}

// For an infinity or a NaN.
LF_FN void lf_exact_split_nonfinite(lf_exact_term* t, f64 x) {
  lf_exact_split_integer(t, false, 0, 0, 0);
  t->flags = x != x ? LF_EXACT_NAN : x > 0 ? LF_EXACT_PLUS_INFINITY : LF_EXACT_MINUS_INFINITY;
}

// A finite float64 is its sign times its significand times 2^(its place - 1074).
LF_FN u64 lf_exact_field(u64 bits) { return bits << 1 >> 53; }
LF_FN u64 lf_exact_place(u64 bits) {
  const u64 below = lf_exact_field(bits) - 1;
  return below + (below >> 63);
}
LF_FN u64 lf_exact_significand(u64 bits) { return (bits << 1 >> 1) - (lf_exact_place(bits) << 52); }
LF_FN i32 lf_exact_unit(u64 bits) { return (i32)lf_exact_place(bits) - 1074; }

// It has LF_EXACT_NUMBER_DIGITS. A float32, or the product of two, is exact as a float64.
LF_FN void lf_exact_split(lf_exact_term* t, f64 x) {
  const u64 bits = lf_bits_of_f64(x);
  if (lf_exact_field(bits) == 0x7ffu) {
    lf_exact_split_nonfinite(t, x);
  } else {
    lf_exact_split_integer(t, (i64)bits < 0, lf_exact_significand(bits), 0, lf_exact_unit(bits));
  }
}

// It has LF_EXACT_PRODUCT_DIGITS. An infinity times 0 is NaN.
LF_FN void lf_exact_split_product(lf_exact_term* t, f64 x, f64 y) {
  const u64 a = lf_bits_of_f64(x);
  const u64 b = lf_bits_of_f64(y);
  if (lf_exact_field(a) == 0x7ffu || lf_exact_field(b) == 0x7ffu) {
    lf_exact_split_nonfinite(t, x * y);
  } else {
    const u64 p = lf_exact_significand(a);
    const u64 q = lf_exact_significand(b);
    lf_exact_split_integer(t, (i64)(a ^ b) < 0, p * q, lf_mul_high(p, q),
                           lf_exact_unit(a) + lf_exact_unit(b));
  }
}

LF_FN void lf_exact_clear(lf_exact* s) {
  for (int k = 0; k < LF_EXACT_DIGITS; ++k) s->digit[k] = 0;
  s->flags = 0;
}

// `digits` is LF_EXACT_NUMBER_DIGITS or LF_EXACT_PRODUCT_DIGITS.
LF_FN void lf_exact_add_term(lf_exact* s, const lf_exact_term* t, int digits) {
  i64* digit = s->digit + t->first;
  digit[0] += t->sign * (i64)t->digit[0];
  digit[1] += t->sign * (i64)t->digit[1];
  digit[2] += t->sign * (i64)t->digit[2];
  if (digits > LF_EXACT_NUMBER_DIGITS) {
    digit[3] += t->sign * (i64)t->digit[3];
    digit[4] += t->sign * (i64)t->digit[4];
  }
  if (t->flags != 0) s->flags |= t->flags;
}
LF_FN void lf_exact_add(lf_exact* s, f64 x) {
  lf_exact_term t;
  lf_exact_split(&t, x);
  lf_exact_add_term(s, &t, LF_EXACT_NUMBER_DIGITS);
}
LF_FN void lf_exact_add_product(lf_exact* s, f64 x, f64 y) {
  lf_exact_term t;
  lf_exact_split_product(&t, x, y);
  lf_exact_add_term(s, &t, LF_EXACT_PRODUCT_DIGITS);
}

// Makes the state carried. Its digits must be within 2^63 - 2^33 of 0.
LF_COLD void lf_exact_carry(lf_exact* s) {
  i64 carry = 0;
  for (int k = 0; k < LF_EXACT_DIGITS; ++k) {
    const i64 all = s->digit[k] + carry;
    if ((all | carry) == 0) continue;
    s->digit[k] = (i32)(u32)all;
    carry = (all - s->digit[k]) >> 32;
  }
}

// Leaves `s` carried.
LF_COLD void lf_exact_merge(lf_exact* s, const lf_exact* other) {
  for (int k = 0; k < LF_EXACT_DIGITS; ++k) s->digit[k] += other->digit[k];
  s->flags |= other->flags;
  lf_exact_carry(s);
}

// What is read from a carried state. The finite terms add up to nearly `value` 2^-`scale`: that is
// the leading digits, and two more bits for the sign of the rest. They are enough for the total,
// its quotient by any count, and its root to round as the true ones would (see finish.h).
#define LF_EXACT_LEADING_DIGITS 6

// The highest digit below `end` that is not 0; or -1.
LF_FN int lf_exact_highest(const lf_exact* s, int end) {
  int k = end - 1;
  while (k >= 0 && s->digit[k] == 0) --k;
  return k;
}

LF_COLD wide lf_exact_value(const lf_exact* s) {
  const int last = lf_exact_highest(s, LF_EXACT_DIGITS) - (LF_EXACT_LEADING_DIGITS - 1);
  wide value = lf_wide(0, 0);
  for (int k = last + LF_EXACT_LEADING_DIGITS - 1; k >= last; --k)
    value = lf_add_wide(lf_wide_scaled(value, 32), lf_wide_of_i64(k < 0 ? 0 : s->digit[k]));
  const int next = lf_exact_highest(s, last);
  const i64 rest = next < 0 ? 0 : s->digit[next] < 0 ? -1 : 1;
  return lf_add_wide(lf_wide_scaled(value, 2), lf_wide_of_i64(rest));
}

// It is even, so a root takes half of it.
#define LF_EXACT_SCALE_AT_FIRST_DIGIT (32 * (LF_EXACT_LEADING_DIGITS - 1) + 2 - LF_EXACT_FINEST)
LF_COLD i32 lf_exact_scale(const lf_exact* s) {
  return LF_EXACT_SCALE_AT_FIRST_DIGIT - 32 * lf_exact_highest(s, LF_EXACT_DIGITS);
}

// The sum of the terms that are not finite: 0 if there are none.
LF_FN f64 lf_exact_nonfinite(const lf_exact* s) {
  return s->flags == 0                         ? 0
         : s->flags == LF_EXACT_PLUS_INFINITY  ? LF_INFINITY
         : s->flags == LF_EXACT_MINUS_INFINITY ? -LF_INFINITY
                                               : LF_NAN;
}
