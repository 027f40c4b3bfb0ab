// The smallest element, or in an odd variant the largest. Variants 2 and 3 keep its index. Variant
// 5 is the largest x / y of magnitudes. A batch is usual if it is finite.

#ifndef LF_EXTREME_STATE
#define LF_EXTREME_STATE
// The greatest key (see `to_key`) and the lowest index that has it; -1 while there is none.
typedef struct {
  u64 key;
  i64 index;
} lf_extreme;

LF_FN lf_extreme lf_extreme_of(u64 key, i64 index) {
  const lf_extreme e = {key, index};
  return e;
}
LF_FN lf_extreme lf_extreme_start(void) { return lf_extreme_of(0, -1); }
LF_FN lf_extreme lf_extreme_merge(lf_extreme a, lf_extreme b) {
  return b.key > a.key || (b.key == a.key && (u64)b.index < (u64)a.index) ? b : a;
}
LF_FN u64 lf_extreme_value(lf_extreme e) { return e.key; }
LF_FN i64 lf_extreme_position(lf_extreme e) { return e.index; }
// With each position p at `first` + p `step`.
LF_FN lf_extreme lf_extreme_moved(lf_extreme e, i64 first, i64 step) {
  return lf_extreme_of(e.key, e.index < 0 ? e.index : first + e.index * step);
}
#endif

#ifdef LF_FOLD
#define LF_LARGEST (LF_VARIANT % 2 == 1)
#if LF_VARIANT < 2
typedef struct {
  T best;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->best = (T)(LF_LARGEST ? LF_LOWEST : LF_HIGHEST); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, T y, bool finite) {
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

#define LF_OWN_PARTS
typedef T LF_FOLD(part);
LF_FN T LF_FOLD(no_part)(void) { return (T)(LF_LARGEST ? LF_LOWEST : LF_HIGHEST); }
LF_FN T LF_FOLD(part_of)(T x, f64 y, i64 position) { return x; }
LF_FN T LF_FOLD(join)(T a, T b) { return LF_LARGEST ? LF_LARGER(a, b) : LF_SMALLER(a, b); }
LF_FN lf_extreme LF_FOLD(state_of_part)(T part) {
  return lf_extreme_of(LF_NAME(to_key)(part, LF_LARGEST), 0);
}
#elif LF_VARIANT < 4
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
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, T y, bool finite) {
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
#ifdef LF_UNORDERED
  if (first + r->slot < r->index && !LF_FOLD(beats)(r->best, r->batch)) r->index = -1;
#endif
  if ((r->index < 0) | LF_FOLD(beats)(r->batch, r->best)) {
    r->best = r->batch;
    r->index = first + r->slot;
  }
}
LF_FN lf_extreme LF_FOLD(state)(const LF_FOLD(run) * r) {
  return r->index < 0 ? lf_extreme_start()
                      : lf_extreme_of(LF_NAME(to_key)(r->best, LF_LARGEST), r->index);
}
#else
typedef struct {
  f64 best;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->best = 0; }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 above, f64 below, bool finite) {
  // Few ratios raise the largest, and the others are turned away without a division.
  // The sign of a fused multiply-add is exact, even if it underflows. As an unsigned word, whatever
  // is negative or NaN comes after infinity.
  const u32 margin = (u32)(lf_bits_of_f64(LF_FMA(r->best, below, -above)) >> 32);
  if (margin > 0x7ff00000u) r->best = LF_LARGER(LF_NAME(ratio)(above, below), r->best);
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_extreme LF_FOLD(state)(const LF_FOLD(run) * r) {
  return lf_extreme_of(LF_NAME(to_key)(r->best, true), 0);
}
#endif
#undef LF_LARGEST
#endif
