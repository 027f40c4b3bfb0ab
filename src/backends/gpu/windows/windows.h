// The kernel of folds over sliding windows (planner/sliding.hpp), in a time that does not grow with
// their width. It only ever joins the parts of a window's own elements.
//
// A group takes a tile of each of LF_LINES lines, and a thread the LF_DEPTH windows that start in
// its chunk of the tile. Such a window is made of
//
//   the rest of the chunk, the later chunks of the same `lanes` threads,
//   the middle, which all windows of those threads have,
//   the earlier threads' tails, and the start of its own thread's tail,
//
// where a tail is the chunk moved by the width. A long middle is mostly whole blocks, whose parts
// earlier launches have left in the scratch: a block of level 1 is a tile, and one of level n + 1
// is as many blocks of level n.

#define LF_LANES (LF_THREADS / LF_LINES)
#define LF_TILE (LF_LANES * LF_DEPTH)

// A CPU compiles loops much faster.
#if LF_THREADS == 1
#define LF_UNROLL_CHUNK _Pragma("unroll 1")
#else
#define LF_UNROLL_CHUNK _Pragma("unroll")
#endif

#define LF_NO_PART(name) parts.name = name##_no_part();
#define LF_JOIN(name) a.name = name##_join(a.name, b.name);
#define LF_STATE_OF_PART(name) states.name = name##_state_of_part(parts.name);
#define LF_MOVE(name) parts.name = lf_extreme_moved(parts.name, distance, 1);

LF_FN lf_parts lf_no_parts(void) {
  lf_parts parts;
  LF_EACH_PART(LF_NO_PART)
  return parts;
}
LF_FN lf_parts lf_join_parts(lf_parts a, lf_parts b) {
  LF_EACH_PART(LF_JOIN)
  return a;
}
LF_FN lf_parts lf_moved(lf_parts parts, i64 distance) {
  LF_EACH_INDEXED_PART(LF_MOVE)
  return parts;
}
LF_FN lf_states lf_states_of_parts(lf_parts parts) {
  lf_states states;
  LF_EACH_PART(LF_STATE_OF_PART)
  return states;
}

// Memory is read and written in its own order. This hands each thread its chunk, and takes its
// results. The gaps keep both ways free of bank conflicts.
#define LF_STAGE_SIZE (LF_STAGES ? LF_THREADS * (LF_DEPTH + 1) : 1)
// Between the elements that one thread moves.
#define LF_GAP (LF_STAGES ? LF_LANES : 1)
// Neighbouring threads of many interleaved lines read and write together anyway.
#define LF_STAGES (LF_LANES > 1 && !(LF_INTERLEAVED && LF_LINES >= 32))
typedef union {
  lf_inputs inputs[LF_STAGE_SIZE];
  lf_results results[LF_STAGE_SIZE];
  lf_parts sides[2][LF_THREADS];
} lf_shared;

typedef struct {
  lf_place place;  // of the line's first element
  i64 number;
  i64 length;
  int own;   // among the group's lines
  int lane;  // among the line's threads
} lf_line;

LF_FN int lf_thread_of(const lf_line* line, int lane) {
  return LF_INTERLEAVED ? lane * LF_LINES + line->own : line->own * LF_LANES + lane;
}
// Of the `k`th of the elements that a thread moves, which are LF_LANES apart in the tile.
LF_FN int lf_staged_at(const lf_line* line, int k) {
  const int chunks = k * LF_LANES / LF_DEPTH;
  const u32 rest = k * LF_LANES % LF_DEPTH + line->lane;
  return lf_thread_of(line, rest / LF_DEPTH) * (LF_DEPTH + 1) + rest % LF_DEPTH +
         chunks * (LF_INTERLEAVED ? LF_LINES : 1) * (LF_DEPTH + 1);
}

LF_FN lf_place lf_place_of(const lf_line* line, int axis, i64 index, int shift) {
  lf_place place = line->place;
  place.along[axis] = (lf_size)index;
  place.shift = shift;
  return place;
}

LF_FN lf_parts lf_parts_of(const lf_arguments* a, const lf_uniforms* u, const lf_inputs* in,
                           i64 position) {
  lf_outputs out;
  lf_element(a, u, in, &out, 0, 0, 0, false);
  return lf_moved(out.parts, position);
}

// Loads a thread's share of the tile from `first` on. Past the line's end, where no window
// reaches, it repeats an element.
LF_FN void lf_load_tile(const lf_arguments* a, const lf_line* line, i64 first, lf_inputs* in) {
  first = min(first + line->lane * (LF_STAGES ? 1 : LF_DEPTH), line->length - 1);
  const int left = (int)min(line->length - 1 - first, (i64)LF_TILE);
  if (left >= (LF_DEPTH - 1) * LF_GAP) {
    LF_UNROLL_CHUNK
    for (int k = 0; k < LF_DEPTH; ++k)
      lf_load(a, &in[k], lf_place_of(line, LF_RANK - 1, first, k * LF_GAP), 1);
    return;
  }
  LF_UNROLL_CHUNK
  for (int k = 0; k < LF_DEPTH; ++k)
    lf_load(a, &in[k], lf_place_of(line, LF_RANK - 1, first, min(k * LF_GAP, left)), 1);
}

// Exchanges those shares for the threads' chunks.
LF_FN void lf_take_chunk(const lf_line* line, LF_LOCAL lf_shared* s, lf_inputs* in) {
  if (!LF_STAGES) return;
  LF_UNROLL_CHUNK
  for (int k = 0; k < LF_DEPTH; ++k) s->inputs[lf_staged_at(line, k)] = in[k];
  lf_local_barrier();
  LF_UNROLL_CHUNK
  for (int k = 0; k < LF_DEPTH; ++k) in[k] = s->inputs[LF_THREAD * (LF_DEPTH + 1) + k];
  lf_local_barrier();
}

// The parts of a line's blocks of a level from 1 on.
LF_FN LF_GLOBAL lf_parts* lf_blocks_of(const lf_arguments* a, const lf_line* line, int level) {
  i64 earlier = 0;
  u64 blocks = (u64)line->length / LF_TILE;
  for (; level > 1; --level, blocks /= LF_TILE) earlier += blocks;
  return (LF_GLOBAL lf_parts*)LF_ADDRESS(LF_SCRATCH_WORD) + earlier * LF_LAUNCH->lines +
         line->number * blocks;
}

// One of `lanes` threads' share of the elements from `low` to before `high`, or of those blocks.
LF_FN lf_parts lf_fold_range(const lf_arguments* a, const lf_uniforms* u, const lf_line* line,
                             int lanes, int level, i64 low, i64 high) {
  lf_parts all = lf_no_parts();
  const i64 first = low + (line->lane & (lanes - 1));
  const int count = (int)(high - first);
  if (level > 0) {
    const LF_GLOBAL lf_parts* blocks = lf_blocks_of(a, line, level) + first;
    for (int k = 0; k < count; k += lanes) all = lf_join_parts(all, blocks[k]);
    return all;
  }
  for (int done = 0; done < count; done += LF_LOADS * lanes) {
    lf_inputs in[LF_LOADS];
    LF_UNROLL_CHUNK
    for (int k = 0; k < LF_LOADS; ++k)
      lf_load(a, &in[k], lf_place_of(line, LF_RANK - 1, first, min(done + k * lanes, count - 1)),
              1);
    LF_UNROLL_CHUNK
    for (int k = 0; k < LF_LOADS; ++k) {
      const int at = done + k * lanes;
      if (at < count) all = lf_join_parts(all, lf_parts_of(a, u, &in[k], first + at));
    }
  }
  return all;
}

// The same for a range of any length, which goes up to the highest level that it has blocks of.
LF_FN lf_parts lf_fold_levels(const lf_arguments* a, const lf_uniforms* u, const lf_line* line,
                              int lanes, int level, int top, i64 low, i64 high) {
  lf_parts all = lf_no_parts();
#pragma unroll 1
  while (low < high) {
    const i64 first_block = (low + LF_TILE - 1) & -(i64)LF_TILE;
    const i64 end_block = high & -(i64)LF_TILE;
    i64 from = low;
    i64 to = high;
    if (level == top || first_block >= end_block) {
      low = high;
    } else if (low < first_block) {
      low = to = first_block;
    } else {
      high = from = end_block;
    }
    all = lf_join_parts(all, lf_fold_range(a, u, line, lanes, level, from, to));
    if (low < high && low == first_block && high == end_block) {
      low /= LF_TILE;
      high /= LF_TILE;
      ++level;
    }
  }
  return all;
}

// For the whole group: swaps two parts with the thread whose number differs in that bit.
LF_FN void lf_swap_sides(LF_LOCAL lf_shared* s, int bit, lf_parts* sides) {
#ifdef __CUDA_ARCH__
  if (bit < 32 && LF_THREADS >= 32) {
    u32 words[(2 * sizeof(lf_parts) + 3) / 4];
    memcpy(words, sides, 2 * sizeof(lf_parts));
#pragma unroll
    for (u32& word : words) word = __shfl_xor_sync(~0u, word, bit);
    memcpy(sides, words, 2 * sizeof(lf_parts));
    return;
  }
#endif
  s->sides[0][LF_THREAD] = sides[0];
  s->sides[1][LF_THREAD] = sides[1];
  lf_local_barrier();
  sides[0] = s->sides[0][LF_THREAD ^ bit];
  sides[1] = s->sides[1][LF_THREAD ^ bit];
  lf_local_barrier();
}

// For the whole group. Gives all the `lanes` threads' `middle`, with the `head` of the later ones
// and the `tail` of the earlier ones.
LF_FN lf_parts lf_join_lanes(const lf_line* line, LF_LOCAL lf_shared* s, int lanes, lf_parts head,
                             lf_parts middle, lf_parts tail) {
  head = lf_join_parts(head, middle);
  tail = lf_join_parts(tail, middle);
#pragma unroll 1
  for (int distance = 1; LF_LANES > 1 && distance < lanes; distance *= 2) {
    lf_parts other[2] = {head, tail};
    lf_swap_sides(s, LF_INTERLEAVED ? distance * LF_LINES : distance, other);
    middle = lf_join_parts(middle, (line->lane & distance) == 0 ? other[0] : other[1]);
    head = lf_join_parts(head, other[0]);
    tail = lf_join_parts(tail, other[1]);
  }
  return middle;
}

LF_FN lf_results lf_finish_window(const lf_arguments* a, const lf_line* line, lf_parts parts,
                                  i64 position, i64 window) {
  const lf_states states = lf_states_of_parts(lf_moved(parts, -position));
  lf_results results;
  lf_epilogue(a, &states, 0,
              lf_place_of(line, LF_SLIDING_AXIS, min(window, LF_LAUNCH->windows - 1), 0), &results);
  return results;
}

LF_FN void lf_store_staged(const lf_arguments* a, const lf_line* line, const LF_LOCAL lf_shared* s,
                           i64 first, int k) {
  const lf_results results = s->results[lf_staged_at(line, k)];
  lf_store_results(a, &results,
                   lf_place_of(line, LF_SLIDING_AXIS, first + line->lane, k * LF_LANES));
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_LOCAL lf_shared shared;
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms u;
  lf_runs unused;
  lf_begin(a, &u, &unused, 0);

  // Neighbouring groups take what is near in memory.
  const u32 sets = (u32)((LF_LAUNCH->lines + LF_LINES - 1) / LF_LINES);
  const u32 tiles = (u32)LF_GROUPS / sets;
  const u32 set = LF_INTERLEAVED ? (u32)LF_GROUP % sets : (u32)LF_GROUP / tiles;
  const i64 tile = LF_INTERLEAVED ? (u32)LF_GROUP / sets : (u32)LF_GROUP % tiles;
  lf_line line;
  line.own = LF_INTERLEAVED ? LF_THREAD % LF_LINES : LF_THREAD / LF_LANES;
  line.lane = LF_INTERLEAVED ? LF_THREAD / LF_LINES : LF_THREAD % LF_LANES;
  const bool exists = (i64)set * LF_LINES + line.own < LF_LAUNCH->lines;
  line.number = min((i64)set * LF_LINES + line.own, LF_LAUNCH->lines - 1);
  line.length = (LF_LAUNCH->windows - 1) * LF_LAUNCH->step + LF_LAUNCH->width;
  const i64 outer = LF_SLIDING_AXIS == 0                     ? 0
                    : LF_SLIDING_AXIS == LF_SEGMENT_RANK - 1 ? line.number
                                                             : line.number / LF_LAUNCH->inner;
  line.place = lf_locate(
      a, (line.number + outer * LF_LAUNCH->inner * (LF_LAUNCH->windows - 1)) * LF_LAUNCH->width);

  const int level = (int)LF_LAUNCH->level;
  const int lanes = (int)LF_LAUNCH->lanes;
  const i64 first = tile * LF_TILE;
  const i64 chunk = first + line.lane * LF_DEPTH;
  const i64 start = first + (line.lane & -lanes) * LF_DEPTH;
  // A group waits twice for memory, so it asks for a later group's tail. An H200 gains 8%.
  if (level == 0 && !LF_INTERLEAVED && LF_LAUNCH->width > LF_DEPTH) {
    const i64 ahead = chunk + LF_LAUNCH->width + (1 << 19);
    if (ahead < line.length) lf_ask(a, lf_place_of(&line, LF_RANK - 1, ahead, 0));
  }
  lf_parts middle = lf_fold_levels(
      a, &u, &line, lanes, max(level - 1, 0), level > 0 ? level - 1 : (int)LF_LAUNCH->levels,
      level > 0 ? first : start + lanes * LF_DEPTH,
      level > 0 ? first + LF_TILE : min(start + LF_LAUNCH->width, line.length));
  lf_parts ends[LF_DEPTH];
  lf_parts head = lf_no_parts();
  lf_parts tail = head;
  if (level == 0) {
    lf_inputs in[2][LF_DEPTH];
    lf_load_tile(a, &line, first, in[0]);
    lf_load_tile(a, &line, first + LF_LAUNCH->width, in[1]);
    lf_take_chunk(&line, &shared, in[0]);
    LF_UNROLL_CHUNK
    for (int k = LF_DEPTH - 1; k >= 0; --k) {
      const lf_parts own = lf_parts_of(a, &u, &in[0][k], chunk + k);
      ends[k] = head = k == LF_DEPTH - 1 ? own : lf_join_parts(head, own);
    }
    lf_take_chunk(&line, &shared, in[1]);
    LF_UNROLL_CHUNK
    for (int k = 0; k < LF_DEPTH; ++k) {
      if (k > 0) ends[k] = lf_join_parts(ends[k], tail);
      const lf_parts own = lf_parts_of(a, &u, &in[1][k], chunk + LF_LAUNCH->width + k);
      tail = k == 0 ? own : lf_join_parts(tail, own);
    }
  }
  middle = lf_join_lanes(&line, &shared, lanes, head, middle, tail);
  if (level > 0) {
    if (exists && line.lane == 0) lf_blocks_of(a, &line, level)[tile] = middle;
    return;
  }

#if LF_STEPS
  i64 window = (chunk + LF_LAUNCH->step - 1) / LF_LAUNCH->step;
  LF_UNROLL_CHUNK
  for (int k = 0; k < LF_DEPTH; ++k) {
    if (window * LF_LAUNCH->step != chunk + k || window >= LF_LAUNCH->windows || !exists) continue;
    const lf_results results =
        lf_finish_window(a, &line, lf_join_parts(ends[k], middle), chunk + k, window);
    lf_store_results(a, &results, lf_place_of(&line, LF_SLIDING_AXIS, window++, 0));
  }
#elif !LF_STAGES
  const int left = exists ? (int)min(LF_LAUNCH->windows - chunk, (i64)LF_DEPTH) : 0;
  LF_UNROLL_CHUNK
  for (int k = 0; k < LF_DEPTH; ++k) {
    if (k >= left) break;
    const lf_results results =
        lf_finish_window(a, &line, lf_join_parts(ends[k], middle), chunk + k, chunk + k);
    lf_store_results(a, &results, lf_place_of(&line, LF_SLIDING_AXIS, chunk, k));
  }
#else
  LF_UNROLL_CHUNK
  for (int k = 0; k < LF_DEPTH; ++k) {
    shared.results[LF_THREAD * (LF_DEPTH + 1) + k] =
        lf_finish_window(a, &line, lf_join_parts(ends[k], middle), chunk + k, chunk + k);
  }
  lf_local_barrier();
  const int left = exists ? (int)min(LF_LAUNCH->windows - first - line.lane, (i64)LF_TILE) : 0;
  if (left > LF_TILE - LF_LANES) {
    LF_UNROLL_CHUNK
    for (int k = 0; k < LF_DEPTH; ++k) lf_store_staged(a, &line, &shared, first, k);
  } else {
#pragma unroll 1
    for (int k = 0; k * LF_LANES < left; ++k) lf_store_staged(a, &line, &shared, first, k);
  }
#endif
}
