// The arguments of one launch over sliding windows. The host includes this too.

typedef struct {
  i64 level;   // of the blocks' parts that it makes, from 1; or 0 if it makes the results
  i64 levels;  // that there are
  i64 lines;
  i64 inner;  // lines between neighbouring windows, in the order of the segments
  i64 windows;
  i64 width;
  i64 step;
  i64 lanes;  // threads whose windows all have some elements in common
} lf_launch;
