// What all earlier tiles add up to, without a chain from each tile to the next.
//
// Tiles publish their totals as a tree of fan-out 32: level 1 has one total per 32 tiles, and so
// on. The base-32 digits of a tile's number name the totals that cover all before it, so it needs
// one warp-wide read per level, and combines them in an order that timing cannot change. Tiles are
// numbered in the order that they start, so those that it waits for are running.
//
// Given: lf_carry, lf_combine, lf_identity, and lf_carry_bits and its inverse.

enum { lf_levels = 7 };

// The start of the chain's scratch, all of which is zero at the launch.
struct lf_header {
  u32 next_tile;
  u32 ticket;
  i64 total;
};

// Each half of a total shares a word with a flag, so no fence is needed.
struct __align__(16) lf_entry {
  u64 low;
  u64 high;
};

LF_FN volatile lf_entry* lf_level(const lf_arguments* a, int level) {
  lf_entry* entries = (lf_entry*)(LF_ADDRESS(LF_CHAIN_WORD) + sizeof(lf_header));
  for (int below = 0; below < level; ++below) entries += LF_GROUPS >> 5 * below;
  return entries;
}

LF_FN void lf_publish(volatile lf_entry* entry, lf_carry total) {
  const u64 bits = lf_carry_bits(total);
  entry->low = bits << 32 | 1;
  entry->high = bits | 0xffffffffu;
}

// Every lane gets the same result.
LF_FN lf_carry lf_combine_warp(lf_carry own) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2)
    own = lf_combine(own, __shfl_xor_sync(~0u, own, distance));
  return own;
}

// For a whole warp: the totals at `level` that precede the tile's own within their group of 32.
LF_FN lf_carry lf_siblings(const lf_arguments* a, int tile, int level) {
  const int index = tile >> 5 * level;
  if (index % 32 == 0) return lf_identity();
  lf_carry own = lf_identity();
  if (LF_THREAD % 32 < index % 32) {
    const volatile lf_entry* entry = lf_level(a, level) + index / 32 * 32 + LF_THREAD % 32;
    u64 low, high;
    do {
      low = entry->low;
      high = entry->high;
    } while ((low & high & 1) == 0);
    own = lf_carry_of_bits(low >> 32 | (high & ~(u64)0xffffffffu));
  }
  return lf_combine_warp(own);
}

// For the whole group. Given its warp's total, gives each thread that of all elements before the
// warp.
LF_FN lf_carry lf_look_back(const lf_arguments* a, int tile, lf_carry warp_total) {
  __shared__ lf_carry of_warp[LF_THREADS / 32];
  __shared__ lf_carry of_level[lf_levels];
  const int warp = LF_THREAD / 32;
  const bool leads = LF_THREAD % 32 == 0;
  if (leads) of_warp[warp] = warp_total;
  __syncthreads();

  if (warp == 0) {
    lf_carry total = of_warp[0];
#pragma unroll
    for (int other = 1; other < LF_THREADS / 32; ++other) total = lf_combine(total, of_warp[other]);
      // The last tile under a node of the tree publishes that node too.
#pragma unroll 1
    for (int level = 0;; ++level) {
      const int index = tile >> 5 * level;
      if (leads) lf_publish(lf_level(a, level) + index, total);
      if (index % 32 != 31) break;
      total = lf_combine(lf_siblings(a, tile, level), total);
    }
  } else if (warp <= lf_levels) {
    const lf_carry earlier = lf_siblings(a, tile, warp - 1);
    if (leads) of_level[warp - 1] = earlier;
  }
  __syncthreads();

  lf_carry before = of_level[lf_levels - 1];
#pragma unroll
  for (int level = lf_levels - 2; level >= 0; --level) before = lf_combine(before, of_level[level]);
  for (int other = 0; other < warp; ++other) before = lf_combine(before, of_warp[other]);
  return before;
}
