// The kernel of a radix sort, from the lowest byte of the keys to the highest.
//
// Each byte takes two launches. In the first, a group counts the digits of its split. In the second
// it adds up all the splits' counts, and moves its elements to their places, a tile at a time. No
// group waits for another. The first byte comes from the body, and leaves out what the mask drops.

#define LF_TILE (LF_THREADS * LF_DEPTH)
// Of each counter, so that few threads of a warp share a bank.
#define LF_COPIES (LF_THREADS > 1 ? 16 : 1)

typedef struct {
  union {
    u32 counters[LF_RADIX * LF_COPIES];
    lf_position sums[2][LF_THREADS > LF_RADIX ? LF_THREADS : LF_RADIX];
    lf_bits bits[LF_TILE];
    lf_position positions[LF_POSITIONED ? LF_TILE : 1];
  } stage;
  u16 ranks[LF_WARPS][LF_RADIX];  // how many each warp has of each digit, and then where they start
  lf_position places[LF_RADIX];   // of a digit's entries in the segment, less those in the tile
  lf_position totals[LF_WARPS];
  u32 marks[LF_MARKS];
} lf_shared;

typedef struct {
  i64 segment;
  i64 origin;  // the flat index of its first element
  int number;
  lf_position begin;
  lf_position end;
} lf_split_of_sort;

// Unless the values are wanted, it is their keys that move.
LF_FN u32 lf_digit_of(const lf_arguments* a, lf_bits bits) {
  return (u32)((LF_HAS_VALUES ? lf_key_of(bits) : (lf_key)bits) >> 8 * (int)LF_LAUNCH->round) %
         LF_RADIX;
}

// Reads LF_DEPTH elements that are `step` apart, and gives a bit for each that is to be sorted.
LF_FN u32 lf_read_batch(const lf_arguments* a, const lf_uniforms* u, const lf_split_of_sort* split,
                        lf_position first, int step, lf_bits* bits) {
  const int left = first < split->end ? (int)min(split->end - first, (lf_position)LF_TILE) : 0;
  u32 present = 0;
  if (LF_LAUNCH->round > 0) {
    const LF_GLOBAL lf_bits* from = LF_SCRATCH(lf_bits, from) + split->origin + first;
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      bits[k] = k * step < left ? from[k * step] : 0;
      present |= (u32)(k * step < left) << k;
    }
    return present;
  }
  // A large body is compiled once, and a small one has all its loads in flight.
#if !LF_SMALL_BODY
#pragma unroll 1
#else
#pragma unroll
#endif
  for (int k = 0; k < LF_DEPTH; ++k) {
    const lf_outputs out = lf_compute(a, u, split->origin + min(first + k * step, split->end - 1));
    const bool exists = k * step < left && out.keeps[0];
#pragma unroll
    for (int each = 0; each < LF_DEPTH; ++each) {
      if (each == k) bits[each] = LF_HAS_VALUES ? out.bits[0] : (lf_bits)lf_key_of(out.bits[0]);
    }
    present |= (u32)exists << k;
  }
  return present;
}

LF_FN void lf_count_split(const lf_arguments* a, const lf_uniforms* u,
                          const lf_split_of_sort* split, LF_LOCAL lf_shared* s) {
  LF_SHARE_OUT(k, LF_RADIX * LF_COPIES) s->stage.counters[k] = 0;
  lf_local_barrier();
  LF_LOCAL u32* copy = s->stage.counters + LF_THREAD % LF_COPIES;
  for (lf_position tile = split->begin; tile < split->end; tile += LF_TILE) {
    lf_bits bits[LF_DEPTH];
    const u32 present = lf_read_batch(a, u, split, tile + LF_THREAD, LF_THREADS, bits);
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      if (present >> k & 1) lf_add_locally(copy + lf_digit_of(a, bits[k]) * LF_COPIES, 1u);
    }
  }
  lf_local_barrier();
  LF_GLOBAL u32* counts =
      LF_SCRATCH(u32, counters) + (split->segment * LF_LAUNCH->splits + split->number) * LF_RADIX;
  LF_SHARE_OUT(digit, LF_RADIX) {
    u32 sum = 0;
    for (int k = 0; k < LF_COPIES; ++k)
      sum += s->stage.counters[digit * LF_COPIES + (k + digit) % LF_COPIES];
    counts[digit] = sum;
  }
}

// Leaves two sums of each digit's counts in the stage: of the earlier splits, and of all.
LF_FN void lf_sum_splits(const lf_arguments* a, const lf_split_of_sort* split,
                         LF_LOCAL lf_shared* s) {
  const int teams = LF_THREADS > LF_RADIX ? LF_THREADS / LF_RADIX : 1;
  const int splits = (int)LF_LAUNCH->splits;
  const LF_GLOBAL u32* counts = LF_SCRATCH(u32, counters) + split->segment * splits * LF_RADIX;
  LF_SHARE_OUT(task, teams * LF_RADIX) {
    lf_position earlier = 0;
    lf_position all = 0;
#pragma unroll 8
    for (int other = task / LF_RADIX; other < splits; other += teams) {
      const u32 count = counts[other * LF_RADIX + task % LF_RADIX];
      earlier += other < split->number ? count : 0;
      all += count;
    }
    s->stage.sums[0][task] = earlier;
    s->stage.sums[1][task] = all;
  }
  lf_local_barrier();
  LF_SHARE_OUT(digit, LF_RADIX) {
    for (int k = 2; k < 2 * teams; ++k)
      s->stage.sums[k % 2][digit] += s->stage.sums[k % 2][k / 2 * LF_RADIX + digit];
  }
}

// Where a round puts the segment's entries: in the scratch, or among the results.
typedef struct {
  bool is_last;
  LF_GLOBAL lf_bits* bits;
  i64 step;
  LF_GLOBAL lf_position* positions;
  LF_GLOBAL i64* indices;
} lf_destination;

LF_FN lf_destination lf_destination_of(const lf_arguments* a, const lf_split_of_sort* split) {
  const lf_place place = lf_locate(a, split->origin);
  const bool is_last = LF_LAUNCH->to < 0;
  const lf_destination to = {
      is_last, is_last ? lf_values(a, place) : LF_SCRATCH(lf_bits, to) + split->origin,
      is_last ? LF_LAUNCH->value_step : 1, LF_SCRATCH(lf_position, to_positions) + split->origin,
      lf_indices(a, place)};
  return to;
}

LF_FN void lf_move_bits(const lf_destination* to, lf_position place, lf_bits bits) {
  if (LF_HAS_VALUES || !to->is_last) to->bits[place * to->step] = bits;
}

LF_FN void lf_move_position(const lf_arguments* a, const lf_destination* to, lf_position place,
                            lf_position position) {
  if (to->is_last) {
    to->indices[place * LF_LAUNCH->index_step] = position;
  } else {
    to->positions[place] = position;
  }
}

LF_FN lf_position lf_first_position(const lf_arguments* a, const lf_split_of_sort* split,
                                    lf_position now) {
  return LF_LAUNCH->round == 0 ? now : LF_SCRATCH(lf_position, from_positions)[split->origin + now];
}

LF_FN void lf_note_size(const lf_arguments* a, const lf_split_of_sort* split, lf_position size) {
  if (LF_MASKED && LF_LAUNCH->round == 0 && split->number == 0 && LF_THREAD == 0)
    LF_SCRATCH(lf_position, sizes)[split->segment] = size;
}

#if LF_THREADS == 1
LF_FN void lf_scatter_split(const lf_arguments* a, const lf_uniforms* u,
                            const lf_split_of_sort* split, lf_shared* s, lf_scan_memory memory) {
  lf_sum_splits(a, split, s);
  lf_position size = 0;
  for (int digit = 0; digit < LF_RADIX; ++digit) {
    s->places[digit] = size + s->stage.sums[0][digit];
    size += s->stage.sums[1][digit];
  }
  lf_note_size(a, split, size);
  const lf_destination to = lf_destination_of(a, split);
  for (lf_position now = split->begin; now < split->end; ++now) {
    lf_bits bits;
    if (lf_read_batch(a, u, split, now, 1, &bits) == 0) continue;
    const lf_position place = s->places[lf_digit_of(a, bits)]++;
    lf_move_bits(&to, place, bits);
    if (LF_POSITIONED) lf_move_position(a, &to, place, lf_first_position(a, split, now));
  }
}
#else
// A warp has adjacent elements. It ranks them among its own, 32 at a time. The tile is then sorted
// in local memory, so that each digit's entries are written together.
LF_FN void lf_scatter_split(const lf_arguments* a, const lf_uniforms* u,
                            const lf_split_of_sort* split, LF_LOCAL lf_shared* s,
                            lf_scan_memory memory) {
  const bool has_digit = LF_THREAD < LF_RADIX;
  const int own_digit = LF_THREAD % LF_RADIX;
  const int lane = LF_THREAD % 32;
  LF_LOCAL u16* ranks = s->ranks[LF_THREAD / 32];
  lf_sum_splits(a, split, s);
  LF_SHARE_OUT(k, LF_MARKS) s->marks[k] = 0;
  lf_position size;
  lf_position next =
      lf_scan_group(has_digit ? s->stage.sums[1][own_digit] : 0, &size, memory, s->totals);
  next += has_digit ? s->stage.sums[0][own_digit] : 0;
  lf_note_size(a, split, size);
  const lf_destination to = lf_destination_of(a, split);

  for (lf_position tile = split->begin; tile < split->end; tile += LF_TILE) {
    const lf_position first = tile + (LF_THREAD - lane) * LF_DEPTH + lane;
    lf_bits bits[LF_DEPTH];
    u32 slots[LF_DEPTH];
    const u32 present = lf_read_batch(a, u, split, first, 32, bits);
#pragma unroll
    for (int k = 0; k < LF_RADIX / 32; ++k) ranks[k * 32 + lane] = 0;
    lf_warp_barrier();
    LF_UNROLL_STAGES
    for (int k = 0; k < LF_DEPTH; ++k) {
      // Without a mask, what is absent can be ranked too, as it then comes last.
      const u32 digit = lf_digit_of(a, bits[k]) | (present >> k & 1 ? 0 : LF_RADIX - 1);
      const bool exists = !LF_MASKED || (present >> k & 1);
      const u32 peers = lf_same_digit(digit, exists, s->marks);
      const u32 rank = ranks[digit] + lf_count_bits(peers & ((1u << lane) - 1));
      lf_warp_barrier();
      if (exists && peers >> lane == 1) ranks[digit] = (u16)(rank + 1);
      lf_warp_barrier();
      slots[k] = rank << 8 | digit;
    }
    lf_local_barrier();

    u32 count = 0;
#pragma unroll
    for (int warp = 0; warp < LF_WARPS; ++warp) count += has_digit ? s->ranks[warp][own_digit] : 0;
    lf_position filled;
    u32 start = (u32)lf_scan_group(count, &filled, memory, s->totals);
    if (has_digit) {
      s->places[own_digit] = next - start;
      next += count;
#pragma unroll
      for (int warp = 0; warp < LF_WARPS; ++warp) {
        const u32 own = s->ranks[warp][own_digit];
        s->ranks[warp][own_digit] = (u16)start;
        start += own;
      }
    }
    filled = min(filled, split->end - tile);
    lf_local_barrier();

    u32 packed_slots[LF_DEPTH / 2];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      slots[k] = (slots[k] >> 8) + ranks[slots[k] % LF_RADIX];
      lf_pack(packed_slots, 2, k, slots[k]);
      if (!LF_MASKED || (present >> k & 1)) s->stage.bits[slots[k]] = bits[k];
    }
    // The positions arrive while the elements leave.
    lf_position positions[LF_DEPTH];
#pragma unroll
    for (int k = 0; LF_POSITIONED && k < LF_DEPTH; ++k)
      positions[k] = lf_first_position(a, split, min(first + k * 32, split->end - 1));
    lf_local_barrier();
    u32 digits[LF_DEPTH / 4];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      const u32 slot = k * LF_THREADS + LF_THREAD;
      const lf_bits sorted = s->stage.bits[slot];
      const u32 digit = lf_digit_of(a, sorted);
      lf_pack(digits, 1, k, digit);
      if (slot < filled) lf_move_bits(&to, s->places[digit] + slot, sorted);
    }
#if LF_POSITIONED
    lf_local_barrier();
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      if (!LF_MASKED || (present >> k & 1))
        s->stage.positions[(u16)lf_unpack(packed_slots, 2, k)] = positions[k];
    }
    lf_local_barrier();
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      const u32 slot = k * LF_THREADS + LF_THREAD;
      const lf_position place = s->places[(u8)lf_unpack(digits, 1, k)] + slot;
      if (slot < filled) lf_move_position(a, &to, place, s->stage.positions[slot]);
    }
#endif
    lf_rejoin();
  }
}
#endif

// The results, where they are not simply all the elements.
LF_FN void lf_read_results(const lf_arguments* a, const lf_split_of_sort* split, lf_position n) {
  const LF_GLOBAL lf_bits* sorted = LF_SCRATCH(lf_bits, from) + split->origin;
  for (i64 number = (i64)split->number * LF_THREADS + LF_THREAD;
       number < LF_LAUNCH->results * (LF_QUANTILES ? 2 : 1);
       number += LF_LAUNCH->splits * LF_THREADS) {
#if LF_QUANTILES
    lf_write_quantile(a, split->segment, number,
                      n > 0 ? lf_key_of(sorted[lf_wanted_rank(a, number, n)]) : 0, n,
                      n > 0 ? lf_key_of(sorted[n - 1]) : 0);
#else
    const bool exists = number < (i64)n;
    lf_write_value(a, split->segment, number, exists ? sorted[number] : lf_no_value());
    lf_write_index(a, split->segment, number,
                   exists && LF_POSITIONED ? (i64)lf_first_position(a, split, number) : -1);
#endif
  }
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_LOCAL lf_shared shared;
  LF_SCAN_MEMORY(memory);
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms u;
  lf_begin(a, &u, 0, 0);
  lf_split_of_sort split;
  split.segment = LF_GROUP / (int)LF_LAUNCH->splits;
  split.origin = split.segment * LF_LAUNCH->length;
  split.number = LF_GROUP % (int)LF_LAUNCH->splits;
  const lf_position n = LF_MASKED && LF_LAUNCH->round > 0
                            ? LF_SCRATCH(lf_position, sizes)[split.segment]
                            : (lf_position)LF_LAUNCH->length;
  split.begin = (lf_position)(split.number * LF_LAUNCH->span);
  split.end = min(split.begin + (lf_position)LF_LAUNCH->span, n);
  if (LF_LAUNCH->step == lf_count_digits) {
    lf_count_split(a, &u, &split, &shared);
  } else if (LF_LAUNCH->step == lf_scatter) {
    lf_scatter_split(a, &u, &split, &shared, memory);
  } else {
    lf_read_results(a, &split, n);
  }
}
