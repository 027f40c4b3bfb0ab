// What the kernels of a pass of several lines share. See pass.h for what the generator supplies.
//
// The elements of a line are shared among strands, one thread each. No thread waits for another:
// strands meet in the scratch, between launches.

enum { lf_find_totals, lf_merge_strands, lf_take_elements };

// See LineLaunch.
typedef struct {
  i64 lines;
  i64 length;
  i64 lines_first;
  i64 pitch;
  i64 strands;
  i64 earlier;
  i64 phase;
} lf_launch;

LF_FN lf_launch lf_launch_of(const lf_arguments* a) {
  const u64* word = a->word + LF_LAUNCH_WORD;
  const lf_launch launch = {(i64)word[0], (i64)word[1], (i64)word[2], (i64)word[3],
                            (i64)word[4], (i64)word[5], (i64)word[6]};
  return launch;
}

// Where in the scratch a strand of a line leaves its state.
LF_FN i64 lf_slot(lf_launch launch, i64 line, i64 strand) {
  return launch.lines_first ? strand * launch.lines + line : line * launch.pitch + strand;
}

LF_FN void lf_run_strand(const lf_arguments* a, lf_launch launch, i64 line, i64 strand);

LF_KERNEL void lanefold_pass(LF_PARAMETERS) {
  LF_PROLOGUE
  const lf_launch launch = lf_launch_of(&arguments);
  const i64 fastest = launch.lines_first ? launch.lines : launch.strands;
#pragma unroll 1
  for (i64 thread = (i64)LF_GROUP * LF_THREADS + LF_THREAD; thread < launch.lines * launch.strands;
       thread += (i64)LF_GROUPS * LF_THREADS) {
    const i64 slow = thread / fastest;
    const i64 fast = thread - slow * fastest;
    lf_run_strand(&arguments, launch, launch.lines_first ? fast : slow,
                  launch.lines_first ? slow : fast);
  }
}
