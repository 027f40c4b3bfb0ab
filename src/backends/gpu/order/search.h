// A radix selection of LF_RANKS ranks in one segment.
//
// Each rank has a range of keys that holds it. A round counts the entries of every open range in
// equal buckets, and narrows each range to the bucket of its rank. Two open ranges are equal or
// apart. The first k entries need one rank, whose range closes once few entries follow the rank
// in it. If too many share its key, the search goes on among their positions.

#define LF_COUNTERS (1 << LF_COUNTER_BITS)
// A gap after each 32 counters spreads a thread's own over the banks.
#define LF_SPREAD(counter) ((counter) + ((counter) >> 5))
enum { lf_nan_counter = LF_COUNTERS, lf_overflow_counter, lf_collected_counter };

#if LF_KEY_BYTES == 8 || (LF_POSITIONED && LF_LONG_SEGMENTS)
typedef u64 lf_bound;
#else
typedef u32 lf_bound;
#endif

// A sample's bounds, in order, cut the keys into slots. Odd slots are those splitters themselves,
// so that ties are counted and need no room. Even slots are the gaps around them.
#define LF_SLOTS (2 * LF_RANKS + 1)

// Comparing float32 as they are takes fewer instructions than making their keys.
#define LF_COMPARES_FLOATS (LF_KEY_INFINITY == 0x7f800000)
#if LF_COMPARES_FLOATS
typedef f32 lf_comparable;
#define lf_comparable_of lf_f32_of_bits
#else
typedef lf_key lf_comparable;
#define lf_comparable_of lf_key_of
#endif

typedef struct {
  lf_comparable splitter;  // its own, or the next
  u32 count;
  u32 is_kept;
} lf_slot;

// Between launches it takes at most LF_SEARCH_BYTES.
typedef struct {
  lf_bound low[LF_RANKS];
  lf_bound high[LF_RANKS];
  lf_position rank[LF_RANKS];  // among the entries of the range
  lf_position size[LF_RANKS];  // how many those are
  lf_position total;
  lf_key tie;
  u32 by_position;  // whether the range is of the positions that have the key `tie`
  u32 is_fresh;     // whether the ranks wait for the total
  u32 from_kept;    // whether the kept entries are searched, and not the body
  u32 has_nan;
} lf_search;

typedef struct {
  lf_bound low;
  lf_bound width;
  int shift;  // from a distance to its bucket
  int first_counter;
} lf_range;

typedef struct {
  union {
    u32 counters[LF_SPREAD(LF_ALL_COUNTERS)];
    lf_position through[LF_SPREAD(LF_COUNTERS)];  // the sum of the counters up to each
#if !LF_QUANTILES
    lf_tile tile;
#endif
  } pool;
  lf_search search;
  lf_range ranges[LF_RANKS];  // those that are open, in order; the last is repeated
  int range_of[LF_RANKS];
  u32 is_first[LF_RANKS];  // of the ranks that have one open range
  lf_key splitter_keys[LF_SLOTS];
  lf_slot slots[LF_SLOTS];
  lf_position totals[LF_WARPS];
  u32 last_kept;
  u32 size;  // where the group's kept or collected entries end
} lf_shared;

LF_FN bool lf_is_open(const LF_LOCAL lf_search* search, int target) {
  return search->low[target] < search->high[target];
}

LF_FN void lf_start_search(LF_LOCAL lf_search* search, bool from_kept) {
  LF_SHARE_OUT(target, LF_RANKS) {
    search->low[target] = 0;
    search->high[target] = LF_LAST_KEY;
  }
  if (LF_THREAD > 0) return;
  search->by_position = search->has_nan = 0;
  search->is_fresh = 1;
  search->from_kept = from_kept;
}

// For the whole group. Gives whether any range is open.
LF_FN bool lf_find_ranges(LF_LOCAL lf_shared* s) {
  const LF_LOCAL lf_search* search = &s->search;
  lf_local_barrier();
  LF_SHARE_OUT(target, LF_RANKS) {
    bool is_first = lf_is_open(search, target);
    for (int other = 0; other < LF_RANKS; ++other)
      is_first &= other >= target || !lf_is_open(search, other) ||
                  search->low[other] != search->low[target];
    s->is_first[target] = is_first;
  }
  lf_local_barrier();
  int open = 0;
  for (int target = 0; target < LF_RANKS; ++target) open += s->is_first[target];
  LF_SHARE_OUT(target, LF_RANKS) {
    int number = 0;
    for (int other = 0; other < LF_RANKS; ++other)
      number += s->is_first[other] && search->low[other] < search->low[target];
    s->range_of[target] = number;
    if (!s->is_first[target]) continue;
    int bits = LF_COUNTER_BITS;
    while (open << bits > LF_COUNTERS) --bits;
    lf_range range = {search->low[target], search->high[target] - search->low[target], 0,
                      number << bits};
    while (range.width >> range.shift >> bits != 0) ++range.shift;
    for (int k = number; k < (number + 1 == open ? LF_RANKS : number + 1); ++k)
      s->ranges[k] = range;
  }
  lf_local_barrier();
  return open > 0;
}

// Whether the next round is over the body, and is likely to have room for all that later rounds
// need. A level's two ranks mostly share their range, which is then counted twice as a margin.
LF_FN bool lf_round_keeps(const lf_arguments* a, const LF_LOCAL lf_search* search) {
  if (LF_ALONE || search->from_kept || search->is_fresh) return false;
  i64 needed = LF_QUANTILES ? 0 : 2 * LF_LAUNCH->results + search->size[0];
  for (int target = 0; target < LF_RANKS; ++target)
    needed += lf_is_open(search, target) ? search->size[target] : 0;
  return needed <= LF_LAUNCH->span * LF_LAUNCH->splits;
}

// The counter of a key or a position; -1 if it is in no open range.
LF_FN int lf_counter_of(const LF_LOCAL lf_shared* s, lf_bound x) {
  const LF_LOCAL lf_range* range = s->ranges;
#pragma unroll
  for (int step = LF_RANKS / 2; step > 0; step /= 2) range += x >= range[step].low ? step : 0;
  const lf_bound distance = x - range->low;
  return distance <= range->width ? range->first_counter + (int)(distance >> range->shift) : -1;
}

#if LF_QUANTILES
// The value of the segment that a rank is for. Ranks past the last level repeat it.
LF_FN i64 lf_number_of(const lf_arguments* a, int target) {
  const i64 level = min(LF_LAUNCH->round + target / 2, LF_LAUNCH->results - 1);
  return level + target % 2 * LF_LAUNCH->results;
}
#endif

// Sets a rank of a fresh search, or closes its range at an end of all keys if there is none.
LF_FN void lf_set_rank(const lf_arguments* a, LF_LOCAL lf_search* search, int target,
                       lf_position total) {
#if LF_QUANTILES
  const i64 rank = LF_LAUNCH->draws > 0 ? lf_bracket_rank(lf_level(a, lf_number_of(a, target & ~1)),
                                                          total, target % 2)
                                        : (i64)lf_wanted_rank(a, lf_number_of(a, target), total);
#else
  const i64 rank = LF_LAUNCH->draws > 0
                       ? lf_bracket_rank((f64)LF_LAUNCH->results / (f64)LF_LAUNCH->length,
                                         LF_LAUNCH->draws, true)
                       : LF_LAUNCH->results - 1;
#endif
  search->rank[target] = (lf_position)rank;
  if (rank < 0) search->high[target] = 0;
  if (rank >= (i64)total) search->low[target] = LF_LAST_KEY;
}

LF_FN lf_position lf_sum_before(const LF_LOCAL lf_shared* s, int counter) {
  return counter > 0 ? s->pool.through[LF_SPREAD(counter - 1)] : 0;
}

LF_FN void lf_narrow_range(const lf_arguments* a, LF_LOCAL lf_shared* s, int target) {
  LF_LOCAL lf_search* search = &s->search;
  const lf_range range = s->ranges[s->range_of[target]];
  const lf_position wanted = lf_sum_before(s, range.first_counter) + search->rank[target];
  int counter = 0;
  for (int step = LF_COUNTERS / 2; step > 0; step /= 2)
    counter += lf_sum_before(s, counter + step) <= wanted ? step : 0;
  const lf_bound skipped = (lf_bound)(counter - range.first_counter) << range.shift;
  const lf_bound low = range.low + skipped;
  const lf_bound high = low + min(range.width - skipped, ((lf_bound)1 << range.shift) - 1);
  search->rank[target] = wanted - lf_sum_before(s, counter);
  search->size[target] = lf_sum_before(s, counter + 1) - lf_sum_before(s, counter);
  search->low[target] = low;
  search->high[target] = high;
#if !LF_QUANTILES
  // A sample's bound may let a few more through, and the last bound as many as fill a tile.
  const i64 spare = LF_LAUNCH->draws > 0 ? 4 : LF_TILE_ENTRIES - LF_LAUNCH->results;
  if ((i64)(search->size[target] - search->rank[target] - 1) <= spare) {
    search->low[target] = high;
  } else if (low == high && !search->by_position) {
    search->tie = (lf_key)low;
    search->by_position = 1;
    search->low[target] = 0;
    search->high[target] = (lf_bound)(LF_LAUNCH->length - 1);
  }
#endif
}

// For the whole group. `counts` are those of all the segment's groups, and are cleared; if this
// group is alone they are in its pool.
LF_FN void lf_narrow(const lf_arguments* a, LF_LOCAL lf_shared* s, LF_GLOBAL u64* counts,
                     lf_scan_memory memory) {
  const int each = LF_COUNTERS / LF_THREADS;
  const bool has_nan =
      LF_ALONE ? s->pool.counters[LF_SPREAD(lf_nan_counter)] != 0 : counts[lf_nan_counter] != 0;
  const bool is_fresh = s->search.is_fresh;
  const bool has_kept = lf_round_keeps(a, &s->search) && counts[lf_overflow_counter] == 0;
  if (!LF_ALONE) {
#pragma unroll 8
    LF_SHARE_OUT(counter, LF_COUNTERS) s->pool.through[LF_SPREAD(counter)] = counts[counter];
    LF_SHARE_OUT(counter, LF_COUNTERS) counts[counter] = 0;
    lf_local_barrier();
  }
  lf_position sum = 0;
  for (int k = 0; k < each; ++k) sum += s->pool.through[LF_SPREAD(LF_THREAD * each + k)];
  lf_position total;
  sum = lf_scan_group(sum, &total, memory, s->totals);
  for (int k = 0; k < each; ++k) {
    sum += s->pool.through[LF_SPREAD(LF_THREAD * each + k)];
    s->pool.through[LF_SPREAD(LF_THREAD * each + k)] = sum;
  }
  lf_local_barrier();
  LF_SHARE_OUT(target, LF_RANKS) {
    if (is_fresh) lf_set_rank(a, &s->search, target, total);
    if (lf_is_open(&s->search, target)) lf_narrow_range(a, s, target);
  }
  if (LF_THREAD > 0) return;
  if (!LF_ALONE) counts[lf_overflow_counter] = 0;
  s->search.from_kept |= has_kept;
  if (!is_fresh) return;
  s->search.is_fresh = 0;
  s->search.total = total;
  s->search.has_nan = has_nan;
}
