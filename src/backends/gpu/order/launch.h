// The arguments that tell one launch of an ordering from the next. The host includes this too.

enum {
  lf_sort_tiles,
  // A radix sort: see radix.h.
  lf_count_digits,
  lf_scatter,
  lf_read_sorted,
  // A selection: see select.h.
  lf_select_alone,
  lf_draw_sample,
  lf_count_ranges,
  lf_narrow_ranges,
  lf_filter,
  lf_resolve,
  lf_collect,
  lf_write_selected
};

#define LF_RADIX 256
#define LF_COUNTER_BITS 12
// A selection has a few more counters, for NaN and the like.
#define LF_ALL_COUNTERS ((1 << LF_COUNTER_BITS) + 4)
#define LF_SEARCH_BYTES 640

typedef struct {
  i64 step;
  i64 segments;
  i64 length;
  i64 results;  // `Ordering::length`
  i64 value_step;
  i64 index_step;
  i64 splits;  // groups for each segment
  i64 span;    // elements of each split of a sort; entries that each split of a selection can keep
  i64 round;   // the digit of a sort; the first level of a selection
  i64 draws;   // of a selection's sample, while it is that which is searched; otherwise 0

  // Bytes from the start of the scratch. A sort goes from the entries at `from` to those at `to`,
  // or to its results if that is -1. A selection keeps entries at 0 and `from_positions`, and
  // collects them at `to`.
  i64 counters;
  i64 sizes;
  i64 searches;
  i64 from;
  i64 to;
  i64 from_positions;
  i64 to_positions;
} lf_launch;
