// 320-bit two's-complement integers, in which exact totals are combined and then rounded once.
// The largest value that a statistic forms, n times a sum of squares of 64-bit integers, is below
// 2^255; rounding needs a few bits more.

#define LF_LIMBS 5
typedef struct {
  u64 limb[LF_LIMBS];
} wide;

LF_FN wide lf_wide(u64 low, u64 high) {
  wide w;
  w.limb[0] = low;
  w.limb[1] = high;
  for (int i = 2; i < LF_LIMBS; ++i) w.limb[i] = (u64)((i64)high >> 63);
  return w;
}
LF_FN wide lf_wide_of_i64(i64 x) { return lf_wide((u64)x, (u64)(x >> 63)); }
LF_FN bool lf_wide_negative(wide a) { return (i64)a.limb[LF_LIMBS - 1] < 0; }

// Whether 0 <= a < 2^64.
LF_FN bool lf_wide_small(wide a) { return (a.limb[1] | a.limb[2] | a.limb[3] | a.limb[4]) == 0; }

// Whether it is an i64.
LF_FN bool lf_wide_short(wide a) {
  const u64 signs = (u64)((i64)a.limb[0] >> 63);
  return ((a.limb[1] ^ signs) | (a.limb[2] ^ signs) | (a.limb[3] ^ signs) | (a.limb[4] ^ signs)) ==
         0;
}

LF_FN wide lf_wide_combine(wide a, wide b, bool subtract) {
  u64 carry = subtract;
  for (int i = 0; i < LF_LIMBS; ++i) {
    const u64 partial = a.limb[i] + carry;
    a.limb[i] = partial + (subtract ? ~b.limb[i] : b.limb[i]);
    carry = (partial < carry) | (a.limb[i] < partial);
  }
  return a;
}
LF_FN wide lf_add_wide(wide a, wide b) { return lf_wide_combine(a, b, false); }
LF_FN wide lf_sub_wide(wide a, wide b) { return lf_wide_combine(a, b, true); }

LF_COLD wide lf_mul_limbs(wide a, wide b) {
  wide product = lf_wide(0, 0);
  for (int i = 0; i < LF_LIMBS; ++i) {
    u64 carry = 0;
    for (int j = 0; i + j < LF_LIMBS; ++j) {
      const u64 low = a.limb[i] * b.limb[j] + carry;
      product.limb[i + j] += low;
      carry = lf_mul_high(a.limb[i], b.limb[j]) + (low < carry) + (product.limb[i + j] < low);
    }
  }
  return product;
}
LF_FN wide lf_mul_wide(wide a, wide b) {
  if (!lf_wide_short(a) || !lf_wide_short(b)) return lf_mul_limbs(a, b);
  // Reading a negative factor as unsigned adds the other factor to the upper half.
  const u64 x = a.limb[0];
  const u64 y = b.limb[0];
  return lf_wide(x * y, lf_mul_high(x, y) - (a.limb[1] & y) - (b.limb[1] & x));
}

// a * 2^bits, for bits >= 0.
LF_COLD wide lf_wide_scaled(wide a, int bits) {
  for (; bits > 0; bits -= 63) {
    const int step = bits < 63 ? bits : 63;
    for (int i = LF_LIMBS - 1; i > 0; --i) {
      a.limb[i] = a.limb[i] << step | a.limb[i - 1] >> (64 - step);
    }
    a.limb[0] <<= step;
  }
  return a;
}

// For a >= 0, to within a few roundings.
LF_FN f64 lf_wide_estimate(wide a) {
  f64 x = 0;
  for (int i = LF_LIMBS - 1; i >= 0; --i) x = x * 0x1p64 + (f64)a.limb[i];
  return x;
}

// The sign of a - b.
LF_FN int lf_wide_compare(wide a, wide b) {
  const wide d = lf_sub_wide(a, b);
  return lf_wide_negative(d) ? -1 : !(lf_wide_small(d) && d.limb[0] == 0);
}
