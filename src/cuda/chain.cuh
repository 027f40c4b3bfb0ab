// The kernel of a pass with a scan or with selections. See gpu/kernels/pass.h for what it calls.
//
// A group takes one tile, and each warp a stretch of that. It computes the tile's terms into shared
// memory, learns the carry of all earlier tiles, and writes its results: one read of the input. By
// then those tiles have read theirs, so results may overwrite them.

#define LF_STRETCH (32 * LF_DEPTH * LF_WIDTH)
#define LF_TILE (LF_THREADS * LF_DEPTH * LF_WIDTH)

// The terms come first in shared memory. Those of a selection are its mask.
LF_FN void lf_terms_at(const char* stash, int position, lf_carry* terms) {
  u32 words[(LF_WIDTH * sizeof(lf_term) + 3) / 4];
  lf_read(words, stash, position, 1, sizeof(lf_term), 1, LF_WIDTH, true);
#pragma unroll
  for (int k = 0; k < LF_WIDTH; ++k)
    terms[k] = lf_term_of_bits(lf_unpack(words, sizeof(lf_term), k));
}

#if LF_SELECTS
// Gives the count up to the end of the warp's stretch.
LF_FN i64 lf_deliver(const lf_arguments* a, const lf_uniforms* uniforms, const char* stash,
                     i64 start, int stretch, i64 before) {
  const int lane = LF_THREAD % 32;
  int done = 0;
#pragma unroll 8
  for (int position = stretch + lane; position < stretch + LF_STRETCH; position += 32) {
    const bool keep = stash[position] != 0;
    const u32 kept = __ballot_sync(~0u, keep);
    if (keep) lf_move(a, stash, position, before + (done + __popc(kept & ((1u << lane) - 1))));
    done += __popc(kept);
  }
  return before + done;
}
#else
LF_FN i64 lf_deliver(const lf_arguments* a, const lf_uniforms* uniforms, const char* stash,
                     i64 start, int stretch, lf_carry before) {
  const i64 count = (i64)a->word[LF_COUNT_WORD];
  const int lane = LF_THREAD % 32;
  before = lf_combine(lf_init(a, uniforms), before);
#pragma unroll 4
  for (int vector = 0; vector < LF_DEPTH; ++vector) {
    const int position = stretch + (vector * 32 + lane) * LF_WIDTH;
    lf_carry running[LF_WIDTH];
    lf_terms_at(stash, position, running);
#pragma unroll
    for (int k = 1; k < LF_WIDTH; ++k) running[k] = lf_combine(running[k - 1], running[k]);
    lf_carry through = running[LF_WIDTH - 1];
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      const lf_carry earlier = __shfl_up_sync(~0u, through, distance);
      if (lane >= distance) through = lf_combine(earlier, through);
    }
    const lf_carry left = __shfl_up_sync(~0u, through, 1);
    const lf_carry own = lane == 0 ? before : lf_combine(before, left);
    before = lf_combine(before, __shfl_sync(~0u, through, 31));

    lf_carry results[LF_WIDTH];
#pragma unroll
    for (int k = 0; k < LF_WIDTH; ++k) {
      results[k] = k < LF_EXCLUSIVE
                       ? own
                       : lf_combine(own, running[k < LF_EXCLUSIVE ? 0 : k - LF_EXCLUSIVE]);
    }
    if (start + position + LF_WIDTH <= count) {
      lf_emit(a, results, start + position, LF_WIDTH);
    } else {
#pragma unroll
      for (int k = 0; k < LF_WIDTH - 1; ++k) {
        if (start + position + k < count) lf_emit(a, &results[k], start + position + k, 1);
      }
    }
  }
  return 0;
}
#endif

LF_KERNEL void lanefold_pass(const lf_arguments arguments) {
  __shared__ __align__(16) char stash[LF_TILE * LF_STASHED_BYTES];
  __shared__ int own_tile;
  const lf_arguments* a = &arguments;
  lf_header* header = (lf_header*)LF_ADDRESS(LF_CHAIN_WORD);
  if (LF_THREAD == 0) own_tile = (int)atomicAdd(&header->next_tile, 1);
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs);
  __syncthreads();

  const int tile = own_tile;
  const i64 count = (i64)a->word[LF_COUNT_WORD];
  const i64 start = (i64)tile * LF_TILE;
  const int stretch = LF_THREAD / 32 * LF_STRETCH;
  const int first = stretch + LF_THREAD % 32 * LF_WIDTH;
  if (start + stretch + LF_STRETCH <= count) {
    lf_inputs inputs[LF_DEPTH];
#pragma unroll
    for (int vector = 0; vector < LF_DEPTH; ++vector) {
      lf_load(a, &inputs[vector], start + first + vector * 32 * LF_WIDTH, LF_WIDTH);
    }
#pragma unroll
    for (int vector = 0; vector < LF_DEPTH; ++vector) {
      const int slot = vector * 32 * LF_WIDTH;
      lf_outputs outputs;
#pragma unroll
      for (int lane = 0; lane < LF_WIDTH; ++lane) {
        lf_element(a, &uniforms, &inputs[vector], &outputs, &runs, lane, slot + lane);
      }
      lf_store(a, &outputs, start + first + slot, LF_WIDTH);
      lf_stash(stash, &outputs, first + slot, LF_WIDTH);
    }
    lf_flush(&runs, start + first);
  } else {
#pragma unroll 1
    for (int position = stretch + LF_THREAD % 32; position < stretch + LF_STRETCH; position += 32) {
      ((lf_term*)stash)[position] = (lf_term)lf_identity();
      if (start + position >= count) continue;
      lf_inputs inputs;
      lf_outputs outputs;
      lf_load(a, &inputs, start + position, 1);
      lf_element(a, &uniforms, &inputs, &outputs, &runs, 0, 0);
      lf_store(a, &outputs, start + position, 1);
      lf_stash(stash, &outputs, position, 1);
      lf_flush(&runs, start + position);
    }
  }
  __syncwarp();

  lf_carry total = lf_identity();
#pragma unroll
  for (int vector = 0; vector < LF_DEPTH; ++vector) {
    lf_carry terms[LF_WIDTH];
    lf_terms_at(stash, first + vector * 32 * LF_WIDTH, terms);
#pragma unroll
    for (int k = 0; k < LF_WIDTH; ++k) total = lf_combine(total, terms[k]);
  }
  const lf_carry before = lf_look_back(a, tile, lf_combine_warp(total));
  const i64 kept = lf_deliver(a, &uniforms, stash, start, stretch, before);

  const bool ends = tile == LF_GROUPS - 1 && LF_THREAD == LF_THREADS - 1;
  if (ends) {
    header->total = kept;
    __threadfence();
  }
#if LF_HAS_FOLDS
  lf_states states = lf_states_of(&runs);
  if (lf_merge_grid(a, &states, tile)) lf_epilogue(a, &states);
#else
  if (ends) lf_epilogue(a, 0);
#endif
}
