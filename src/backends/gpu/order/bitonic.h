// Sorts rows of 2^LF_ROW_BITS entries in a tile of LF_TILE_ENTRIES, by Batcher's bitonic network.
//
// A thread takes LF_HELD entries into registers for several of the network's stages. The runs that
// must descend are stored inverted, so that every exchange puts the smaller entry first.

#define LF_MOST_HELD_BITS (LF_THREADS == 1 ? 1 : LF_TILE_ENTRIES < 4096 ? 3 : 4)
#define LF_HELD_BITS (LF_ROW_BITS < LF_MOST_HELD_BITS ? LF_ROW_BITS : LF_MOST_HELD_BITS)
#define LF_HELD (1 << LF_HELD_BITS)
// A gap after each thread's entries spreads them over the banks.
#define LF_IN_TILE(index) ((index) + (LF_THREADS > 1 ? (index) >> LF_MOST_HELD_BITS : 0))

typedef struct {
  lf_key keys[LF_IN_TILE(LF_TILE_ENTRIES)];
  lf_position positions[LF_POSITIONED ? LF_IN_TILE(LF_TILE_ENTRIES) : 1];
} lf_tile;

LF_FN void lf_put(LF_LOCAL lf_tile* tile, int index, lf_key key, lf_position position) {
  tile->keys[LF_IN_TILE(index)] = key;
  if (LF_POSITIONED) tile->positions[LF_IN_TILE(index)] = position;
}
LF_FN lf_key lf_key_at(const LF_LOCAL lf_tile* tile, int index) {
  return tile->keys[LF_IN_TILE(index)];
}
LF_FN lf_position lf_position_at(const LF_LOCAL lf_tile* tile, int index) {
  return LF_POSITIONED ? tile->positions[LF_IN_TILE(index)] : 0;
}

LF_FN void lf_exchange(lf_key* keys, lf_position* positions, int first, int second) {
  const lf_key a = keys[first];
  const lf_key b = keys[second];
  const lf_position at_a = positions[first];
  const lf_position at_b = positions[second];
  const bool swaps = lf_is_before(b, at_b, a, at_a);
  keys[first] = LF_POSITIONED ? (swaps ? b : a) : min(a, b);
  keys[second] = LF_POSITIONED ? (swaps ? a : b) : max(a, b);
  positions[first] = swaps ? at_b : at_a;
  positions[second] = swaps ? at_a : at_b;
}

// All ones if the entry is in a run of 2^bits that descends.
LF_FN i32 lf_descends(int index, int bits) { return bits < LF_ROW_BITS ? -(index >> bits & 1) : 0; }

// While runs of 2^bits are made: the stages whose distances are from 2^low to below 2^end.
// With `bits` at LF_HELD_BITS, it makes the shorter runs first.
LF_FN void lf_take_stages(LF_LOCAL lf_tile* tile, int bits, int low, int end) {
#pragma unroll 1
  for (int turn = 0; turn < LF_TILE_ENTRIES / LF_HELD; turn += LF_THREADS) {
    const int task = turn + LF_THREAD;
    if (LF_TILE_ENTRIES / LF_HELD < LF_THREADS && task >= LF_TILE_ENTRIES / LF_HELD) break;
    const int first = (task >> low << (low + LF_HELD_BITS)) + (task & ((1 << low) - 1));
    const int home = LF_IN_TILE(first);
    const i32 on_load = bits == LF_HELD_BITS ? lf_descends(first, bits) : 0;
    const i32 on_store = low == 0 ? lf_descends(first, bits) ^ lf_descends(first, bits + 1) : 0;
    lf_key keys[LF_HELD];
    lf_position positions[LF_HELD];
#pragma unroll
    for (int k = 0; k < LF_HELD; ++k) {
      const int at = home + LF_IN_TILE(k << low);
      keys[k] = tile->keys[at] ^ (lf_key)on_load;
      positions[k] = LF_POSITIONED ? tile->positions[at] ^ (lf_position)on_load : 0;
    }
#pragma unroll
    for (int run = 1; run <= LF_HELD_BITS; ++run) {
#pragma unroll
      for (int stage = LF_HELD_BITS - 1; stage >= 0; --stage) {
        if (stage >= run || stage >= end - low || (run < LF_HELD_BITS && bits != LF_HELD_BITS))
          continue;
#pragma unroll
        for (int k = 0; k < LF_HELD; ++k) {
          const int step = (k >> run & 1) << stage;
          if ((k >> stage & 1) == 0)
            lf_exchange(keys, positions, k + step, k + (1 << stage) - step);
        }
      }
    }
#pragma unroll
    for (int k = 0; k < LF_HELD; ++k) {
      const int at = home + LF_IN_TILE(k << low);
      tile->keys[at] = keys[k] ^ (lf_key)on_store;
      if (LF_POSITIONED) tile->positions[at] = positions[k] ^ (lf_position)on_store;
    }
  }
  lf_local_barrier();
}

// For the whole group, which it waits for before and after.
LF_FN void lf_sort_tile(LF_LOCAL lf_tile* tile) {
  lf_local_barrier();
  LF_UNROLL_STAGES
  for (int bits = LF_HELD_BITS; bits <= LF_ROW_BITS; ++bits) {
    LF_UNROLL_STAGES
    for (int done = 0; done < LF_ROW_BITS; done += LF_HELD_BITS) {
      if (done < bits) lf_take_stages(tile, bits, max(bits - done - LF_HELD_BITS, 0), bits - done);
    }
  }
}
