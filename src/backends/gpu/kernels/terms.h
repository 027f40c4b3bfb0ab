// What the kernels with a prefix operation share. See prefix_source.cpp for what it is given.

#if LF_LONG_CARRY
typedef lf_long_carry lf_carry;
#define lf_carry_of LF_CARRY(of)
#define lf_combine LF_CARRY(combine)
#define lf_join LF_CARRY(join)
#define lf_normal LF_CARRY(normal)
#define lf_value_of LF_CARRY(value)
LF_FN u64 lf_carry_word(lf_carry c, int k) { return lf_bits_of_f64(k == 0 ? c.value : c.excess); }
LF_FN lf_carry lf_carry_of_words(const u64* words) {
  return lf_long_carry_of(lf_f64_of_bits(words[0]), lf_f64_of_bits(words[1]));
}
#else
typedef lf_value lf_carry;
#define lf_join lf_combine
#define lf_normal(carry) (carry)
LF_FN lf_carry lf_carry_of(lf_value x) { return x; }
LF_FN lf_value lf_value_of(lf_carry c) { return c; }
#endif

LF_FN lf_carry lf_identity(void) { return lf_carry_of(lf_neutral()); }

// Those of a selection are its mask.
LF_FN lf_carry lf_term_of(const lf_outputs* outputs, int lane) {
  const lf_term term = lf_term_of_bits(lf_unpack(outputs->term, sizeof(lf_term), lane));
#if LF_LONG_CARRY
  // With an excess of -0, adding it costs nothing.
  if (sizeof(lf_term) == 4) return lf_long_carry_of(term, -0.0);
#endif
  return lf_carry_of(term);
}

// The scan's result for the `k`th element of a run, given the totals before it and through each.
// The one before is normal.
LF_FN lf_carry lf_result(lf_carry before, const lf_carry* through, int k) {
  if (!LF_EXCLUSIVE) return lf_join(before, through[k]);
  return k == 0 ? before : lf_join(before, through[k == 0 ? 0 : k - 1]);
}
