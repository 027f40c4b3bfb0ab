// The arguments of one launch of a grouping. The host includes this too.

enum { lf_find_starts, lf_fold_runs, lf_clear_table, lf_add_elements, lf_read_table };

// Of a fixed-point sum, the bits of each word in local memory.
#define LF_PIECE_BITS 24

typedef struct {
  i64 step;
  i64 count;  // of groups
  i64 segments;
  i64 length;
  i64 state_step;

  // See sorted.h. A piece has 2^bits elements; those of the level below have 2^source_bits.
  i64 bits;
  i64 source_bits;
  i64 slots;
  i64 source_slots;
  i64 starts;  // these three are bytes from the start of the scratch
  i64 source;
  i64 target;

  // See atomic.h.
  i64 span;       // elements for each group of threads
  i64 held;       // labels that it has in local memory
  i64 copy_bits;  // it has 2 to this power of copies of those
} lf_launch;
