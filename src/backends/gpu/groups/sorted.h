// The kernel of folds by group, whose labels come sorted, with their positions. It takes any fold.
//
// The sorted list is cut at every multiple of 2^bits and between groups. A thread folds one such
// piece of one segment. Later launches merge each group's pieces, 32 at a time, until one is left.
// Piece `p` of group `g` has the slot `p + g`, which no other has since both only rise.

// The first place in the list with this label or a larger one.
LF_FN i64 lf_start_of(const lf_arguments* a, i64 label) {
  i64 place = 0;
  for (i64 left = LF_LAUNCH->length; left > 0; left /= 2)
    place += lf_sorted_labels(a)[place + left / 2] < label ? left - left / 2 : 0;
  return place;
}

LF_FN lf_states lf_fold_piece(const lf_arguments* a, i64 segment, i64 low, i64 high) {
  lf_uniforms u;
  lf_runs runs;
  lf_begin(a, &u, &runs, 0);
  const lf_place start = lf_locate(a, segment * LF_LAUNCH->length);
  for (i64 first = low; first < high; first += LF_DEPTH) {
    i64 positions[LF_DEPTH];
    lf_inputs in[LF_DEPTH];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) positions[k] = lf_order(a)[min(first + k, high - 1)];
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      lf_place place = start;
      place.flat += positions[k];
      lf_split(a, &place, positions[k], LF_SEGMENT_RANK, LF_RANK);
      lf_load(a, &in[k], place, 1);
    }
#pragma unroll
    for (int k = 0; k < LF_DEPTH; ++k) {
      if (first + k >= high) break;
      lf_outputs out;
      lf_element(a, &u, &in[k], &out, &runs, 0, LF_INDEXED ? 0 : k, false);
      if (LF_INDEXED) lf_flush(&runs, positions[k]);
    }
    if (!LF_INDEXED) lf_flush(&runs, 0);
  }
  return low < high ? lf_states_of(&runs) : lf_start();
}

LF_FN void lf_fold_slot(const lf_arguments* a, i64 segment, i64 slot) {
  const LF_GLOBAL i64* starts = LF_SCRATCH(i64, starts);
  const int bits = (int)LF_LAUNCH->bits;
  const bool is_last = LF_LAUNCH->length >> bits == 0;
  i64 group = is_last ? slot : 0;
  for (i64 left = is_last ? 0 : LF_LAUNCH->count; left > 1; left -= left / 2) {
    const i64 middle = group + left / 2;
    group = middle + (starts[middle] >> bits) <= slot ? middle : group;
  }
  const i64 low = max(starts[group], (slot - group) << bits);
  const i64 high = min(starts[group + 1], (slot - group + 1) << bits);

  lf_states states = lf_start();
  if (LF_LAUNCH->source_slots == 0) {
    states = lf_fold_piece(a, segment, low, high);
  } else if (low < high) {
    const LF_GLOBAL lf_states* source = LF_SCRATCH(lf_states, source) + segment;
    for (i64 piece = low >> LF_LAUNCH->source_bits; piece <= (high - 1) >> LF_LAUNCH->source_bits;
         ++piece)
      states = lf_merge(states, source[(piece + group) * LF_LAUNCH->segments]);
  }
  if (is_last) {
    lf_write_states(a, &states, lf_locate(a, segment * LF_LAUNCH->length),
                    group * LF_LAUNCH->state_step);
  } else {
    LF_SCRATCH(lf_states, target)[slot * LF_LAUNCH->segments + segment] = states;
  }
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  const bool finds_starts = LF_LAUNCH->step == lf_find_starts;
  const i64 tasks = finds_starts ? LF_LAUNCH->count + 1 : LF_LAUNCH->slots * LF_LAUNCH->segments;
  const i64 step = (i64)LF_GROUPS * LF_THREADS;
  for (i64 task = (i64)LF_GROUP * LF_THREADS + LF_THREAD; task < tasks; task += step) {
    if (finds_starts) {
      LF_SCRATCH(i64, starts)[task] = lf_start_of(a, task);
    } else {
      // Neighbouring threads take what is near in memory.
      const i64 inner = LF_INTERLEAVED ? LF_LAUNCH->segments : LF_LAUNCH->slots;
      lf_fold_slot(a, LF_INTERLEAVED ? task % inner : task / inner,
                   LF_INTERLEAVED ? task / inner : task % inner);
    }
  }
}
