// What all earlier tiles add up to, without a chain from each tile to the next.
//
// Tiles publish their totals as a tree of fan-out 32: level 1 has one total per 32 tiles, and so
// on. A tile covers all before it with a set of totals that follows from its number, and combines
// them in an order that timing cannot change. A node appears microseconds after its last tile, so
// the nearest 128 tiles or more are read one by one, and likewise the nearest 32 nodes. On an H200
// that takes a tenth off a scan.
//
// A GPU starts the groups of a launch in order, so those that a tile waits for are running. CUB's
// scans rely on the same.
//
// Given: lf_carry, lf_combine, lf_identity, and lf_carry_word and its inverse.

// Of a group's warps, the last reads the levels from 2 up, two read level 1, and the others level
// 0.
enum { lf_prefix_warps = LF_THREADS / 32, lf_near_warps = lf_prefix_warps - 3 };

// The start of the prefix operation's scratch, all of which is zero at the launch.
struct lf_header {
  u32 ticket;
  i64 total;
};

// Each half of a total's words shares a word with a flag, so no fence is needed.
enum { lf_carry_words = 1 + LF_LONG_CARRY };
struct __align__(16) lf_entry {
  u64 halves[lf_carry_words][2];
};

// Each level after the first has the room that level 1 needs.
LF_FN lf_entry* lf_entry_at(const lf_arguments* a, u32 level, u32 index) {
  const u32 first = level == 0 ? 0 : gridDim.x + (level - 1) * (gridDim.x / 32 + 1);
  return (lf_entry*)(LF_ADDRESS(LF_PREFIX_WORD) + sizeof(lf_header)) + (first + index);
}

LF_FN void lf_publish(lf_entry* entry, lf_carry total) {
#pragma unroll
  for (int k = 0; k < lf_carry_words; ++k) {
    const u64 bits = lf_carry_word(total, k);
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(entry->halves[k]),
                 "l"(bits << 32 | 1), "l"(bits | 0xffffffffu));
  }
}

// For a whole warp, which leaves the loop together: if it could split, the compiler would make a
// second copy of every later shuffle.
LF_FN lf_carry lf_await(const lf_entry* entry, bool wanted) {
  u64 words[lf_carry_words] = {};
  for (bool has_all = !wanted;;) {
    if (!has_all) {
      has_all = true;
#pragma unroll
      for (int k = 0; k < lf_carry_words; ++k) {
        u64 low;
        u64 high;
        asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(low), "=l"(high)
                     : "l"(entry->halves[k]));
        has_all &= ((u32)(low & high) & 1) != 0;
        words[k] = low >> 32 | (high & ~(u64)0xffffffffu);
      }
    }
    if (lf_whole_warp(has_all)) break;
    __nanosleep(300);  // so that the reads do not hold up the write that they wait for
  }
  return wanted ? lf_carry_of_words(words) : lf_identity();
}

// Every lane gets the same result.
LF_FN lf_carry lf_combine_warp(lf_carry own) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2)
    own = lf_combine(own, __shfl_xor_sync(~0u, own, distance));
  return own;
}

// For a whole warp: the total of the entries at `level` from `first` on, up to 32 and before `end`.
LF_FN lf_carry lf_gather(const lf_arguments* a, u32 level, u32 first, u32 end) {
  if (first >= end) return lf_identity();
  const u32 index = first + threadIdx.x % 32;
  return lf_combine_warp(lf_await(lf_entry_at(a, level, index), index < end));
}

// For the whole group. Given its warp's total, publishes the tile's, and gives each thread that of
// the tile's earlier warps.
LF_FN lf_carry lf_announce(const lf_arguments* a, lf_carry warp_total) {
  __shared__ lf_carry of_warp[lf_prefix_warps];
  const u32 warp = lf_warp();
  if (threadIdx.x % 32 == 0) of_warp[warp] = warp_total;
  __syncthreads();
  lf_carry before = lf_identity();
  lf_carry total = of_warp[0];
#pragma unroll
  for (int other = 1; other < lf_prefix_warps; ++other) {
    if (other == warp) before = total;
    total = lf_combine(total, of_warp[other]);
  }
  if (warp == 0) {
    // The last tile under a node of the tree publishes that node too.
#pragma unroll 1
    for (u32 level = 0, index = blockIdx.x;; ++level, index /= 32) {
      if (threadIdx.x == 0) lf_publish(lf_entry_at(a, level, index), total);
      if (index % 32 != 31) break;
      total = lf_combine(lf_gather(a, level, index - 31, index), total);
    }
  }
  return before;
}

// For the whole group, after lf_announce. Gives the total of all earlier tiles.
LF_FN lf_carry lf_look_back(const lf_arguments* a) {
  __shared__ lf_carry of_warp[lf_prefix_warps];
  const u32 warp = lf_warp();
  // Where the totals that are used end, at levels 1 and 2.
  const u32 nodes = max(blockIdx.x / 32, lf_near_warps - 1) - (lf_near_warps - 1);
  const u32 higher = max(nodes / 32, 1) - 1;
  lf_carry own = lf_identity();
  if (warp < lf_prefix_warps - 1) {
    const bool near = warp < lf_near_warps;
    own = lf_gather(a, near ? 0 : 1, 32 * (near ? nodes + warp : higher + warp - lf_near_warps),
                    near ? blockIdx.x : nodes);
  } else {
#pragma unroll 1
    for (u32 level = 2, end = higher; end > 0; ++level, end /= 32)
      own = lf_combine(lf_gather(a, level, end / 32 * 32, end), own);
  }
  if (threadIdx.x % 32 == 0) of_warp[warp] = own;
  __syncthreads();
  lf_carry before = of_warp[0];
#pragma unroll
  for (int other = 1; other < lf_prefix_warps; ++other) before = lf_combine(before, of_warp[other]);
  return before;
}
