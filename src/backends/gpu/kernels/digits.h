// Where the exact folds of a pass keep their digits (see portable/exact.h). Given: LF_EXACT_FOLDS
// and LF_DIGIT_COPIES.
//
// A group of a flat pass shares them in its local memory, and adds with 32-bit atomics, the only
// kind that every device has. Neighbouring threads add to different copies, so that they do not
// queue. In a pass of several segments each thread has its own. Integer sums do not depend on their
// order, so neither do the results.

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

// A digit is two words: the lower halves of all come first, and then the upper. The copies of a
// word are adjacent.
#define LF_UPPER_WORDS (LF_ALL_DIGITS * LF_DIGIT_COPIES)
#if LF_SEGMENT_RANK == 0 && LF_THREADS > 1
#define LF_SHARERS LF_THREADS
#define LF_SHARER LF_THREAD
typedef LF_LOCAL u32* lf_digits;
#define LF_DECLARE_DIGITS(name) LF_DECLARE_LOCAL u32 name[2 * LF_UPPER_WORDS]
#define lf_add_word lf_atomic_add
#define lf_await_sharers lf_local_barrier
#else
#define LF_SHARERS 1
#define LF_SHARER 0
typedef u32* lf_digits;
#define LF_DECLARE_DIGITS(name) u32 name[2 * LF_UPPER_WORDS]
LF_FN u32 lf_add_word(u32* word, u32 x) { return (*word += x) - x; }
#define lf_await_sharers()
#endif

// In a function that stays apart from the kernel, PoCL takes local memory for some other.
#if LF_SHARERS > 1 && defined(__OPENCL_VERSION__)
#define LF_COLD_WITH_DIGITS LF_FN
#else
#define LF_COLD_WITH_DIGITS LF_COLD
#endif

// The first copy of the digits of the `n`th exact fold.
LF_FN lf_digits lf_digits_of(lf_digits all, int n) {
  return all + n * LF_EXACT_DIGITS * LF_DIGIT_COPIES;
}

LF_FN i64 lf_digit(lf_digits digits, int k) {
  digits += k * LF_DIGIT_COPIES;
  return (i64)((u64)digits[LF_UPPER_WORDS] << 32 | digits[0]);
}

LF_FN void lf_add_to_digit(lf_digits digits, int k, i64 x) {
  digits += k * LF_DIGIT_COPIES;
  const u32 before = lf_add_word(digits, (u32)x);
  const u32 upper = (u32)(x >> 32) + (before + (u32)x < before);
  if (upper != 0) lf_add_word(digits + LF_UPPER_WORDS, upper);
}

// Adds the first `count` digits of a term to the thread's copy. Gives the term's flags.
LF_FN u32 lf_deposit(lf_digits digits, const lf_exact_term* term, int count) {
#pragma unroll
  for (int k = 0; k < count; ++k) {
    lf_add_to_digit(digits + (LF_SHARER & (LF_DIGIT_COPIES - 1)), term->first + k,
                    term->sign * (i64)term->digit[k]);
  }
  return term->flags;
}

// What an epilogue reads from a fold.
typedef struct {
  wide value;
  i32 scale;
  f64 nonfinite;
} lf_settled;

// From the first copy. Unless `row` is null, the carried digits go there too.
LF_COLD_WITH_DIGITS lf_settled lf_settle(lf_digits digits, lf_flags flags, LF_GLOBAL i64* row) {
#if LF_SHARERS > 1 && defined(__CUDA_ARCH__)
  // One thread runs this. Its own memory has left the caches by then, which cost up to 70 us.
  __shared__ lf_exact state;
#else
  lf_exact state;
#endif
  for (int k = 0; k < LF_EXACT_DIGITS; ++k) state.digit[k] = lf_digit(digits, k);
  state.flags = flags;
  lf_exact_carry(&state);
  for (int k = 0; k < (row != 0 ? LF_EXACT_DIGITS : 0); ++k) row[k] = state.digit[k];
  const lf_settled settled = {lf_exact_value(&state), lf_exact_scale(&state),
                              lf_exact_nonfinite(&state)};
  return settled;
}

// The rest are for all the threads that share the digits.

LF_FN void lf_clear_digits(lf_digits digits) {
  for (int k = LF_SHARER; k < 2 * LF_UPPER_WORDS; k += LF_SHARERS) digits[k] = 0;
  lf_await_sharers();
}

// Leaves the sum of all the copies in the first.
LF_FN void lf_join_copies(lf_digits digits) {
  lf_await_sharers();
#if LF_DIGIT_COPIES > 1
  for (int k = LF_SHARER; k < LF_ALL_DIGITS; k += LF_SHARERS) {
    i64 sum = 0;
    // Each thread starts at another copy, which is in another bank.
    for (int copy = 0; copy < LF_DIGIT_COPIES; ++copy)
      sum += lf_digit(digits + ((copy + k) & (LF_DIGIT_COPIES - 1)), k);
    digits[k * LF_DIGIT_COPIES] = (u32)sum;
    digits[k * LF_DIGIT_COPIES + LF_UPPER_WORDS] = (u32)(sum >> 32);
  }
  lf_await_sharers();
#endif
}

// Of the first copy. Each digit but a fold's last passes its upper half on, so that 2^30 saved sets
// can be added up.
LF_FN void lf_save_digits(lf_digits digits, LF_GLOBAL i64* saved) {
#pragma unroll 1
  for (int k = LF_SHARER; k < LF_ALL_DIGITS; k += LF_SHARERS) {
    const int place = k % LF_EXACT_DIGITS;
    const i64 own = lf_digit(digits, k);
    saved[k] = (place == LF_EXACT_DIGITS - 1 ? own : (i64)(u32)own) +
               (place == 0 ? 0 : lf_digit(digits, k - 1) >> 32);
  }
}

// Adds `sets` that lie one after another to the first copy. Threads beyond one for each digit take
// other sets.
LF_FN void lf_gather_digits(lf_digits digits, const volatile LF_GLOBAL i64* saved, int sets) {
  enum { ways = LF_SHARERS > LF_ALL_DIGITS ? LF_SHARERS / LF_ALL_DIGITS : 1 };
#pragma unroll 1
  for (int k = LF_SHARER; k < ways * LF_ALL_DIGITS; k += LF_SHARERS) {
    i64 sum = 0;
#pragma unroll 16
    for (int set = k / LF_ALL_DIGITS; set < sets; set += ways)
      sum += saved[(i64)set * LF_ALL_DIGITS + k % LF_ALL_DIGITS];
    lf_add_to_digit(digits, k % LF_ALL_DIGITS, sum);
  }
}
#endif
