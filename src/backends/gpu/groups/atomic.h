// The kernel of a flat pass whose folds by group are all exact sums (fixed_point.h) and largest
// keys. Given: LF_EACH_SUM(X) and LF_EACH_KEY(X), which call X with the number and the constants of
// each, and lf_states_of_table.
//
// A group of threads takes a span of the elements. A term goes the first of these ways that can
// take it:
//
//   to a thread's registers, for as long as the label stays the same;
//   to local memory, which has some of the labels, and a few words around the usual size of a term;
//   to the table.

#define LF_TILE (LF_THREADS * LF_DEPTH * LF_WIDTH)
#define LF_ENTRIES (LF_TABLE_COUNTERS / (LF_PIECES + 2 * LF_KEYS))
#define LF_POSITION_MASK (((u64)1 << LF_POSITION_BITS) - 1)

// How an extreme's key makes room for its position.
enum { lf_plain_key, lf_float_key, lf_integer_key };

typedef struct {
  u64 keys[LF_KEYS * LF_ENTRIES + 1];
  u32 pieces[LF_PIECES * LF_ENTRIES + 1];
  u32 sampled[LF_SUMS + 1][2];  // how many terms are not 0, and the sum of their exponents
} lf_shared;

// One sum's words in registers and in local memory. All are constants.
typedef struct {
  int first_piece;
  int pieces;
  int whole_exponent;  // of the lowest piece, if the terms are integers that fit; or else -1
  int highest;         // exponent of a term
} lf_window;

typedef struct {
  int exponents[LF_SUMS + 1];  // of each sum's lowest piece
  int first_label;             // that local memory has
  int label;
  i32 pieces[LF_PIECES + 1];
  u64 keys[LF_KEYS + 1];
} lf_tally;

LF_FN f64 lf_power_of_two(int exponent) { return lf_f64_of_bits((u64)(exponent + 1023) << 52); }

LF_FN void lf_add_term(const lf_arguments* a, lf_tally* tally, int sum, lf_format format,
                       lf_window window, f64 term) {
  const int exponent = window.whole_exponent >= 0 ? window.whole_exponent : tally->exponents[sum];
  i32 pieces[4];
  f64 rest = term;
#pragma unroll
  for (int k = window.pieces - 1; k >= 0; --k) {
    // Adding this rounds to the piece's unit, and leaves the piece in the low bits.
    const f64 bias = 1.5 * lf_power_of_two(exponent + k * LF_PIECE_BITS + 52);
    const f64 biased = rest + bias;
    pieces[k] = (i32)lf_bits_of_f64(biased);
    rest -= biased - bias;
  }
  const f64 limit = lf_power_of_two(exponent + window.pieces * LF_PIECE_BITS - 1);
  if (window.whole_exponent >= 0 || (rest == 0 && fabs(term) < limit)) {
#pragma unroll
    for (int k = 0; k < window.pieces; ++k) tally->pieces[window.first_piece + k] += pieces[k];
  } else if (tally->label >= 0) {
    lf_deposit_term(lf_row_of(a, format, tally->label), format, term);
  }
}

LF_FN void lf_add_key(lf_tally* tally, int number, int kind, u64 key, i64 position) {
  if (kind == lf_integer_key) key <<= LF_POSITION_BITS;
  if (kind != lf_plain_key) key = (key | LF_POSITION_MASK) - (u64)position;
  tally->keys[number] = max(tally->keys[number], key);
}

LF_FN void lf_deposit_pieces(const lf_arguments* a, lf_format format, lf_window window,
                             int exponent, int label, const i64* pieces) {
#pragma unroll
  for (int k = 0; k < window.pieces; k += 2) {
    const i64 upper = k + 1 < window.pieces ? pieces[k + 1] * (1 << LF_PIECE_BITS) : 0;
    lf_deposit(lf_row_of(a, format, label), format, upper + pieces[k],
               exponent + k * LF_PIECE_BITS);
  }
}

LF_FN void lf_flush_sum(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_tally* tally, int entry,
                        int sum, lf_format format, lf_window window) {
  i64 rest[4];
  bool has_rest = entry < 0;
#pragma unroll
  for (int k = 0; k < window.pieces; ++k) {
    const i32 piece = tally->pieces[window.first_piece + k];
    rest[k] = piece;
    if (entry < 0) continue;
    const u32 before =
        lf_atomic_add(&s->pieces[(window.first_piece + k) * LF_ENTRIES + entry], (u32)piece);
    // A word that wraps owes 2^32.
    const bool wraps = (i32)((before ^ (before + piece)) & ~(before ^ piece)) < 0;
    rest[k] = !wraps ? 0 : piece < 0 ? -((i64)1 << 32) : (i64)1 << 32;
    has_rest |= wraps;
  }
  if (has_rest) lf_deposit_pieces(a, format, window, tally->exponents[sum], tally->label, rest);
}

LF_FN void lf_flush_key(const lf_arguments* a, LF_LOCAL lf_shared* s, const lf_tally* tally,
                        int entry, int number) {
  const u64 key = tally->keys[number];
  if (entry < 0) {
    lf_max_long(lf_key_of_table(a, number, tally->label), key);
  } else if (key > *(volatile LF_LOCAL u64*)&s->keys[number * LF_ENTRIES + entry]) {
    lf_max_long(&s->keys[number * LF_ENTRIES + entry], key);
  }
}

#define LF_CONSTANTS(first_limb, limbs, lowest, spacing, first_piece, pieces, whole, highest) \
  const lf_format format = {first_limb, limbs, lowest, spacing};                              \
  const lf_window window = {first_piece, pieces, whole, highest};
#define LF_FLUSH_SUM(sum, c0, c1, c2, c3, c4, c5, c6, c7)  \
  {                                                        \
    LF_CONSTANTS(c0, c1, c2, c3, c4, c5, c6, c7)           \
    lf_flush_sum(a, s, tally, entry, sum, format, window); \
  }
#define LF_FLUSH_KEY(number, kind) lf_flush_key(a, s, tally, entry, number);

// Empties the registers, and has them take another label.
LF_FN void lf_change_label(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_tally* tally,
                           int label) {
  if (tally->label >= 0) {
    const u32 place = tally->label - tally->first_label;
    const int bits = (int)LF_LAUNCH->copy_bits;
    const int entry =
        place < (u32)LF_LAUNCH->held ? (int)(place << bits) + (LF_THREAD & ((1 << bits) - 1)) : -1;
    LF_EACH_SUM(LF_FLUSH_SUM)
    LF_EACH_KEY(LF_FLUSH_KEY)
  }
  tally->label = label;
#pragma unroll
  for (int k = 0; k < LF_PIECES; ++k) tally->pieces[k] = 0;
#pragma unroll
  for (int k = 0; k < LF_KEYS; ++k) tally->keys[k] = 0;
}

#define LF_ADD_TERM(sum, c0, c1, c2, c3, c4, c5, c6, c7)         \
  {                                                              \
    LF_CONSTANTS(c0, c1, c2, c3, c4, c5, c6, c7)                 \
    lf_add_term(a, tally, sum, format, window, out->terms[sum]); \
  }
#define LF_ADD_KEY(number, kind) lf_add_key(tally, number, kind, out->keys[number], position);

LF_FN void lf_add_element(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_tally* tally,
                          const lf_outputs* out, i64 position) {
  if (out->label != tally->label) lf_change_label(a, s, tally, out->label);
  LF_EACH_SUM(LF_ADD_TERM)
  LF_EACH_KEY(LF_ADD_KEY)
}

// The words reach a little above the mean exponent of a sample, which an outlier hardly moves.
LF_FN int lf_lowest_exponent(const LF_LOCAL u32* sampled, lf_format format, lf_window window) {
  if (window.whole_exponent >= 0) return window.whole_exponent;
  const int usual = sampled[0] > 0 ? (int)(sampled[1] / sampled[0]) - 1023 : 0;
  const int top = min(usual + 4 * window.pieces, min(window.highest, 900) - 8);
  return max(top - window.pieces * LF_PIECE_BITS, max(format.lowest, -1000));
}

#define LF_CHOOSE_EXPONENT(sum, c0, c1, c2, c3, c4, c5, c6, c7)                  \
  {                                                                              \
    LF_CONSTANTS(c0, c1, c2, c3, c4, c5, c6, c7)                                 \
    tally->exponents[sum] = lf_lowest_exponent(s->sampled[sum], format, window); \
  }

LF_FN void lf_begin_span(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                         lf_tally* tally, i64 begin, i64 end) {
  LF_SHARE_OUT(k, sizeof(lf_shared) / 4)((LF_LOCAL u32*)s)[k] = 0;
  lf_local_barrier();
  // The first thread takes the first element, and the last thread the last.
  const lf_outputs sample =
      lf_compute(a, u, begin + (end - 1 - begin) * LF_THREAD / (LF_THREADS - 1));
#pragma unroll
  for (int sum = 0; sum < LF_SUMS; ++sum) {
    const u32 biased = (u32)(lf_bits_of_f64(sample.terms[sum]) >> 52) & 0x7ff;
    if (biased == 0 || biased == 0x7ff) continue;
    lf_atomic_add(&s->sampled[sum][0], 1u);
    lf_atomic_add(&s->sampled[sum][1], biased);
  }
  if (LF_THREAD == 0 || LF_THREAD == LF_THREADS - 1)
    s->sampled[LF_SUMS][LF_THREAD > 0] = max(sample.label, 0);
  lf_local_barrier();
  LF_EACH_SUM(LF_CHOOSE_EXPONENT)
  // Where labels are sorted, those of the span are then all held.
  tally->first_label = (int)min((i64)min(s->sampled[LF_SUMS][0], s->sampled[LF_SUMS][1]),
                                LF_LAUNCH->count - LF_LAUNCH->held);
  tally->label = -1;
  lf_change_label(a, s, tally, -1);
}

LF_FN void lf_end_sum(const lf_arguments* a, LF_LOCAL lf_shared* s, const lf_tally* tally,
                      int place, int sum, lf_format format, lf_window window) {
  const int bits = (int)LF_LAUNCH->copy_bits;
  i64 pieces[4] = {0, 0, 0, 0};
  // Each thread starts at another copy, which is in another bank.
  for (int copy = place; copy < place + (1 << bits); ++copy) {
#pragma unroll
    for (int k = 0; k < window.pieces; ++k)
      pieces[k] += (i32)s->pieces[(window.first_piece + k) * LF_ENTRIES + (place << bits) +
                                  (copy & ((1 << bits) - 1))];
  }
  lf_deposit_pieces(a, format, window, tally->exponents[sum], tally->first_label + place, pieces);
}

#define LF_END_SUM(sum, c0, c1, c2, c3, c4, c5, c6, c7)   \
  {                                                       \
    LF_CONSTANTS(c0, c1, c2, c3, c4, c5, c6, c7)          \
    lf_end_sum(a, s, &tally, place, sum, format, window); \
  }

LF_FN void lf_add_span(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s) {
  const i64 begin = LF_GROUP * LF_LAUNCH->span;
  const u32 length = (u32)min(LF_LAUNCH->span, LF_LAUNCH->length - begin);
  const u32 whole = length - length % LF_TILE;
  lf_tally tally;
  lf_begin_span(a, u, s, &tally, begin, begin + length);
  for (u32 first = LF_THREAD * LF_WIDTH; first < whole; first += LF_TILE) {
    lf_inputs in[LF_DEPTH];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k)
      lf_load(a, &in[k], lf_locate(a, begin + first + k * (LF_THREADS * LF_WIDTH)), LF_WIDTH);
    lf_loads_first();
#pragma unroll
    for (int k = 0; k < LF_DEPTH * LF_WIDTH; ++k) {
      lf_outputs out;
      lf_element(a, u, &in[k / LF_WIDTH], &out, 0, k % LF_WIDTH, 0, false);
      lf_add_element(a, s, &tally, &out,
                     begin + first + k / LF_WIDTH * (LF_THREADS * LF_WIDTH) + k % LF_WIDTH);
    }
    // The registers have room for a hundred pieces.
    lf_change_label(a, s, &tally, -1);
  }
#pragma unroll 1
  for (u32 at = whole + LF_THREAD; at < length; at += LF_THREADS) {
    const lf_outputs out = lf_compute(a, u, begin + at);
    lf_add_element(a, s, &tally, &out, begin + at);
  }
  lf_change_label(a, s, &tally, -1);
  lf_local_barrier();

  LF_SHARE_OUT(place, LF_LAUNCH->held) {
    LF_EACH_SUM(LF_END_SUM)
    for (int number = 0; number < LF_KEYS; ++number) {
      u64 key = 0;
      for (int copy = 0; copy < 1 << LF_LAUNCH->copy_bits; ++copy)
        key = max(key, s->keys[number * LF_ENTRIES + (place << LF_LAUNCH->copy_bits) + copy]);
      if (key != 0) lf_max_long(lf_key_of_table(a, number, tally.first_label + place), key);
    }
  }
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_LOCAL lf_shared shared;
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms u;
  lf_runs unused;
  lf_begin(a, &u, &unused, 0);
  if (LF_LAUNCH->step == lf_add_elements) {
    lf_add_span(a, &u, &shared);
    return;
  }
  const i64 label = (i64)LF_GROUP * LF_THREADS + LF_THREAD;
  if (label >= LF_LAUNCH->count) return;
  if (LF_LAUNCH->step == lf_clear_table) {
    for (int limb = 0; limb < LF_LIMBS + LF_KEYS; ++limb)
      ((LF_GLOBAL u64*)LF_ADDRESS(LF_SCRATCH_WORD))[limb * LF_LAUNCH->count + label] = 0;
  } else {
    const lf_states states = lf_states_of_table(a, &u, label);
    lf_write_states(a, &states, lf_locate(a, 0), label * LF_LAUNCH->state_step);
  }
}
