// What the kernels of an ordering share. An entry is an element's key, with its position in the
// segment if LF_POSITIONED. See source.cpp for what is given.

#if LF_KEY_BYTES == 8
typedef u64 lf_key;
#else
typedef u32 lf_key;
#endif
#if LF_LONG_SEGMENTS
typedef u64 lf_position;
#else
typedef u32 lf_position;
#endif
#define LF_LAST_KEY ((lf_key)(lf_bits) ~(lf_bits)0)
#define LF_NO_POSITION (~(lf_position)0)
#define LF_IS_FLOAT (LF_KEY_INFINITY != 0)

#if LF_THREADS == 1
LF_FN u32 lf_add_locally(u32* counter, u32 x) { return (*counter += x) - x; }
#else
#define lf_add_locally lf_atomic_add
#endif

// NVIDIA's compiler first adds up a warp's additions of 1, which takes longer if few threads add.
#ifdef __CUDA_ARCH__
#define lf_take_ticket(counter) atomicInc(counter, 0xfffffffeu)
#else
#define lf_take_ticket(counter) lf_add_locally(counter, 1u)
#endif

LF_FN lf_key lf_key_of(lf_bits bits) {
  const lf_key key = lf_key_of_element(bits, LF_KEY_INFINITY, LF_KEY_SIGNED);
  return LF_DESCENDING ? key ^ LF_LAST_KEY : key;
}

LF_FN lf_bits lf_bits_of(lf_key key) {
  return lf_bits_of_key_element((lf_bits)(LF_DESCENDING ? ~key : key), LF_KEY_INFINITY,
                                LF_KEY_SIGNED);
}

// NaN or 0.
LF_FN lf_bits lf_no_value(void) {
  return LF_IS_FLOAT ? lf_bits_of(LF_DESCENDING ? 0 : LF_LAST_KEY) : 0;
}

LF_FN bool lf_is_before(lf_key a, lf_position at_a, lf_key b, lf_position at_b) {
  if (!LF_POSITIONED) return a < b;
  if (sizeof a + sizeof at_a == 8) return ((u64)a << 32 | at_a) < ((u64)b << 32 | at_b);
  return (a < b) | ((a == b) & (at_a < at_b));
}

// Each of these does nothing if its result is not wanted.
LF_FN void lf_write_value(const lf_arguments* a, i64 segment, i64 number, lf_bits bits) {
  if (LF_HAS_VALUES)
    lf_values(a, lf_locate(a, segment * LF_LAUNCH->length))[number * LF_LAUNCH->value_step] = bits;
}
LF_FN void lf_write_index(const lf_arguments* a, i64 segment, i64 number, i64 index) {
  if (LF_HAS_INDICES)
    lf_indices(a, lf_locate(a, segment * LF_LAUNCH->length))[number * LF_LAUNCH->index_step] =
        index;
}

// A key does not tell the sign of a zero or the bits of a NaN, so those are computed again.
LF_FN void lf_write_entry(const lf_arguments* a, const lf_uniforms* u, i64 segment, i64 number,
                          lf_key key, lf_position position) {
  lf_bits bits = lf_bits_of(key);
  const bool exists = !LF_MASKED || position != LF_NO_POSITION;
  if (!exists) {
    bits = lf_no_value();
  } else if (LF_IS_FLOAT && LF_HAS_VALUES && (bits == 0 || bits == lf_no_value())) {
    bits = lf_compute(a, u, segment * LF_LAUNCH->length + position).bits[0];
  }
  lf_write_value(a, segment, number, bits);
  lf_write_index(a, segment, number, exists ? (i64)position : -1);
}

#if LF_QUANTILES
LF_FN f64 lf_level(const lf_arguments* a, i64 level) {
  return lf_levels(a, lf_locate(a, 0))[level];
}

// Of a segment's value `number`, among `n` elements.
LF_FN lf_position lf_wanted_rank(const lf_arguments* a, i64 number, lf_position n) {
  const bool upper = number >= LF_LAUNCH->results;
  const f64 level = lf_level(a, upper ? number - LF_LAUNCH->results : number);
  return n == 0 ? 0 : (lf_position)lf_rank_of(level, n, upper);
}

LF_FN void lf_write_quantile(const lf_arguments* a, i64 segment, i64 number, lf_key key,
                             lf_position n, lf_key largest) {
  const bool exists = n > 0 && !(LF_IS_FLOAT && largest == LF_LAST_KEY);
  lf_write_value(a, segment, number, exists ? lf_bits_of(key) : lf_no_value());
  if (number == 0) lf_write_index(a, segment, 0, (i64)n);
}
#endif

// What lf_scan_subgroup needs.
typedef lf_position lf_carry;
#define LF_LONG_CARRY 0
#define lf_join(a, b) ((a) + (b))
#define lf_identity() ((lf_carry)0)
#define lf_normal(x) (x)
