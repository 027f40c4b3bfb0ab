// From the number of an element to its offset in each operand. Shared code: see
// portable/README.md.

typedef struct {
  u64 word[LF_WORDS];
#if LF_TABLE_WORDS > 0
  int group;  // among those of its member of the batch
  int groups;
#endif
} lf_arguments;

// See has_short_offsets.
#if LF_SHORT_OFFSETS
typedef i32 lf_size;
#define lf_size_high lf_mul_high_u32
typedef u32 lf_unsigned_size;
#else
typedef i64 lf_size;
#define lf_size_high lf_mul_high
typedef u64 lf_unsigned_size;
#endif

typedef struct {
  lf_size flat;
  lf_size along[LF_RANK];
#ifdef LF_SLIDING_AXIS
  int shift;  // further along a line; a constant one costs no instruction
#endif
} lf_place;

// Sets the indices along the axes from `outer` to before `end`, given their flat `number`. In
// `divisors`, each axis after the first has its length, and the multiplier and the shift that
// divide by it.
LF_FN void lf_split_by(const u64* divisors, lf_place* place, lf_size number, int outer, int end) {
#pragma unroll
  for (int axis = end - 1; axis > outer; --axis) {
    const u64* word = divisors + 3 * (axis - 1);
    const lf_unsigned_size n = number;
    const lf_size quotient = (lf_size_high(n, (lf_unsigned_size)word[1]) + n) >> (int)word[2];
    place->along[axis] = number - quotient * (lf_size)word[0];
    number = quotient;
  }
  place->along[outer] = number;
}

LF_FN void lf_split(const lf_arguments* a, lf_place* place, lf_size number, int outer, int end) {
  lf_split_by(a->word + LF_AXES_WORD, place, number, outer, end);
}

LF_FN lf_place lf_locate(const lf_arguments* a, i64 flat) {
  lf_place place;
  place.flat = (lf_size)flat;
  lf_split(a, &place, place.flat, 0, LF_RANK);
  return place;
}
