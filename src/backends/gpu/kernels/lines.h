// What the kernels of a pass of several lines share. See pass.h for what the generator supplies.
//
// A line is cut into shares, and a team of adjacent threads takes each. No team waits for another:
// shares meet in the scratch, between launches. A thread loads LF_DEPTH elements at a time. If that
// is all it has of a line, it may take LF_BUNCH lines at once, which then have one share each.
//
// Every thread of a group runs every loop, since a team may need barriers. One with nothing to do
// loads the nearest element, and ignores it.

enum { lf_find_totals, lf_merge_shares, lf_take_elements };

// See LineLaunch.
typedef struct {
  lf_size lines;
  lf_size length;
  bool lines_first;
  int team_bits;
  lf_size shares;
  lf_size span;
  i64 source;
  i64 target;
  int phase;
} lf_launch;

LF_FN lf_launch lf_launch_of(const lf_arguments* a) {
  const u64* word = a->word + LF_LAUNCH_WORD;
  const lf_launch launch = {(lf_size)word[0],
                            (lf_size)word[1],
                            word[2] != 0,
                            (int)word[3],
                            LF_BUNCH > 1 ? 1 : (lf_size)word[4],
                            (lf_size)word[5],
                            (i64)word[6],
                            (i64)word[7],
                            LF_BUNCH > 1 ? lf_take_elements : (int)word[8]};
  return launch;
}

// One thread's part in a line.
typedef struct {
  lf_place start;  // of the line
  lf_size line;
  lf_size share;
  int lane;  // within the team
  bool live;
} lf_strand;

LF_FN lf_strand lf_strand_of(const lf_arguments* a, lf_launch launch, i64 first, int member) {
  const lf_size team = (lf_size)((first + member * LF_THREADS + LF_THREAD) >> launch.team_bits);
  lf_strand strand;
  strand.lane = LF_THREAD & ((1 << launch.team_bits) - 1);
  strand.live = team < launch.lines * launch.shares;
  strand.line = strand.live ? team : 0;
  strand.share = 0;
  if (launch.shares > 1) {
    const lf_size fastest = launch.lines_first ? launch.lines : launch.shares;
    const lf_size slow = strand.line / fastest;
    const lf_size fast = strand.line - slow * fastest;
    strand.line = launch.lines_first ? fast : slow;
    strand.share = launch.lines_first ? slow : fast;
  }
  strand.start.flat = strand.line * launch.length;
  lf_split(a, &strand.start, strand.line, 0, LF_LINE_RANK);
  lf_split(a, &strand.start, 0, LF_LINE_RANK, LF_RANK);
  return strand;
}

// The line's element at `position`, or else its last.
LF_FN lf_place lf_within(const lf_arguments* a, lf_launch launch, lf_place start,
                         lf_size position) {
  position = position < launch.length ? position : launch.length - 1;
  start.flat += position;
  lf_split(a, &start, position, LF_LINE_RANK, LF_RANK);
  return start;
}

// Runs over the first thread of each turn that the group takes.
#define LF_FOR_TURNS(first, launch)                                     \
  for (i64 first = (i64)LF_GROUP * (LF_THREADS * LF_BUNCH);             \
       first < (i64)(launch.lines * launch.shares) << launch.team_bits; \
       first += (i64)LF_GROUPS * (LF_THREADS * LF_BUNCH))
