// One group's walk over its share of a segment, or over the entries that it has kept.

// The kept elements come first in the scratch, which spares an addition for each.
#define LF_KEPT ((LF_GLOBAL lf_bits*)LF_ADDRESS(LF_SCRATCH_WORD))

// What is done with each entry.
enum { lf_counting, lf_filtering, lf_collecting };

typedef struct {
  i64 segment;
  int split;
  LF_GLOBAL u64* counts;  // of the segment
  u32 first_kept;         // the group has room from here to `last_kept`
  u32 last_kept;

  f32 magnitudes;  // a sum that is NaN if this thread has met one
  bool is_full;
  bool keeps;            // whether counting also keeps what may still be needed
  lf_comparable middle;  // of the splitters
  lf_key last_key;       // of the entries that can be among the first k
  lf_position last_position;
  bool by_position;
} lf_walk;

// Where an entry is counted, if at all, and whether its key is one to keep or to collect.
typedef struct {
  LF_LOCAL u32* counter;
  bool counts;
  bool is_wanted;
} lf_verdict;

// Of an element that is not NaN.
LF_FN LF_LOCAL lf_slot* lf_slot_of(LF_LOCAL lf_shared* s, const lf_walk* walk, lf_comparable x) {
  LF_LOCAL lf_slot* slot = s->slots;
  if (x > walk->middle) slot += LF_RANKS;
#pragma unroll
  for (int step = LF_RANKS / 2; step > 0; step /= 2) {
    // The compiler would choose among registers, which takes longer than this load.
    const lf_comparable splitter = ((volatile LF_LOCAL lf_slot*)slot)[step - 1].splitter;
    if (x > splitter) slot += step;
    if (step == 1 && x >= splitter) ++slot;
  }
  return slot;
}

// This only reads local memory, so that the loads of several entries can overlap.
LF_FN lf_verdict lf_judge(LF_LOCAL lf_shared* s, lf_walk* walk, int purpose, lf_bits bits,
                          lf_position position) {
  const lf_key key = lf_key_of(bits);
  lf_verdict verdict = {s->pool.counters, false, false};
  if (purpose == lf_counting) {
    const bool by_position = LF_POSITIONED && walk->by_position;
    const int counter = lf_counter_of(s, by_position ? (lf_bound)position : (lf_bound)key);
    verdict.counter += LF_SPREAD(counter);
    verdict.counts = counter >= 0 && (!by_position || key == walk->last_key);
  }
#if LF_QUANTILES
  const lf_comparable x = lf_comparable_of(bits);
#if LF_COMPARES_FLOATS
  walk->magnitudes += fabs(x);
#else
  if (LF_IS_FLOAT && key == LF_LAST_KEY) walk->magnitudes = (f32)LF_NAN;
#endif
  if (purpose == lf_filtering) {
    LF_LOCAL lf_slot* slot = lf_slot_of(s, walk, x);
    const lf_verdict of_slot = {&slot->count, true,
                                LF_RANKS == 2 ? slot == s->slots + 2 : slot->is_kept != 0};
    return of_slot;
  }
  verdict.is_wanted = verdict.counts;
#else
  verdict.is_wanted = key <= walk->last_key;
#endif
  verdict.is_wanted &= purpose != lf_counting || (!LF_ALONE && walk->keeps);
  return verdict;
}

// `s->size` counts from `first_kept`. The last place takes whatever has no room.
LF_FN void lf_keep(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_walk* walk, lf_bits bits,
                   lf_position position) {
  // A misleading sample can let all entries through, and their tickets would wait for one another.
  if (!LF_QUANTILES && walk->is_full) return;
  const u32 ticket = lf_take_ticket(&s->size);
  const u32 at = min(ticket, walk->last_kept);
  walk->is_full = ticket > at;
  LF_KEPT[at] = bits;
  if (LF_POSITIONED) LF_SCRATCH(lf_position, from_positions)[at] = position;
}

LF_FN void lf_act(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_walk* walk, int purpose,
                  lf_verdict verdict, lf_bits bits, lf_position position) {
  if (verdict.counts) lf_add_locally(verdict.counter, 1u);
  if (!verdict.is_wanted) return;
  if (!LF_QUANTILES && lf_key_of(bits) == walk->last_key && position > walk->last_position) return;
  if (purpose != lf_collecting) {
    lf_keep(a, s, walk, bits, position);
    return;
  }
#if !LF_QUANTILES && LF_ALONE
  lf_put(&s->pool.tile, lf_take_ticket(&s->size), lf_key_of(bits), position);
#elif !LF_QUANTILES
  const i64 at = walk->segment * LF_TILE_ENTRIES +
                 lf_atomic_add((LF_GLOBAL u32*)(walk->counts + lf_collected_counter), 1u);
  LF_SCRATCH(lf_bits, to)[at] = (lf_bits)lf_key_of(bits);
  LF_SCRATCH(lf_position, to_positions)[at] = position;
#endif
}

LF_FN void lf_visit(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                    lf_walk* walk, int purpose, lf_position position) {
  const lf_outputs out = lf_compute(a, u, walk->segment * LF_LAUNCH->length + position);
  if (!out.keeps[0]) return;
  lf_act(a, s, walk, purpose, lf_judge(s, walk, purpose, out.bits[0], position), out.bits[0],
         position);
}

#define LF_PIECE (LF_THREADS > 1 ? LF_THREADS * LF_WIDTH : 256)

// The groups take short pieces in turn, and in another order in each round. So whatever the data's
// pattern, each keeps about as many entries. This gives a thread's first position in a round.
LF_FN lf_position lf_first_in(const lf_walk* walk, u32 splits, u32 round) {
  const u32 piece = walk->split + lf_mul_high_u32(round * 0x9E3779B9u, splits);
  return ((lf_position)round * LF_DEPTH * splits + (piece < splits ? piece : piece - splits)) *
             LF_PIECE +
         LF_THREAD * LF_WIDTH;
}

LF_FN void lf_walk_body(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                        lf_walk* walk, int purpose) {
  const u32 splits = LF_ALONE ? 1 : (u32)LF_LAUNCH->splits;
  const lf_position length = (lf_position)LF_LAUNCH->length;
  const lf_position whole = length - length % LF_WIDTH;
  lf_position first = lf_first_in(walk, splits, 0);
  for (u32 round = 1; first < whole; first = lf_first_in(walk, splits, round++)) {
#if LF_THREADS == 1
    for (lf_position at = first; at < min(first + LF_PIECE, whole); ++at)
      lf_visit(a, u, s, walk, purpose, at);
#else
    const i64 origin = walk->segment * LF_LAUNCH->length;
    const lf_position step = splits * LF_PIECE;
    lf_inputs in[LF_DEPTH];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k)
      lf_load(a, &in[k], lf_locate(a, origin + min(first + k * step, whole - LF_WIDTH)), LF_WIDTH);
    lf_loads_first();
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      const lf_position at = first + k * step;
      if (at >= whole) break;
      lf_outputs out;
      lf_verdict verdicts[LF_WIDTH];
#pragma unroll
      for (int lane = 0; lane < LF_WIDTH; ++lane) {
        lf_element(a, u, &in[k], &out, 0, lane, 0, false);
        verdicts[lane] =
            lf_judge(s, walk, purpose, out.keeps[lane] ? out.bits[lane] : 0, at + lane);
      }
#pragma unroll
      for (int lane = 0; lane < LF_WIDTH; ++lane) {
        if (out.keeps[lane]) lf_act(a, s, walk, purpose, verdicts[lane], out.bits[lane], at + lane);
      }
    }
#endif
  }
  if (LF_WIDTH > 1 && walk->split == 0 && whole + LF_THREAD < length)
    lf_visit(a, u, s, walk, purpose, whole + LF_THREAD);
}

// Over what the search is in.
LF_FN void lf_walk_entries(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                           lf_walk* walk, int purpose) {
  if (LF_ALONE || !s->search.from_kept) {
    lf_walk_body(a, u, s, walk, purpose);
    return;
  }
  const u32 end = LF_SCRATCH(u32, sizes)[walk->segment * LF_LAUNCH->splits + walk->split];
  const int depth = LF_THREADS > 1 && LF_QUANTILES ? 8 : 1;
  walk->keeps = false;
  for (u32 first = walk->first_kept + LF_THREAD; first < end; first += depth * LF_THREADS) {
    const lf_position position = LF_POSITIONED ? LF_SCRATCH(lf_position, from_positions)[first] : 0;
    lf_bits bits[8];
    lf_verdict verdicts[8];
#pragma unroll
    for (int k = 0; k < depth; ++k) bits[k] = LF_KEPT[min(first + k * LF_THREADS, end - 1)];
#pragma unroll
    for (int k = 0; k < depth; ++k) verdicts[k] = lf_judge(s, walk, purpose, bits[k], position);
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      if (first + k * LF_THREADS < end) lf_act(a, s, walk, purpose, verdicts[k], bits[k], position);
    }
  }
}
