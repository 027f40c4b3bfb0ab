// The kernel of a pass that takes each segment in one go, in one phase or several. See pass.h for
// what the generator supplies.
//
// A subgroup of LF_SUBGROUP threads has a row. That is part of a group, a group, or a cluster of
// LF_CLUSTER groups. If LF_HELD, LF_DEPTH vectors in each thread's registers are the whole row.
// Otherwise each phase goes through the row anew, and later ones find it in the cache.
// If LF_PEELS, the elements before and after a row's aligned vectors go one to a thread.
//
// After a phase with folds, one thread has their merged states. It runs that part of the epilogue,
// and gives the others the values that later phases read. Every thread runs every phase, since a
// subgroup may need barriers; those past the last row take that one again, and store nothing.

#define LF_ROWS (LF_THREADS * LF_CLUSTER / LF_SUBGROUP)
#define LF_PITCH (LF_SUBGROUP * LF_WIDTH)

typedef struct {
  lf_place start;
  lf_size length;
  lf_size first;  // the position of this thread's first vector
  lf_size end;    // of the row's whole vectors
  lf_size edge;   // the position of this thread's element outside those, or -1
  bool live;
} lf_row;

LF_FN lf_place lf_in_row(const lf_arguments* a, const lf_row* row, lf_size position) {
  lf_place place = row->start;
  place.flat += position;
  lf_split(a, &place, position, LF_SEGMENT_RANK, LF_RANK);
  return place;
}

// How many of a batch's vectors are known to be in the row. One that is held can lack only its last
// vector, except in a batch of passes.
#define LF_WHOLE_VECTORS (!LF_HELD ? 1 : LF_TABLE_WORDS > 0 ? 0 : LF_DEPTH - 1)

// Of a batch of vectors that are loaded, of which this thread has had `done` before.
LF_FN void lf_add_vectors(const lf_arguments* a, const lf_uniforms* uniforms, const lf_row* row,
                          lf_size done, lf_inputs* inputs, lf_outputs* outputs, lf_runs* runs) {
  const lf_size first = row->first + done * LF_PITCH;
#pragma unroll
  for (int k = 0; k < LF_DEPTH; ++k) {
    if (k >= LF_WHOLE_VECTORS && first + k * LF_PITCH >= row->end) continue;
    const lf_place place = lf_in_row(a, row, first + k * LF_PITCH);
    lf_load_cached(a, &inputs[k], place, LF_WIDTH);
#pragma unroll
    for (int lane = 0; lane < LF_WIDTH; ++lane)
      lf_element(a, uniforms, &inputs[k], &outputs[k], runs, lane, k * LF_WIDTH + lane, false);
    if (uniforms->phase == LF_PHASES - 1 && row->live) lf_store(a, &outputs[k], place, LF_WIDTH);
  }
  if (LF_WHOLE_VECTORS > 0 || first < row->end) lf_flush(runs, done * LF_WIDTH, uniforms->phase);
}

LF_FN void lf_take_vectors(const lf_arguments* a, const lf_uniforms* uniforms, const lf_row* row,
                           lf_size done, lf_inputs* inputs, lf_outputs* outputs, lf_runs* runs) {
#pragma unroll
  for (int k = 0; k < LF_DEPTH; ++k) {
    const lf_size position = row->first + (done + k) * LF_PITCH;
    lf_load_streamed(
        a, &inputs[k],
        lf_in_row(a, row,
                  k < LF_WHOLE_VECTORS || position < row->end ? position : row->end - LF_WIDTH),
        LF_WIDTH, uniforms->phase);
  }
  if (LF_BRANCHES) lf_loads_first();
#if LF_PAIRS
  if (lf_has_pairs(uniforms->phase)) {
    lf_runs trial = lf_trial_of(runs);
    lf_add_vectors(a, uniforms, row, done, inputs, outputs, &trial);
    if (!trial.doubt) return lf_accept(runs, &trial, uniforms->phase);
  }
#endif
  lf_add_vectors(a, uniforms, row, done, inputs, outputs, runs);
}

LF_FN void lf_take_edge(const lf_arguments* a, const lf_uniforms* uniforms, const lf_row* row,
                        lf_inputs* inputs, lf_outputs* outputs, lf_runs* runs) {
  if (row->edge < 0) return;
  const lf_place place = lf_in_row(a, row, row->edge);
  lf_load_cached(a, inputs, place, 1);
  lf_element(a, uniforms, inputs, outputs, runs, 0, 0, false);
  if (uniforms->phase == LF_PHASES - 1 && row->live) lf_store(a, outputs, place, 1);
  lf_flush(runs, 0, uniforms->phase);
}

#ifdef LF_EXTREME_STATE
// A thread numbers its own elements from 0, which this turns into a position in the row.
LF_FN lf_extreme lf_extreme_placed(lf_extreme e, i64 first, int width, int threads) {
  return lf_extreme_moved(e, first + e.index % width * (1 - threads), threads);
}
#endif

#define LF_END_RUN(type, name) \
  if (name##_phase == phase)   \
    states.name = name##_placed(name##_state(&runs.name), row.first, LF_WIDTH, LF_SUBGROUP);

#define LF_RUN_PHASE(number)                                                                      \
  {                                                                                               \
    const int phase = uniforms.phase = number;                                                    \
    if (LF_PEELS)                                                                                 \
      lf_load_streamed(a, &inputs[LF_DEPTH], lf_in_row(a, &row, max(row.edge, (lf_size)0)), 1,    \
                       phase);                                                                    \
    LF_EACH_STAGED_LOAD(LF_LOAD_STAGED)                                                           \
    if (LF_HELD) lf_take_vectors(a, &uniforms, &row, 0, inputs, outputs, &runs);                  \
    _Pragma("unroll 1") for (lf_size done = 0; !LF_HELD && row.first + done * LF_PITCH < row.end; \
                             done += LF_DEPTH)                                                    \
        lf_take_vectors(a, &uniforms, &row, done, inputs, outputs, &runs);                        \
    if (LF_PEELS) lf_take_edge(a, &uniforms, &row, &inputs[LF_DEPTH], &outputs[LF_DEPTH], &runs); \
    if (phase < LF_FOLD_PHASES) {                                                                 \
      lf_end_pairs(&runs, phase);                                                                 \
      LF_EACH_STATE(LF_END_RUN)                                                                   \
      if (lf_merge_row(&states, phase))                                                           \
        lf_epilogue(a, &states, digits, row.start, &uniforms, row.live&& lane == 0);              \
      if (phase < LF_PHASES - 1) lf_share_values(&uniforms, phase);                               \
    }                                                                                             \
  }

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_DECLARE_DIGITS(digits);
  LF_PROLOGUE
  LF_ROW_PROLOGUE
#if LF_STAGED_BYTES > 0
  LF_DECLARE_LOCAL uint4 stages[LF_THREADS * lf_stage_vectors];
#endif
  const lf_arguments* a = &arguments;
  const lf_size segments = (lf_size)a->word[LF_LAUNCH_WORD];
  const int lane = (LF_GROUP % LF_CLUSTER * LF_THREADS + LF_THREAD) % LF_SUBGROUP;
#pragma unroll 1
  for (i64 turn = (i64)(LF_GROUP / LF_CLUSTER) * LF_ROWS; turn < segments;
       turn += (i64)LF_GROUPS * LF_ROWS) {
    lf_begin_row();
    const lf_size wanted = (lf_size)turn + LF_THREAD / LF_SUBGROUP;
    lf_row row;
#ifdef LF_FIXED_LENGTH
    row.length = LF_FIXED_LENGTH;
#else
    row.length = (lf_size)a->word[LF_LAUNCH_WORD + 1];
#endif
    row.live = LF_ROWS == 1 || wanted < segments;
    const lf_size segment = row.live ? wanted : segments - 1;
    row.start.flat = segment * row.length;
    const int head = LF_PEELS ? (int)-row.start.flat & (LF_WIDTH - 1) : 0;
    const int tail = LF_PEELS ? (int)(row.length - head) & (LF_WIDTH - 1) : 0;
    row.first = head + lane * LF_WIDTH;
    row.end = row.length - tail;
    row.edge = lane < head ? lane : lane < head + tail ? row.end + lane - head : -1;
    lf_split(a, &row.start, segment, 0, LF_SEGMENT_RANK);
    lf_split(a, &row.start, 0, LF_SEGMENT_RANK, LF_RANK);

    lf_uniforms uniforms;
    lf_runs runs;
    lf_begin(a, &uniforms, &runs, digits);
    lf_states states = lf_start();
    lf_inputs inputs[LF_DEPTH + 1];  // the last is for the edge
    lf_outputs outputs[LF_DEPTH + 1];
#if LF_STAGED_BYTES > 0
    const lf_stage stage = lf_stage_of(stages, turn, segments, (int)row.length);
#endif
    LF_EACH_PHASE(LF_RUN_PHASE)
    LF_EACH_STAGED_STORE(LF_STORE_STAGED)
    if (!LF_TAKES_TURNS) break;
    lf_end_row();
  }
}
