// One thread's share of an extreme with no index. See fold_sum.h. Given: T and LF_LARGEST.

typedef struct {
  T best;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->best = (T)(LF_LARGEST ? LF_LOWEST : LF_HIGHEST); }
// `finite` is a constant, and is set only if the whole batch is.
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, bool finite) {
  if (finite && sizeof(T) == 8) {
    r->best = (LF_LARGEST ? x > r->best : x < r->best) ? x : r->best;
  } else {
    r->best = LF_LARGEST ? LF_LARGER(x, r->best) : LF_SMALLER(x, r->best);
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_extreme LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_extreme_of(LF_NAME(to_key)(r->best, LF_LARGEST), 0);
}
