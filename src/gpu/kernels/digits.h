// Where the exact folds of a pass keep their digits (see fold/exact.h). Given: LF_EXACT_FOLDS.
//
// A group of a flat pass shares one set in its local memory, and adds to it with 32-bit atomics,
// the only kind that every device has. In a pass of several lines each thread has its own. Integer
// sums do not depend on their order, so neither do the results.

#if LF_EXACT_FOLDS == 0
typedef int lf_digits;
#define LF_DECLARE_DIGITS(name) const lf_digits name = 0
LF_FN void lf_clear_digits(lf_digits digits) {}
#else
#define LF_ALL_DIGITS (LF_EXACT_FOLDS * LF_EXACT_DIGITS)

// All that an exact fold has in lf_states: its flags.
typedef u64 lf_flags;
LF_FN lf_flags lf_flags_start(void) { return 0; }
LF_FN lf_flags lf_flags_merge(lf_flags a, lf_flags b) { return a | b; }

// A digit is two words: the lower halves of all come first, and then the upper.
#if LF_LINE_RANK == 0 && LF_THREADS > 1
#define LF_SHARES_DIGITS 1
#define LF_FOR_OWN_DIGITS(k, count) for (i64 k = LF_THREAD; k < (count); k += LF_THREADS)
typedef LF_LOCAL u32* lf_digits;
#define LF_DECLARE_DIGITS(name) LF_DECLARE_LOCAL u32 name[2 * LF_ALL_DIGITS]
#define lf_add_word lf_atomic_add
#else
#define LF_SHARES_DIGITS 0
#define LF_FOR_OWN_DIGITS(k, count) for (int k = 0; k < (count); ++k)
typedef u32* lf_digits;
#define LF_DECLARE_DIGITS(name) u32 name[2 * LF_ALL_DIGITS]
LF_FN u32 lf_add_word(u32* word, u32 x) { return (*word += x) - x; }
#endif

// For all the threads that share them, as are lf_save_digits and lf_gather_digits.
LF_FN void lf_clear_digits(lf_digits digits) {
#pragma unroll 1
  LF_FOR_OWN_DIGITS(k, 2 * LF_ALL_DIGITS) digits[k] = 0;
#if LF_SHARES_DIGITS
  lf_local_barrier();
#endif
}

LF_FN i64 lf_digit(lf_digits digits, int k) {
  return (i64)((u64)digits[LF_ALL_DIGITS + k] << 32 | digits[k]);
}

LF_FN void lf_add_to_digit(lf_digits digits, int k, i64 x) {
  if (x == 0) return;
  const u32 before = lf_add_word(digits + k, (u32)x);
  const u32 upper = (u32)(x >> 32) + (before + (u32)x < before);
  if (upper != 0) lf_add_word(digits + LF_ALL_DIGITS + k, upper);
}

// Gives the term's flags.
LF_FN u32 lf_deposit(lf_digits digits, const lf_exact_term* term, int count) {
#pragma unroll
  for (int k = 0; k < count; ++k)
    lf_add_to_digit(digits, term->first + k, term->sign * (i64)term->digit[k]);
  return term->flags;
}
LF_COLD u32 lf_deposit_number(lf_digits digits, f64 x) {
  lf_exact_term term;
  lf_exact_split(&term, x);
  return lf_deposit(digits, &term, LF_EXACT_NUMBER_DIGITS);
}
LF_COLD u32 lf_deposit_product(lf_digits digits, f64 x, f64 y) {
  lf_exact_term term;
  lf_exact_split_product(&term, x, y);
  return lf_deposit(digits, &term, LF_EXACT_PRODUCT_DIGITS);
}

// Each digit but a fold's last passes its upper half on, so that 2^30 saved sets can be added up.
LF_FN void lf_save_digits(lf_digits digits, LF_GLOBAL i64* saved) {
#pragma unroll 1
  LF_FOR_OWN_DIGITS(k, LF_ALL_DIGITS) {
    const int place = (int)k % LF_EXACT_DIGITS;
    saved[k] = (place == LF_EXACT_DIGITS - 1 ? lf_digit(digits, k) : (i64)digits[k]) +
               (place == 0 ? 0 : lf_digit(digits, k - 1) >> 32);
  }
}

// Adds `sets` that lie one after another.
LF_FN void lf_gather_digits(lf_digits digits, const volatile LF_GLOBAL i64* saved, int sets) {
  enum { loads = 8, threads = LF_SHARES_DIGITS ? LF_THREADS : 1 };
  const i64 count = (i64)sets * LF_ALL_DIGITS;
#pragma unroll 1
  for (i64 first = LF_SHARES_DIGITS ? LF_THREAD : 0; first < count; first += loads * threads) {
    i64 values[loads];
#pragma unroll
    for (int k = 0; k < loads; ++k)
      values[k] = first + k * threads < count ? saved[first + k * threads] : 0;
    const int digit = (int)(first % LF_ALL_DIGITS);
#pragma unroll
    for (int k = 0; k < loads; ++k)
      lf_add_to_digit(digits, (digit + k * threads) % LF_ALL_DIGITS, values[k]);
  }
}

// The carried state of the fold whose digits start at `digits`.
LF_COLD void lf_settle(lf_exact* s, lf_digits digits, lf_flags flags) {
#pragma unroll 8
  for (int k = 0; k < LF_EXACT_DIGITS; ++k) s->digit[k] = lf_digit(digits, k);
  s->flags = flags;
  lf_exact_carry(s);
}
#endif
