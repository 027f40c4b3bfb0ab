// The kernel of a pass whose folds by group are all exact sums (fixed_point.h) and largest
// keys. Given: LF_EACH_SUM(X) and LF_EACH_KEY(X), which call X with the number and the constants of
// each; LF_IS_COUNT(piece), for the words that only count and so cannot wrap; and
// lf_states_of_table.
//
// Each segment has its own table. A group of threads takes a span of a segment's elements. Its
// local memory has a place for each label, and for -1. If it has too few, each goes to the first
// label that asks for it, which is likely to be a common one. A place has a few words of each sum,
// around the usual size of a term. An element that does not fit there goes straight to the table.

#define LF_TILE (LF_THREADS * LF_DEPTH * LF_WIDTH)
#define LF_ENTRIES (LF_TABLE_COUNTERS / (LF_PIECES + 2 * LF_KEYS + !LF_HOLDS_ALL))
#define LF_POSITION_MASK (((u64)1 << LF_POSITION_BITS) - 1)

// How an extreme's key makes room for its position.
enum { lf_plain_key, lf_float_key, lf_integer_key };

typedef struct {
  u64 keys[LF_KEYS * LF_ENTRIES + 1];
  u32 pieces[LF_PIECES * LF_ENTRIES + 1];
  u32 owners[LF_HOLDS_ALL ? 1 : LF_ENTRIES];  // 2 more than the label, or 0
  u32 sampled[LF_SUMS + 1][2];  // how many terms are not 0, and the sum of their exponents
} lf_shared;

// The sizes that a group of threads has words for.
typedef struct {
  int exponents[LF_SUMS + 1];  // of each sum's lowest piece
} lf_held;

// An element, or several with one label, as local memory takes them.
typedef struct {
  u32 place;  // of the label, among those that are held
  i32 pieces[LF_PIECES + 1];
  u64 keys[LF_KEYS + 1];
} lf_entry;

LF_FN f64 lf_power_of_two(int exponent) { return lf_f64_of_bits((u64)(exponent + 1023) << 52); }

// Gives whether the pieces hold all of the term.
LF_FN bool lf_split_term(lf_entry* entry, int exponent, lf_window window, f64 term) {
  f64 rest = term;
#pragma unroll
  for (int k = window.pieces - 1; k >= 0; --k) {
    // Adding this rounds to the piece's unit, and leaves the piece in the low bits.
    const f64 bias = 1.5 * lf_power_of_two(exponent + k * LF_PIECE_BITS + 52);
    const f64 biased = rest + bias;
    entry->pieces[window.first_piece + k] = (i32)lf_bits_of_f64(biased);
    rest -= biased - bias;
  }
  const f64 limit = lf_power_of_two(exponent + window.pieces * LF_PIECE_BITS - 1);
  return window.whole_exponent >= 0 || ((rest == 0) & (fabs(term) < limit));
}

LF_FN u64 lf_key_with(int kind, u64 key, i64 position) {
  if (kind == lf_integer_key) key <<= LF_POSITION_BITS;
  return kind == lf_plain_key ? key : (key | LF_POSITION_MASK) - (u64)position;
}

#define LF_SPLIT(sum, format, window) \
  fits &= lf_split_term(entry, held->exponents[sum], window, out->terms[sum]);
#define LF_TAKE_KEY(number, kind) \
  entry->keys[number] = lf_key_with(kind, out->keys[number], position);

LF_FN bool lf_find_place(LF_LOCAL lf_shared* s, int label, u32* place) {
  *place = label + 1;
  if (LF_HOLDS_ALL) return true;
  *place %= LF_ENTRIES;
  u32 owner = *(volatile LF_LOCAL u32*)&s->owners[*place];
  if (owner == 0) owner = lf_swap_if(&s->owners[*place], 0u, (u32)label + 2);
  return owner == 0 || owner == (u32)label + 2;
}

LF_FN int lf_label_of(const LF_LOCAL lf_shared* s, u32 place) {
  return LF_HOLDS_ALL ? (int)place - 1 : (int)s->owners[place] - 2;
}

// Gives whether local memory can take the element.
LF_FN bool lf_make_entry(LF_LOCAL lf_shared* s, const lf_held* held, const lf_outputs* out,
                         i64 position, lf_entry* entry) {
  bool fits = lf_find_place(s, out->label, &entry->place);
  LF_EACH_SUM(LF_SPLIT)
  LF_EACH_KEY(LF_TAKE_KEY)
  return fits;
}

LF_FN void lf_deposit_pieces(const lf_arguments* a, const lf_held* held, int sum, lf_format format,
                             lf_window window, int label, const i64* all) {
  const i64* pieces = all + window.first_piece;
#pragma unroll
  for (int k = 0; k < window.pieces && label >= 0; k += 2) {
    const i64 upper = k + 1 < window.pieces ? pieces[k + 1] * (1 << LF_PIECE_BITS) : 0;
    lf_deposit(lf_row_of(a, format, label), format, upper + pieces[k],
               held->exponents[sum] + k * LF_PIECE_BITS);
  }
}

#define LF_DEPOSIT_PIECES(sum, format, window) \
  lf_deposit_pieces(a, held, sum, format, window, label, pieces);

// Adds the entry to local memory. Each of `wraps` becomes negative if that word has wrapped.
LF_FN void lf_add_entry(const lf_arguments* a, LF_LOCAL lf_shared* s, const lf_entry* entry,
                        i32* wraps) {
  const int bits = (int)LF_LAUNCH->copy_bits;
  const u32 at = (entry->place << bits) + (LF_THREAD & ((1 << bits) - 1));
#pragma unroll
  for (int k = 0; k < LF_PIECES; ++k) {
    const u32 piece = entry->pieces[k];
    const u32 before = lf_atomic_add(&s->pieces[k * LF_ENTRIES + at], piece);
    wraps[k] = LF_IS_COUNT(k) ? 0 : (i32)((before ^ (before + piece)) & ~(before ^ piece));
  }
#pragma unroll
  for (int k = 0; k < LF_KEYS; ++k) {
    LF_LOCAL u64* key = &s->keys[k * LF_ENTRIES + at];
    if (entry->keys[k] > *(volatile LF_LOCAL u64*)key) lf_max_long(key, entry->keys[k]);
  }
}

// A word that has wrapped owes the table 2^32.
LF_FN void lf_pay_wraps(const lf_arguments* a, const LF_LOCAL lf_shared* s, const lf_held* held,
                        const lf_entry* entry, const i32* wraps) {
  const int label = lf_label_of(s, entry->place);
  i64 pieces[LF_PIECES + 1];
#pragma unroll
  for (int k = 0; k < LF_PIECES; ++k)
    pieces[k] = wraps[k] >= 0 ? 0 : entry->pieces[k] < 0 ? -((i64)1 << 32) : (i64)1 << 32;
  LF_EACH_SUM(LF_DEPOSIT_PIECES)
}

// Adds the first `count` entries, with one test for words that wrap.
LF_FN void lf_add_entries(const lf_arguments* a, LF_LOCAL lf_shared* s, const lf_held* held,
                          const lf_entry* entries, int count) {
  i32 wraps[LF_WIDTH][LF_PIECES + 1];
  i32 any = 0;
#pragma unroll
  for (int lane = 0; lane < count; ++lane) {
    lf_add_entry(a, s, &entries[lane], wraps[lane]);
#pragma unroll
    for (int k = 0; k < LF_PIECES; ++k) any |= wraps[lane][k];
  }
  if (any >= 0) return;
#pragma unroll
  for (int lane = 0; lane < count; ++lane) lf_pay_wraps(a, s, held, &entries[lane], wraps[lane]);
}

#define LF_DEPOSIT_TERM(sum, format, window) \
  lf_deposit_term(lf_row_of(a, format, out.label), format, out.terms[sum]);

LF_FN void lf_add_one(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                      const lf_held* held, i64 start, i64 position) {
  const lf_outputs out = lf_compute(a, u, start + position);
  lf_entry entry;
  if (lf_make_entry(s, held, &out, position, &entry)) {
    lf_add_entries(a, s, held, &entry, 1);
  } else if (out.label >= 0) {
    LF_EACH_SUM(LF_DEPOSIT_TERM)
#pragma unroll
    for (int k = 0; k < LF_KEYS; ++k) lf_max_long(lf_key_of_table(a, k, out.label), entry.keys[k]);
  }
}

// Gives false, and has added nothing, unless local memory can take all of it.
LF_FN bool lf_add_vector(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                         const lf_held* held, const lf_inputs* in, i64 first) {
  lf_entry entries[LF_WIDTH];
  bool fits = true;
  bool is_one_group = LF_WIDTH > 1;
#pragma unroll
  for (int lane = 0; lane < LF_WIDTH; ++lane) {
    lf_outputs out;
    lf_element(a, u, in, &out, 0, lane, 0, false);
    fits &= lf_make_entry(s, held, &out, first + lane, &entries[lane]);
    is_one_group &= entries[lane].place == entries[0].place;
  }
  // Where labels are sorted, threads wait for one another at the same words, so they add less
  // often.
  if (!lf_whole_warp(fits && is_one_group)) {
    if (!fits) return false;
    lf_add_entries(a, s, held, entries, LF_WIDTH);
    return true;
  }
#pragma unroll
  for (int lane = 1; lane < LF_WIDTH; ++lane) {
#pragma unroll
    for (int k = 0; k < LF_PIECES; ++k) entries[0].pieces[k] += entries[lane].pieces[k];
#pragma unroll
    for (int k = 0; k < LF_KEYS; ++k)
      entries[0].keys[k] = max(entries[0].keys[k], entries[lane].keys[k]);
  }
#if __CUDA_ARCH__ >= 800
  if (LF_KEYS == 0 && lf_whole_warp(entries[0].place == __shfl_sync(~0u, entries[0].place, 0))) {
#pragma unroll
    for (int k = 0; k < LF_PIECES; ++k)
      entries[0].pieces[k] = __reduce_add_sync(~0u, entries[0].pieces[k]);
    if (LF_THREAD % 32 > 0) return true;
  }
#endif
  lf_add_entries(a, s, held, entries, 1);
  return true;
}

// The words reach a little above the mean exponent of a sample, which an outlier hardly moves.
LF_FN int lf_lowest_exponent(const LF_LOCAL u32* sampled, lf_format format, lf_window window) {
  if (window.whole_exponent >= 0) return window.whole_exponent;
  const int usual = sampled[0] > 0 ? (int)(sampled[1] / sampled[0]) - 1023 : 0;
  const int top = min(usual + 4 * window.pieces, min(window.highest, 900) - 8);
  return max(top - window.pieces * LF_PIECE_BITS, max(format.lowest, -1000));
}

#define LF_CHOOSE_EXPONENT(sum, format, window) \
  held.exponents[sum] = lf_lowest_exponent(s->sampled[sum], format, window);

LF_FN lf_held lf_begin_span(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                            i64 begin, i64 length) {
  // The keys are cleared in their own type, which no other may alias.
  LF_SHARE_OUT(k, sizeof s->keys / 8) s->keys[k] = 0;
  LF_SHARE_OUT(k, (sizeof(lf_shared) - sizeof s->keys) / 4)
  ((LF_LOCAL u32*)s)[sizeof s->keys / 4 + k] = 0;
  lf_local_barrier();
  const lf_outputs sample = lf_compute(a, u, begin + length * LF_THREAD / LF_THREADS);
#pragma unroll
  for (int sum = 0; sum < LF_SUMS; ++sum) {
    const u32 biased = (u32)(lf_bits_of_f64(sample.terms[sum]) >> 52) & 0x7ff;
    if (biased == 0 || biased == 0x7ff) continue;
    lf_atomic_add(&s->sampled[sum][0], 1u);
    lf_atomic_add(&s->sampled[sum][1], biased);
  }
  lf_local_barrier();
  lf_held held;
  LF_EACH_SUM(LF_CHOOSE_EXPONENT)
  return held;
}

LF_FN void lf_end_span(const lf_arguments* a, LF_LOCAL lf_shared* s, const lf_held* held) {
  const int bits = (int)LF_LAUNCH->copy_bits;
  lf_local_barrier();
  LF_SHARE_OUT(place, LF_LAUNCH->held) {
    i64 pieces[LF_PIECES + 1] = {0};
    u64 keys[LF_KEYS + 1] = {0};
    // Each thread starts at another copy, which is in another bank.
    for (int copy = place; copy < place + (1 << bits); ++copy) {
      const int at = (place << bits) + (copy & ((1 << bits) - 1));
#pragma unroll
      for (int k = 0; k < LF_PIECES; ++k) pieces[k] += (i32)s->pieces[k * LF_ENTRIES + at];
#pragma unroll
      for (int k = 0; k < LF_KEYS; ++k) keys[k] = max(keys[k], s->keys[k * LF_ENTRIES + at]);
    }
    const int label = lf_label_of(s, place);
    LF_EACH_SUM(LF_DEPOSIT_PIECES)
#pragma unroll
    for (int k = 0; k < LF_KEYS; ++k) {
      if (keys[k] != 0 && label >= 0) lf_max_long(lf_key_of_table(a, k, label), keys[k]);
    }
  }
}

// Of the segment whose first element is number `start`.
LF_FN void lf_add_span(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                       i64 start, int span) {
  const i64 begin = span * LF_LAUNCH->span;
  const u32 length = (u32)min(LF_LAUNCH->span, LF_LAUNCH->length - begin);
  const lf_held held = lf_begin_span(a, u, s, start + begin, length);
  for (u32 tile = 0; tile < length; tile += LF_TILE) {
    const u32 first = tile + LF_THREAD * LF_WIDTH;
    u32 left = (1u << LF_DEPTH) - 1;  // a bit for each vector
    if (tile + LF_TILE <= length) {
      lf_inputs in[LF_DEPTH];
#pragma unroll
      for (int k = 0; k < LF_DEPTH; ++k)
        lf_load(a, &in[k], lf_locate(a, start + begin + first + k * (LF_THREADS * LF_WIDTH)),
                LF_WIDTH);
      lf_loads_first();
#pragma unroll
      for (int k = 0; k < LF_DEPTH; ++k) {
        if (lf_add_vector(a, u, s, &held, &in[k], begin + first + k * (LF_THREADS * LF_WIDTH)))
          left ^= 1u << k;
      }
    }
    // The others are loaded again, so that this code is compiled once.
#pragma unroll 1
    for (int k = 0; left >> k / LF_WIDTH != 0; ++k) {
      const u32 at = first + k / LF_WIDTH * (LF_THREADS * LF_WIDTH) + k % LF_WIDTH;
      if ((left >> k / LF_WIDTH & 1) && at < length) lf_add_one(a, u, s, &held, start, begin + at);
    }
  }
  lf_end_span(a, s, &held);
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_LOCAL lf_shared shared;
  LF_PROLOGUE
#if LF_SEGMENT_RANK > 0
  lf_arguments own = arguments;
  const lf_arguments* a = &own;
  const int each = LF_GROUPS / (int)LF_LAUNCH->segments;
  const int segment = LF_GROUP / each;
  const int group = LF_GROUP % each;
  own.word[LF_SCRATCH_WORD] += segment * LF_LAUNCH->count * (LF_LIMBS + LF_KEYS) * sizeof(u64);
#else
  const int segment = 0;
  const int group = LF_GROUP;
  const lf_arguments* a = &arguments;
#endif
  const i64 start = segment * LF_LAUNCH->length;
  lf_uniforms u;
  lf_runs unused;
  lf_begin(a, &u, &unused, 0);
  if (LF_LAUNCH->step == lf_add_elements) {
    lf_add_span(a, &u, &shared, start, group);
    return;
  }
  const i64 label = (i64)group * LF_THREADS + LF_THREAD;
  if (label >= LF_LAUNCH->count) return;
  if (LF_LAUNCH->step == lf_clear_table) {
    for (int limb = 0; limb < LF_LIMBS + LF_KEYS; ++limb)
      ((LF_GLOBAL u64*)LF_ADDRESS(LF_SCRATCH_WORD))[limb * LF_LAUNCH->count + label] = 0;
  } else {
    const lf_states states = lf_states_of_table(a, &u, start, label);
    lf_write_states(a, &states, lf_locate(a, start), label * LF_LAUNCH->state_step);
  }
}
