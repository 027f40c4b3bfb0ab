// The kernel of quantiles, or of the first few entries, of long segments.
//
// If LF_ALONE, one group does a segment's whole search (search.h). Otherwise each step is a launch:
//
//   1. The groups draw a sample, and a search in that gives keys that should enclose each rank.
//   2. They read the segment once, count what is outside those keys, and keep what is inside.
//   3. If the ranks are inside and everything had room, the search is in what was kept. If not, it
//      is in the body, which each round reads again until its ranges are narrow enough to keep.
//
// A short segment has no sample. A launch of a round that is not needed ends at once.

LF_FN void lf_start_walk(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_walk* walk) {
  LF_SHARE_OUT(k, LF_SPREAD(LF_ALL_COUNTERS)) s->pool.counters[k] = 0;
  if (LF_THREAD == 0) {
    s->size = walk->first_kept;
    s->last_kept = walk->first_kept + (u32)LF_LAUNCH->span - 1;
  }
  lf_local_barrier();
  // NVIDIA's assembler would compute this anew for each entry, but keeps what it has loaded.
  walk->last_kept = s->last_kept;
}

// Tells later launches of NaN, and of what the group has kept.
LF_FN void lf_end_walk(const lf_arguments* a, LF_LOCAL lf_shared* s, const lf_walk* walk) {
  if (walk->magnitudes != walk->magnitudes) s->pool.counters[LF_SPREAD(lf_nan_counter)] = 1;
  lf_local_barrier();
  if (LF_ALONE || LF_THREAD > 0) return;
  LF_GLOBAL u32* counts = (LF_GLOBAL u32*)walk->counts;
  if (s->pool.counters[LF_SPREAD(lf_nan_counter)] != 0) lf_raise(counts, lf_nan_counter, 1);
  if (!walk->keeps) return;
  LF_SCRATCH(u32, sizes)[walk->segment * LF_LAUNCH->splits + walk->split] = s->size;
  if (s->size - walk->first_kept > (u32)LF_LAUNCH->span) lf_raise(counts, lf_overflow_counter, 1);
}

// Has the walk keep the entries up to the end of the range.
LF_FN void lf_take_bound(const LF_LOCAL lf_search* search, lf_walk* walk) {
  walk->by_position = search->by_position;
  walk->last_key = search->by_position ? search->tie : (lf_key)search->high[0];
  walk->last_position = search->by_position ? (lf_position)search->high[0] : LF_NO_POSITION;
}

// Has the walk keep the keys between each level's two bounds. A barrier must follow.
LF_FN void lf_take_splitters(LF_LOCAL lf_shared* s, lf_walk* walk) {
  const LF_LOCAL lf_search* search = &s->search;
  const lf_key infinity = LF_IS_FLOAT ? lf_key_of(LF_KEY_INFINITY) : LF_LAST_KEY;
  LF_SHARE_OUT(target, LF_RANKS) {
    int number = 0;
    for (int other = 0; other < LF_RANKS; ++other)
      number += search->low[other] < search->low[target] ||
                (search->low[other] == search->low[target] && other < target);
    const lf_key key = max(min((lf_key)search->low[target], infinity),
                           LF_IS_FLOAT ? LF_LAST_KEY - infinity + 1 : 0);
    s->splitter_keys[2 * number] = s->splitter_keys[2 * number + 1] = key;
    s->slots[2 * number].splitter = s->slots[2 * number + 1].splitter =
        lf_comparable_of(lf_bits_of(key));
    s->range_of[target] = number;
  }
  lf_local_barrier();
  walk->middle = s->slots[LF_RANKS - 1].splitter;
  LF_SHARE_OUT(slot, LF_SLOTS) {
    bool is_inside = false;
    for (int target = 0; target + 1 < LF_RANKS; target += 2)
      is_inside |= slot > 2 * s->range_of[target] && slot <= 2 * s->range_of[target + 1];
    s->slots[slot].is_kept = is_inside && slot % 2 == 0;
    s->slots[slot].count = 0;
  }
}

LF_FN void lf_count_round(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                          lf_walk* walk) {
  walk->keeps = lf_round_keeps(a, &s->search);
  lf_start_walk(a, s, walk);
  lf_walk_entries(a, u, s, walk, lf_counting);
  lf_end_walk(a, s, walk);
  if (LF_ALONE) return;
  LF_SHARE_OUT(counter, LF_COUNTERS) {
    const u32 count = s->pool.counters[LF_SPREAD(counter)];
    if (count != 0) lf_raise((LF_GLOBAL u32*)walk->counts, counter, count);
  }
}

LF_FN void lf_write_results(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                            const lf_walk* walk) {
#if LF_QUANTILES
  LF_SHARE_OUT(target, 2 * min((i64)LF_RANKS / 2, LF_LAUNCH->results - LF_LAUNCH->round)) {
    lf_write_quantile(a, walk->segment, lf_number_of(a, target), s->search.low[target],
                      s->search.total, s->search.has_nan ? LF_LAST_KEY : 0);
  }
#else
  const u32 size = LF_ALONE ? s->size : (u32)walk->counts[lf_collected_counter];
  LF_SHARE_OUT(k, LF_TILE_ENTRIES) {
    const i64 at = walk->segment * LF_TILE_ENTRIES + k;
    if (k >= (int)size) {
      lf_put(&s->pool.tile, k, LF_LAST_KEY, LF_NO_POSITION);
    } else if (!LF_ALONE) {
      lf_put(&s->pool.tile, k, LF_SCRATCH(lf_bits, to)[at],
             LF_SCRATCH(lf_position, to_positions)[at]);
    }
  }
  lf_sort_tile(&s->pool.tile);
  LF_SHARE_OUT(k, LF_LAUNCH->results) {
    lf_write_entry(a, u, walk->segment, k, lf_key_at(&s->pool.tile, k),
                   lf_position_at(&s->pool.tile, k));
  }
#endif
}

#if LF_ALONE
LF_FN void lf_take_step(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                        lf_walk* walk, lf_scan_memory memory) {
  lf_start_search(&s->search, false);
  while (lf_find_ranges(s)) {
    lf_take_bound(&s->search, walk);
    lf_count_round(a, u, s, walk);
    lf_narrow(a, s, 0, memory);
  }
#if !LF_QUANTILES
  lf_take_bound(&s->search, walk);
  lf_walk_body(a, u, s, walk, lf_collecting);
  lf_local_barrier();
#endif
  lf_write_results(a, u, s, walk);
}
#else
LF_FN void lf_draw(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                   lf_walk* walk) {
  if (walk->split == 0) LF_SHARE_OUT(counter, LF_ALL_COUNTERS) walk->counts[counter] = 0;
  lf_start_search(&s->search, LF_LAUNCH->draws > 0);
  lf_start_walk(a, s, walk);
  const int depth = LF_THREADS > 1 && LF_SMALL_BODY ? 4 : 1;
  const i64 step = LF_LAUNCH->splits * LF_THREADS;
  for (i64 first = (i64)walk->split * LF_THREADS + LF_THREAD; first < LF_LAUNCH->draws;
       first += depth * step) {
    lf_position positions[4];
    lf_outputs out[4];
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      positions[k] = (lf_position)lf_sample_position(min(first + k * step, LF_LAUNCH->draws),
                                                     LF_LAUNCH->length);
      out[k] = lf_compute(a, u, walk->segment * LF_LAUNCH->length + positions[k]);
    }
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      if (first + k * step < LF_LAUNCH->draws && out[k].keeps[0])
        lf_keep(a, s, walk, out[k].bits[0], positions[k]);
    }
  }
  lf_end_walk(a, s, walk);
}

// The first counters get the slots' counts; or, for the first k entries, how many were kept.
LF_FN void lf_filter_body(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                          lf_walk* walk) {
  if (LF_QUANTILES) lf_take_splitters(s, walk);
  lf_start_walk(a, s, walk);
  lf_walk_body(a, u, s, walk, lf_filtering);
  lf_end_walk(a, s, walk);
  LF_SHARE_OUT(slot, LF_SLOTS) {
    lf_raise((LF_GLOBAL u32*)walk->counts, slot,
             LF_QUANTILES ? s->slots[slot].count : s->size - walk->first_kept);
  }
}

// Starts the last search, from the filter's counts.
LF_FN void lf_resolve_counts(const lf_arguments* a, LF_LOCAL lf_shared* s, lf_walk* walk) {
  LF_LOCAL lf_search* search = &s->search;
  const bool had_room = walk->counts[lf_overflow_counter] == 0;
  const bool has_nan = walk->counts[lf_nan_counter] != 0;
  if (LF_QUANTILES) lf_take_splitters(s, walk);
  LF_SHARE_OUT(slot, LF_SLOTS) {
    s->pool.through[slot] = (lf_position)walk->counts[slot];
    walk->counts[slot] = 0;
  }
  if (LF_THREAD == 0) search->from_kept = had_room;
  lf_local_barrier();
  if (LF_THREAD == 0) walk->counts[lf_overflow_counter] = 0;
#if LF_QUANTILES
  lf_position total = 0;
  for (int slot = 0; slot < LF_SLOTS; ++slot) total += s->pool.through[slot];
  LF_SHARE_OUT(target, LF_RANKS) {
    lf_position rank = lf_wanted_rank(a, lf_number_of(a, target), total);
    // Where the result is known to be NaN, any splitter serves to close the range.
    const bool is_needed = total > 0 && !has_nan;
    int slot = is_needed ? 0 : 1;
    while (is_needed && rank >= s->pool.through[slot]) rank -= s->pool.through[slot++];
    const int is_gap = 1 - slot % 2;
    search->rank[target] = rank;
    search->size[target] = s->pool.through[slot];
    search->low[target] = slot > 0 ? s->splitter_keys[slot - 1] + is_gap : 0;
    search->high[target] = slot < LF_SLOTS - 1 ? s->splitter_keys[slot] - is_gap : LF_LAST_KEY;
    if (is_gap && !s->slots[slot].is_kept) search->from_kept = 0;
  }
  if (LF_THREAD > 0) return;
  search->total = total;
  search->has_nan = has_nan;
#else
  const bool kept_all = walk->last_key == LF_LAST_KEY && walk->last_position == LF_NO_POSITION;
  lf_start_search(search, had_room && (kept_all || (i64)s->pool.through[0] >= LF_LAUNCH->results));
#endif
}

LF_FN void lf_take_step(const lf_arguments* a, const lf_uniforms* u, LF_LOCAL lf_shared* s,
                        lf_walk* walk, lf_scan_memory memory) {
  const int step = (int)LF_LAUNCH->step;
  // Only bytes may alias members of any type, and a group of one thread has no barrier to order
  // them.
  LF_GLOBAL u8* saved = LF_SCRATCH(u8, searches) + walk->segment * LF_SEARCH_BYTES;
  LF_LOCAL u8* own = (LF_LOCAL u8*)&s->search;
  LF_SHARE_OUT(k, sizeof(lf_search)) own[k] = step == lf_draw_sample ? 0 : saved[k];
  lf_local_barrier();
  lf_take_bound(&s->search, walk);
  const bool is_open = lf_find_ranges(s);
  if (step == lf_draw_sample) {
    lf_draw(a, u, s, walk);
  } else if (step == lf_count_ranges && is_open) {
    lf_count_round(a, u, s, walk);
  } else if (step == lf_narrow_ranges && is_open) {
    lf_narrow(a, s, walk->counts, memory);
  } else if (step == lf_filter) {
    lf_filter_body(a, u, s, walk);
  } else if (step == lf_resolve) {
    lf_resolve_counts(a, s, walk);
  } else if (step == lf_collect && !LF_QUANTILES) {
    lf_walk_entries(a, u, s, walk, lf_collecting);
  } else if (step == lf_write_selected) {
    lf_write_results(a, u, s, walk);
  }
  lf_local_barrier();
  const bool changes = step == lf_draw_sample || step == lf_narrow_ranges || step == lf_resolve;
  if (changes && walk->split == 0) LF_SHARE_OUT(k, sizeof(lf_search)) saved[k] = own[k];
}
#endif

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_LOCAL lf_shared shared;
  LF_SCAN_MEMORY(memory);
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms u;
  lf_begin(a, &u, 0, 0);
  // Some steps have one group for each segment.
  const int splits = LF_GROUPS / (int)LF_LAUNCH->segments;
  lf_walk walk;
  walk.segment = LF_GROUP / splits;
  walk.split = LF_GROUP % splits;
  walk.counts = LF_SCRATCH(u64, counters) + walk.segment * LF_ALL_COUNTERS;
  walk.first_kept = (u32)(LF_GROUP * LF_LAUNCH->span);
  walk.magnitudes = 0;
  walk.is_full = false;
  walk.keeps = true;
  lf_take_step(a, &u, &shared, &walk, memory);
}
