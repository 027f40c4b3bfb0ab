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

// The result, rounded to a float of `digits` bits whose smallest spacing is 2^`finest`. Without a
// positive `den` it is what division by zero gives.
LF_FN f64 lf_finish_real(wide num, wide den, bool root, i32 scale, int digits, int finest) {
  const bool negative = lf_wide_negative(num);
  if (negative) num = lf_sub_wide(lf_wide(0, 0), num);
  if (lf_wide_negative(den)) den = lf_wide(0, 0);
  f64 size = lf_finish_estimate(num, den, root);
  // Where the estimate took one rounding in all, it is the answer.
  const bool short_terms =
      lf_wide_small(num) && lf_wide_small(den) && (num.limb[0] | den.limb[0]) >> 53 == 0;
  const bool once = short_terms && digits == 53 && scale == 0 && (!root || den.limb[0] == 1);
  if (!once && size > 0 && size < LF_INFINITY) {
    int spacing = ilogb(size * (1 - 0x1p-48)) - scale - digits + 1;
    if (spacing < finest) spacing = finest;
    u64 units = lf_finish_round(num, den, root, -scale - spacing);
    if (units > (u64)1 << digits) units = lf_finish_round(num, den, root, -scale - ++spacing);
    size = ldexp((f64)units, spacing);
  }
  return negative ? -size : size;
}
