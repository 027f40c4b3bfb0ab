// The finishing step of integer statistics: (num / den, or its root) * 2^-scale, rounded once.
// A float64 estimate brackets the answer, and exact comparisons settle what it leaves open.

LF_FN f64 lf_finish_estimate(wide num, wide den, bool root) {
  const f64 quotient = lf_wide_estimate(num) / lf_wide_estimate(den);
  return root ? sqrt(quotient) : quotient;
}

// The integer nearest to the value times 2^shift, ties to even, at most 2^64 - 1. For num >= 0 and
// den > 0.
LF_COLD u64 lf_finish_round(wide num, wide den, bool root, int shift) {
  const f64 estimate = ldexp(lf_finish_estimate(num, den, root), shift);
  const f64 below = estimate * (1 - 0x1p-48) + 0.5;
  const f64 above = estimate * (1 + 0x1p-48) + 0.5;
  if (below >= 0x1p64) return ~(u64)0;
  u64 low = (u64)below;
  u64 high = above >= 0x1p64 ? ~(u64)0 : (u64)above;
  if (low == high) return low;

  const int bits = (shift + 1) * (root ? 2 : 1);
  num = lf_wide_scaled(num, bits);
  den = lf_wide_scaled(den, -bits);
  while (low < high) {
    const u64 middle = low + (high - low) / 2;
    const wide twice_midpoint = lf_wide(2 * middle + 1, middle >> 63);
    const wide bound = lf_mul_wide(den, twice_midpoint);
    const int side = lf_wide_compare(num, root ? lf_mul_wide(bound, twice_midpoint) : bound);
    if (side < 0 || (side == 0 && middle % 2 == 0)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// The result's bits, saturated to [lowest, highest]. Without a positive `den` it is 0.
LF_FN u64 lf_finish_integer(wide num, wide den, bool root, i32 scale, i64 lowest, u64 highest) {
  if (lf_wide_compare(den, lf_wide(0, 0)) <= 0) return 0;
  const bool negative = lf_wide_negative(num);
  if (negative) num = lf_sub_wide(lf_wide(0, 0), num);
  const bool whole = !root && scale == 0 && lf_wide_small(den) && den.limb[0] == 1;
  const u64 size = !whole               ? lf_finish_round(num, den, root, -scale)
                   : lf_wide_small(num) ? num.limb[0]
                                        : ~(u64)0;
  const u64 limit = negative ? 0 - (u64)lowest : highest;
  const u64 held = size < limit ? size : limit;
  return negative ? 0 - held : held;
}

// `lf_finish_real` for num >= 0.
LF_COLD f64 lf_finish_size(wide num, wide den, bool root, i32 scale, int digits, int finest) {
  if (lf_wide_negative(den)) den = lf_wide(0, 0);
  const f64 size = lf_finish_estimate(num, den, root);
  if (!(size > 0 && size < LF_INFINITY)) return size;
  int spacing = ilogb(size * (1 - 0x1p-48)) - scale - digits + 1;
  if (spacing < finest) spacing = finest;
  u64 units = lf_finish_round(num, den, root, -scale - spacing);
  if (units > (u64)1 << digits) units = lf_finish_round(num, den, root, -scale - ++spacing);
  return ldexp((f64)units, spacing);
}

// The same for float64 or a `single` float32, without a scale, from an estimate of about 100 bits.
// It is negative if the operands are too long for that, or if the estimate is too near a tie.
LF_FN f64 lf_finish_quickly(wide num, wide den, bool root, bool single) {
  const u64 too_long = num.limb[1] >> 42 | num.limb[2] | num.limb[3] | num.limb[4] |
                       (den.limb[0] - 1) >> 53 | den.limb[1] | den.limb[2] | den.limb[3] |
                       den.limb[4];
  if (too_long != 0) return -1;
  const f64 upper = (f64)(i64)(num.limb[1] << 11 | num.limb[0] >> 53) * 0x1p53;
  const f64 lower = (f64)(i64)(num.limb[0] << 11 >> 11);
  const f64 whole = upper + lower;
  const f64 divisor = (f64)(i64)den.limb[0];
  const f64 quotient = whole / divisor;
  const f64 value = root ? sqrt(quotient) : quotient;
  if (single) {
    const f32 below = (f32)(value * (1 - 0x1p-48));
    return below == (f32)(value * (1 + 0x1p-48)) ? below : -1;
  }
  // With one rounding in all, the estimate is the answer.
  if (whole == 0 || (!root && upper == 0)) return value;
  const f64 remainder = LF_FMA(-quotient, divisor, whole) + (upper - whole + lower);
  const f64 rest =
      root ? (LF_FMA(-value, value, quotient) * divisor + remainder) / (2 * value * divisor)
           : remainder / divisor;
  const f64 below = value + (rest - value * 0x1p-90);
  return below == value + (rest + value * 0x1p-90) ? below : -1;
}

// The result, rounded to a float of `digits` bits whose smallest spacing is 2^`finest`. Without a
// positive `den` it is what division by zero gives. Groups and windows finish a result for every
// few elements, so usual operands take a short cut.
LF_FN f64 lf_finish_real(wide num, wide den, bool root, i32 scale, int digits, int finest) {
  const bool negative = lf_wide_negative(num);
  if (negative) num = lf_sub_wide(lf_wide(0, 0), num);
  f64 size = scale == 0 && digits >= 24 ? lf_finish_quickly(num, den, root, digits == 24) : -1;
  if (size < 0) size = lf_finish_size(num, den, root, scale, digits, finest);
  return negative ? -size : size;
}
