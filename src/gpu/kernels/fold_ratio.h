// One thread's share of the largest ratio of two magnitudes. See fold_sum.h. Few elements raise it,
// and the others are turned away without a division.

typedef struct {
  f64 best;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->best = 0; }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 above, f64 below) {
  // The sign of a fused multiply-add is exact, even if it underflows. As an unsigned word, whatever
  // is negative or NaN comes after infinity.
  const u32 margin = (u32)(lf_bits_of_f64(LF_FMA(r->best, below, -above)) >> 32);
  if (margin > 0x7ff00000u) r->best = LF_LARGER(LF_NAME(ratio)(above, below), r->best);
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_extreme LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_extreme_of(LF_NAME(to_key)(r->best, true), 0);
}
