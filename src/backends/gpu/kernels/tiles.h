// The kernel of a flat pass with a transposed operand or a stencil. See pass.h for what the
// generator supplies.
//
// A thread takes a vector of the last axis from each of LF_DEPTH rows, which are neighbours along
// LF_DEPTH_AXIS. It loads an operand whose memory runs along that axis in vectors too, and so
// transposes it in registers. A group is LF_COLUMNS threads wide, and has the others along
// LF_ROW_AXIS.
//
// From LF_TILES_WORD on are the number of tiles, the length of each axis, and what lf_split_by
// needs to number the tiles.

#define LF_LENGTH(axis) ((lf_size)a->word[LF_TILES_WORD + 1 + (axis)])

LF_FN lf_place lf_row_of(const lf_arguments* a, lf_place place, int row) {
  place.along[LF_DEPTH_AXIS] += row;
  place.flat = place.along[0];
#pragma unroll
  for (int axis = 1; axis < LF_RANK; ++axis)
    place.flat = place.flat * LF_LENGTH(axis) + place.along[axis];
  return place;
}

// Its elements are a batch of their own if `alone`, and otherwise the `row`th part of one.
LF_FN lf_outputs lf_take_row(const lf_arguments* a, const lf_uniforms* uniforms,
                             const lf_inputs* inputs, lf_runs* runs, lf_place place, int row,
                             bool alone) {
  lf_outputs outputs;
#pragma unroll
  for (int lane = 0; lane < LF_WIDTH; ++lane)
    lf_element(a, uniforms, inputs, &outputs, runs, lane, (alone ? 0 : row * LF_WIDTH) + lane,
               false);
  if (alone) lf_flush(runs, place.flat);
  return outputs;
}

// Takes a thread's LF_DEPTH rows. In pairs, it takes none if there is doubt of them.
LF_FN bool lf_takes_rows(const lf_arguments* a, const lf_uniforms* uniforms, lf_runs* runs,
                         lf_place first) {
  lf_inputs inputs[LF_DEPTH];
#pragma unroll
  for (int lane = 0; lane < LF_WIDTH; ++lane)
    lf_load_column(a, inputs, lf_row_of(a, first, 0), lane);
    // A row may take a stencil's tap from the next.
#pragma unroll
  for (int row = LF_DEPTH - 1; row >= 0; --row)
    lf_load_row(a, &inputs[row], lf_row_of(a, first, row), LF_WIDTH, row == LF_DEPTH - 1);
  if (LF_BRANCHES) lf_loads_first();
#if LF_PAIRS
  lf_runs trial = lf_trial_of(runs);
  lf_runs* taker = &trial;
#else
  lf_runs* taker = runs;
#endif
  lf_outputs outputs[LF_DEPTH];
#pragma unroll
  for (int row = 0; row < LF_DEPTH; ++row) {
    const lf_place place = lf_row_of(a, first, row);
    outputs[row] = lf_take_row(a, uniforms, &inputs[row], taker, place, row, LF_INDEXED);
    if (!LF_PAIRS) lf_store(a, &outputs[row], place, LF_WIDTH);
  }
  if (!LF_INDEXED) lf_flush(taker, 0);
#if LF_PAIRS
  if (trial.doubt) return false;
#pragma unroll
  for (int row = 0; row < LF_DEPTH; ++row)
    lf_store(a, &outputs[row], lf_row_of(a, first, row), LF_WIDTH);
  lf_accept(runs, &trial, 0);
#endif
  return true;
}

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_DIGITS(digits);
  LF_PROLOGUE
  const lf_arguments* a = &arguments;
  lf_uniforms uniforms;
  lf_runs runs;
  lf_begin(a, &uniforms, &runs, digits);

  enum { warps_across = LF_COLUMNS / LF_WARP_COLUMNS, warp_rows = 32 / LF_WARP_COLUMNS };
  const int warp = LF_THREAD / 32;
  const int column = warp % warps_across * LF_WARP_COLUMNS + LF_THREAD % LF_WARP_COLUMNS;
  const int level = warp / warps_across * warp_rows + LF_THREAD % 32 / LF_WARP_COLUMNS;
  // OpenCL merges in a launch that has no elements.
  const i64 tiles = a->word[LF_COUNT_WORD] == 0 ? 0 : (i64)a->word[LF_TILES_WORD];
#pragma unroll 1
  for (i64 tile = LF_GROUP; tile < tiles; tile += LF_GROUPS) {
    lf_place first;
    lf_split_by(a->word + LF_TILES_WORD + 1 + LF_RANK, &first, (lf_size)tile, 0, LF_RANK);
    first.along[LF_RANK - 1] = (first.along[LF_RANK - 1] * LF_COLUMNS + column) * LF_WIDTH;
    first.along[LF_ROW_AXIS] = first.along[LF_ROW_AXIS] * (LF_THREADS / LF_COLUMNS) + level;
    first.along[LF_DEPTH_AXIS] *= LF_DEPTH;
    const bool inside = first.along[LF_RANK - 1] < LF_LENGTH(LF_RANK - 1) &&
                        first.along[LF_ROW_AXIS] < LF_LENGTH(LF_ROW_AXIS);
    const lf_size rows = inside ? LF_LENGTH(LF_DEPTH_AXIS) - first.along[LF_DEPTH_AXIS] : 0;
    if (rows >= LF_DEPTH && lf_takes_rows(a, &uniforms, &runs, first)) continue;
#pragma unroll 1
    for (int row = 0; row < rows && row < LF_DEPTH; ++row) {
      const lf_place place = lf_row_of(a, first, row);
      lf_inputs inputs;
      lf_load(a, &inputs, place, LF_WIDTH);
      const lf_outputs outputs = lf_take_row(a, &uniforms, &inputs, &runs, place, 0, true);
      lf_store(a, &outputs, place, LF_WIDTH);
    }
  }

#if LF_HAS_FOLDS
  lf_end_pairs(&runs, 0);
  lf_states states = lf_states_of(&runs);
  if (lf_merge_grid(a, &states, digits)) lf_epilogue(a, &states, digits);
#endif
}
