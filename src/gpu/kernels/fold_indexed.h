// One thread's share of an extreme and its index. See fold_extreme.h. Given: T and LF_LARGEST.

typedef struct {
  i64 index;
  T best;
  T batch;
  i32 slot;
} LF_FOLD(run);

// NaN beats every number; nothing beats its equal or a NaN.
LF_FN bool LF_FOLD(beats)(T x, T best) {
  return !(LF_LARGEST ? x <= best : x >= best) & (best == best);
}

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) {
  r->index = -1;
  r->best = 0;
}
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, bool finite) {
  if (sizeof(T) <= 2) {
    // With the slot in the low half of one word, a single instruction keeps both.
    const i32 high = (i32)((u32)(i32)x << 16 ^ (LF_LOWEST == 0 ? 0x80000000u : 0));
    const i32 both = high | (LF_LARGEST ? 0xffff - slot : slot);
    r->slot = slot == 0 || (LF_LARGEST ? both > r->slot : both < r->slot) ? both : r->slot;
  } else if (slot == 0 ||
             (finite ? (LF_LARGEST ? x > r->batch : x < r->batch) : LF_FOLD(beats)(x, r->batch))) {
    r->batch = x;
    r->slot = slot;
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
  if (sizeof(T) <= 2) {
    r->batch = (T)((r->slot >> 16) ^ (LF_LOWEST == 0 ? -0x8000 : 0));
    r->slot = (LF_LARGEST ? ~r->slot : r->slot) & 0xffff;
  }
  if ((r->index < 0) | LF_FOLD(beats)(r->batch, r->best)) {
    r->best = r->batch;
    r->index = first + r->slot;
  }
}
LF_FN lf_extreme LF_FOLD(state)(const LF_FOLD(run) * r) {
  return r->index < 0 ? lf_extreme_start()
                      : lf_extreme_of(LF_NAME(to_key)(r->best, LF_LARGEST), r->index);
}
