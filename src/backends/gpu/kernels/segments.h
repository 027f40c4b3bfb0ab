// What the kernels of a pass of several segments share. See pass.h for what the generator supplies.
//
// A segment is cut into splits, and a subgroup of adjacent threads takes each. No subgroup waits
// for another: splits meet in the scratch, between launches. A thread loads LF_DEPTH elements at a
// time. If that is all it has of a segment, it may take LF_ROWS_PER_THREAD segments at once, which
// then have one split each.
//
// Every thread of a group runs every loop, since a subgroup may need barriers. One with nothing to
// do loads the nearest element, and ignores it.

enum { lf_find_totals, lf_merge_splits, lf_take_elements };

// See SegmentLaunch.
typedef struct {
  lf_size segments;
  lf_size length;
  bool segments_first;
  int subgroup_bits;
  lf_size splits;
  lf_size span;
  i64 source;
  i64 target;
  int phase;
} lf_launch;

LF_FN lf_launch lf_launch_of(const lf_arguments* a) {
  const u64* word = a->word + LF_LAUNCH_WORD;
  lf_launch launch = {(lf_size)word[0], (lf_size)word[1], word[2] != 0,
                      (int)word[3],     (lf_size)word[4], (lf_size)word[5],
                      (i64)word[6],     (i64)word[7],     (int)word[8]};
  // What is known already costs no instruction.
#ifdef LF_FIXED_LENGTH
  launch.length = LF_FIXED_LENGTH;
  launch.subgroup_bits = LF_SUBGROUP_BITS;
#endif
#if defined(LF_FIXED_LENGTH) || LF_ROWS_PER_THREAD > 1
  launch.splits = 1;
  launch.phase = lf_take_elements;
#endif
  return launch;
}

// One thread's part in a segment.
typedef struct {
  lf_place start;  // of the segment
  lf_size segment;
  lf_size split;
  int lane;  // within the subgroup
  bool live;
} lf_work_item;

LF_FN lf_work_item lf_work_item_of(const lf_arguments* a, lf_launch launch, i64 first, int member) {
  const lf_size subgroup =
      (lf_size)((first + member * LF_THREADS + LF_THREAD) >> launch.subgroup_bits);
  lf_work_item work_item;
  work_item.lane = LF_THREAD & ((1 << launch.subgroup_bits) - 1);
  work_item.live = subgroup < launch.segments * launch.splits;
  work_item.segment = work_item.live ? subgroup : 0;
  work_item.split = 0;
  if (launch.splits > 1) {
    const lf_size fastest = launch.segments_first ? launch.segments : launch.splits;
    const lf_size slow = work_item.segment / fastest;
    const lf_size fast = work_item.segment - slow * fastest;
    work_item.segment = launch.segments_first ? fast : slow;
    work_item.split = launch.segments_first ? slow : fast;
  }
  work_item.start.flat = work_item.segment * launch.length;
  lf_split(a, &work_item.start, work_item.segment, 0, LF_SEGMENT_RANK);
  lf_split(a, &work_item.start, 0, LF_SEGMENT_RANK, LF_RANK);
  return work_item;
}

// The segment's element at `position`, or else its last.
LF_FN lf_place lf_within(const lf_arguments* a, lf_launch launch, lf_place start,
                         lf_size position) {
  position = position < launch.length ? position : launch.length - 1;
  start.flat += position;
  lf_split(a, &start, position, LF_SEGMENT_RANK, LF_RANK);
  return start;
}

// Runs over the first thread of each turn that the group takes.
#define LF_FOR_TURNS(first, launch)                                              \
  for (i64 first = (i64)LF_GROUP * (LF_THREADS * LF_ROWS_PER_THREAD),            \
           end = (i64)(launch.segments * launch.splits) << launch.subgroup_bits; \
       first < end;                                                              \
       first = LF_TAKES_TURNS ? first + (i64)LF_GROUPS * (LF_THREADS * LF_ROWS_PER_THREAD) : end)
