// One group's walk over its share of a segment, or over the entries that it has kept.

// What is done with each entry.
enum { lf_counting, lf_filtering, lf_collecting };

typedef struct {
  i64 segment;
  int split;
  LF_GLOBAL u64* counts;  // of the segment
  LF_GLOBAL lf_bits* kept_keys;  // the group has room for `span`
  LF_GLOBAL lf_position* kept_positions;

  lf_key largest;   // that this thread has met
  lf_key middle;    // of the splitters
  lf_key last_key;  // of the entries that can be among the first k; or else the tie
  lf_position last_position;
  bool by_position;
} lf_walk;

// The member of a list of words, given its distance in bytes.
#define LF_WORD_AT(list, bytes) ((LF_LOCAL u32*)((LF_LOCAL char*)(list) + (bytes)))

// Four times the key's slot, which spares a multiplication before each load.
LF_FN u32 lf_slot_of(const LF_LOCAL lf_shared* s, const lf_walk* walk, lf_key key) {
  u32 slot = key > walk->middle ? 4 * LF_RANKS : 0;
#pragma unroll
  for (int step = LF_RANKS / 2; step > 0; step /= 2) {
    const lf_key splitter =
        *(const LF_LOCAL lf_key*)LF_WORD_AT(s->splitters + step - 1, slot * (sizeof(lf_key) / 4));
    if (key > splitter) slot += 4 * step;
    if (step == 1 && key >= splitter) slot += 4;
  }
  return slot;
}

// The last place takes whatever has no room.
LF_FN void lf_keep(const lf_arguments* a, LF_LOCAL lf_shared* s, const lf_walk* walk, lf_key key,
                   lf_position position) {
  const u32 at = min(lf_take_ticket(&s->size), (u32)LF_LAUNCH->span - 1);
  walk->kept_keys[at] = (lf_bits)key;
  if (LF_POSITIONED) walk->kept_positions[at] = position;
}

LF_FN void lf_visit(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_walk* walk, int purpose,
                    lf_key key, lf_position position) {
  if (LF_QUANTILES && LF_IS_FLOAT) walk->largest = max(walk->largest, key);
  if (purpose == lf_counting) {
    const bool by_position = LF_POSITIONED && walk->by_position;
    const int counter = lf_counter_of(s, by_position ? (lf_bound)position : (lf_bound)key);
    if (counter >= 0 && (!by_position || key == walk->last_key))
      lf_add_locally(&s->pool.counters[LF_SPREAD(counter)], 1u);
    return;
  }
#if LF_QUANTILES
  const u32 slot = lf_slot_of(s, walk, key);
  lf_add_locally(LF_WORD_AT(s->pool.counters, slot), 1u);
  if (*LF_WORD_AT(s->is_kept, slot) != 0) lf_keep(a, s, walk, key, position);
#else
  if (key > walk->last_key || (key == walk->last_key && position > walk->last_position)) return;
  if (purpose == lf_filtering) {
    lf_keep(a, s, walk, key, position);
  } else if (LF_ALONE) {
    lf_put(&s->pool.tile, lf_add_locally(&s->size, 1u), key, position);
  } else {
    const i64 at = walk->segment * LF_TILE_ENTRIES +
                   lf_atomic_add((LF_GLOBAL u32*)(walk->counts + lf_collected_counter), 1u);
    LF_SCRATCH(lf_bits, to)[at] = (lf_bits)key;
    LF_SCRATCH(lf_position, to_positions)[at] = position;
  }
#endif
}

LF_FN void lf_visit_one(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                        lf_walk* walk, int purpose, lf_position position) {
  const lf_outputs out = lf_compute(a, u, walk->segment * LF_LAUNCH->length + position);
  if (out.keeps[0]) lf_visit(a, s, walk, purpose, lf_key_of(out.bits[0]), position);
}

// The groups take short pieces in turn, and in another order in each round. So whatever the data's
// pattern, each keeps about as many entries.
LF_FN void lf_walk_body(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                        lf_walk* walk, int purpose) {
  const u32 splits = LF_ALONE ? 1 : (u32)LF_LAUNCH->splits;
  const i64 origin = walk->segment * LF_LAUNCH->length;
  const lf_position length = (lf_position)LF_LAUNCH->length;
  const lf_position whole = length - length % LF_WIDTH;
  const u32 piece_length = LF_THREADS > 1 ? LF_THREADS * LF_WIDTH : 256;
  const lf_position step = splits * piece_length;
  u32 order = 0;
  for (lf_position round = 0; round < whole; round += LF_DEPTH * step, order += 0x9E3779B9u) {
    u32 piece = walk->split + lf_mul_high_u32(order, splits);
    piece -= piece >= splits ? splits : 0;
    const lf_position first = round + piece * piece_length + LF_THREAD * LF_WIDTH;
#if LF_THREADS == 1
    for (lf_position at = first; at < min(first + piece_length, whole); ++at)
      lf_visit_one(a, u, s, walk, purpose, at);
#else
    lf_inputs in[LF_DEPTH];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k)
      lf_load(a, &in[k], lf_locate(a, origin + min(first + k * step, whole - LF_WIDTH)), LF_WIDTH);
    lf_loads_first();
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      if (first + k * step >= whole) break;
      lf_outputs out;
#pragma unroll
      for (int lane = 0; lane < LF_WIDTH; ++lane) {
        lf_element(a, u, &in[k], &out, 0, lane, 0, false);
        if (out.keeps[lane])
          lf_visit(a, s, walk, purpose, lf_key_of(out.bits[lane]), first + k * step + lane);
      }
    }
#endif
  }
  if (LF_WIDTH > 1 && walk->split == 0 && whole + LF_THREAD < length)
    lf_visit_one(a, u, s, walk, purpose, whole + LF_THREAD);
}

// Over what the search is in.
LF_FN void lf_walk_entries(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                           lf_walk* walk, int purpose) {
  if (LF_ALONE || !s->search.from_kept) {
    lf_walk_body(a, u, s, walk, purpose);
    return;
  }
  const u32 size = LF_SCRATCH(u32, sizes)[walk->segment * LF_LAUNCH->splits + walk->split];
  const int depth = LF_THREADS > 1 && LF_QUANTILES ? 8 : 1;
  for (u32 first = LF_THREAD; first < size; first += depth * LF_THREADS) {
    lf_key batch[8];
#pragma unroll
    for (int k = 0; k < depth; ++k) batch[k] = walk->kept_keys[min(first + k * LF_THREADS, size - 1)];
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      if (first + k * LF_THREADS < size)
        lf_visit(a, s, walk, purpose, batch[k], LF_POSITIONED ? walk->kept_positions[first] : 0);
    }
  }
}
