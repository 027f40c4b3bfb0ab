// Sums by group in fixed point. They are exact, so atomics may add to them in any order.
//
// A sum has a row of int64 limbs for each group. Limb `i` counts in units of 2^(lowest + i
// spacing), and takes up to 32 bits at a time. One more limb has flags for what is not finite. The
// table has the same limb of all groups together, since data reaches few of them.

#ifdef __CUDA_ARCH__
#define lf_add_long(word, x) atomicAdd(word, x)
#define lf_or_long(word, x) atomicOr(word, x)
#define lf_max_long(word, x) atomicMax(word, x)
#define lf_swap_if atomicCAS
#define lf_trailing_zeros(x) (__ffsll((i64)(x)) - 1)
#else
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define lf_add_long atom_add
#define lf_or_long atom_or
#define lf_max_long atom_max
#define lf_swap_if atomic_cmpxchg
#define lf_trailing_zeros(x) (63 - (int)clz((x) & (0 - (x))))
#endif

enum { lf_has_positive = 1, lf_has_negative = 2 };  // NaN has both

// All are constants.
typedef struct {
  int first_limb;
  int limbs;
  int lowest;
  int spacing;
} lf_format;

LF_FN lf_format lf_format_of(int first_limb, int limbs, int lowest, int spacing) {
  const lf_format format = {first_limb, limbs, lowest, spacing};
  return format;
}

// One sum's words in local memory. All are constants.
typedef struct {
  int first_piece;
  int pieces;
  int whole_exponent;  // of the lowest piece, if the terms are integers that fit; or else -1
  int highest;         // exponent of a term
} lf_window;

LF_FN lf_window lf_window_of(int first_piece, int pieces, int whole_exponent, int highest) {
  const lf_window window = {first_piece, pieces, whole_exponent, highest};
  return window;
}

// One group's limbs.
typedef struct {
  LF_GLOBAL u64* first;
  i64 step;
} lf_row;

LF_FN lf_row lf_row_of(const lf_arguments* a, lf_format format, i64 label) {
  const lf_row row = {
      (LF_GLOBAL u64*)LF_ADDRESS(LF_SCRATCH_WORD) + format.first_limb * LF_LAUNCH->count + label,
      LF_LAUNCH->count};
  return row;
}

// Adds `whole` 2^`exponent`, counted from the format's lowest. It is a multiple of that unit.
LF_COLD void lf_add_to_limbs(LF_GLOBAL u64* first, i64 step, int spacing_bits, i64 whole,
                             int exponent) {
  u64 size = whole < 0 ? 0 - (u64)whole : (u64)whole;
  const int zeros = lf_trailing_zeros(size);
  size >>= zeros;
  exponent += zeros;
  const int shift = exponent & ((1 << spacing_bits) - 1);
  const i64 next = step * (32 >> spacing_bits);
  LF_GLOBAL u64* limb = first + (exponent >> spacing_bits) * step;
  u64 digit = (u32)(size << shift);
  for (size >>= 32 - shift; digit != 0 || size != 0; digit = (u32)size, size >>= 32, limb += next) {
    const u64 term = whole < 0 ? 0 - digit : digit;
    if (term == 0) continue;
    const u64 before = lf_add_long(limb, term);
    // A limb that wraps owes 2^64.
    if (LF_LIMBS_CAN_WRAP && (i64)((before ^ (before + term)) & ~(before ^ term)) < 0)
      lf_add_long(limb + 2 * next, whole < 0 ? ~(u64)0 : (u64)1);
  }
}

LF_FN void lf_deposit(lf_row row, lf_format format, i64 whole, int exponent) {
  if (whole != 0)
    lf_add_to_limbs(row.first, row.step, format.spacing == 8 ? 3 : 5, whole,
                    exponent - format.lowest);
}

LF_FN void lf_deposit_term(lf_row row, lf_format format, f64 term) {
  const u64 bits = lf_bits_of_f64(term);
  const int biased = (int)(bits >> 52) & 0x7ff;
  if (biased < 0x7ff) {
    const i64 size = (i64)(bits & (((u64)1 << 52) - 1)) | (i64)(biased > 0) << 52;
    lf_deposit(row, format, term < 0 ? -size : size, max(biased, 1) - 1075);
    return;
  }
  const u64 flags = (term < 0 ? 0 : lf_has_positive) | (term > 0 ? 0 : lf_has_negative);
  LF_GLOBAL u64* word = row.first + (format.limbs - 1) * row.step;
  if ((~*(volatile LF_GLOBAL u64*)word & flags) != 0) lf_or_long(word, flags);
}

// Carries make each limb a digit of either sign that is under half the next one's unit. Those
// cannot cancel, so adding them from the lowest up loses nothing that two floats could hold.
LF_FN lf_scaled_sum lf_sum_of_row(lf_row row, lf_format format) {
  lf_scaled_sum sum = lf_scaled_sum_start();
  const i64 unit = (i64)1 << format.spacing;
  i64 carry = 0;
#pragma unroll 4
  for (int limb = 0; limb < format.limbs - 1 + 64 / format.spacing; ++limb) {
    const i64 word = limb < format.limbs - 1 ? (i64)row.first[limb * row.step] : 0;
    const i64 low = (word & (unit - 1)) + carry;
    const i64 digit = ((low + unit / 2) & (unit - 1)) - unit / 2;
    carry = (word >> format.spacing) + ((low - digit) >> format.spacing);
    const int exponent = format.lowest + limb * format.spacing;
    if (digit == 0) continue;
    if (exponent < 860) {
      sum.ordinary = lf_sum_add(sum.ordinary, ldexp((f64)digit, exponent));
    } else {
      sum.huge = lf_sum_add(sum.huge, ldexp((f64)digit, exponent - 1200));
    }
  }
  const u64 flags = row.first[(format.limbs - 1) * row.step];
  if (flags != 0) {
    const f64 beyond = flags == lf_has_positive   ? LF_INFINITY
                       : flags == lf_has_negative ? -LF_INFINITY
                                                  : LF_NAN;
    sum.ordinary = lf_sum_start();
    sum.huge = lf_sum_of(beyond);
  }
  return sum;
}

// Of terms that are far from the ends of the range.
LF_FN lf_sum lf_modest_sum_of_row(lf_row row, lf_format format) {
  const lf_scaled_sum sum = lf_sum_of_row(row, format);
  return sum.huge.high == 0 ? sum.ordinary : sum.huge;
}

#ifdef LF_TOTAL_STATE
// Its limbs are 32 bits apart, from 1 up.
LF_FN lf_total lf_total_of_row(lf_row row) {
  lf_total total = lf_total_start();
  for (int limb = 3; limb >= 0; --limb) {
    total.high = total.high << 32 | total.low >> 32;
    total.low <<= 32;
    total = lf_total_merge(total, lf_total_of(row.first[limb * row.step], true));
  }
  return total;
}
#endif

#ifdef LF_MOMENTS_STATE
// a - b c, where the product of the high word is exact.
LF_FN lf_sum lf_less_product(lf_sum a, lf_sum b, f64 c) {
  const f64 product = b.high * c;
  a = lf_sum_add(lf_sum_add(a, -product), -LF_FMA(b.high, c, -product));
  return lf_sum_add(a, -b.low * c);
}

// From the sums of float32 and of their squares. Those can cancel in 48 bits more than the count
// has, so they are moved to a centre while they have 106.
LF_FN lf_moments lf_moments_of_sums(lf_sum count, lf_sum first, lf_sum second) {
  lf_moments m = lf_moments_start();
  m.count = lf_sum_value(count);
  if (m.count == 0) return m;
  m.centre = (f32)(lf_sum_value(first) / m.count);
  const lf_sum excess = lf_less_product(first, lf_sum_of(m.count), m.centre);
  m.first = lf_sum_value(excess);
  m.second =
      lf_sum_value(lf_less_product(lf_less_product(second, first, m.centre), excess, m.centre));
  return m;
}
#endif

// The keys of extremes follow the limbs of all the sums.
LF_FN LF_GLOBAL u64* lf_key_of_table(const lf_arguments* a, int number, i64 label) {
  return (LF_GLOBAL u64*)LF_ADDRESS(LF_SCRATCH_WORD) + (LF_LIMBS + number) * LF_LAUNCH->count +
         label;
}

#ifdef LF_EXTREME_STATE
// A key that has given up bits to its position is computed again. The segment is from `start` on.
LF_FN lf_extreme lf_extreme_of_table(const lf_arguments* a, const lf_uniforms* u, int number,
                                     bool indexed, i64 start, i64 label) {
  const u64 word = *lf_key_of_table(a, number, label);
  if (!indexed) return lf_extreme_of(word, 0);
  const i64 position = (i64)(~word & (((u64)1 << LF_POSITION_BITS) - 1));
  return word == 0 ? lf_extreme_start()
                   : lf_extreme_of(lf_compute(a, u, start + position).keys[number], position);
}
#endif
