// An exact sum of integers. LF_BATCH is a signed type that holds the sum of a batch, unless T has
// 64 bits.

#ifndef LF_TOTAL_STATE
#define LF_TOTAL_STATE
// 128 bits hold 2^63 terms.
typedef struct {
  u64 low;
  u64 high;
} lf_total;

LF_FN lf_total lf_total_of(u64 bits, bool is_signed) {
  const lf_total t = {bits, is_signed ? (u64)((i64)bits >> 63) : 0};
  return t;
}
LF_FN lf_total lf_total_start(void) { return lf_total_of(0, false); }
LF_FN lf_total lf_total_merge(lf_total a, lf_total b) {
  a.low += b.low;
  a.high += b.high + (a.low < b.low);
  return a;
}
LF_FN wide lf_total_value(lf_total t) { return lf_wide(t.low, t.high); }
#endif

#ifdef LF_FOLD
typedef struct {
  lf_total total;
  LF_BATCH batch;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->total = lf_total_start(); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, T y, bool usual) {
  if (sizeof(T) == 8) {
    r->total = lf_total_merge(r->total, lf_total_of((u64)x, LF_LOWEST != 0));
  } else {
    r->batch = (slot == 0 ? 0 : r->batch) + (LF_BATCH)x;
  }
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {
  // One word holds 2^55 bytes, and spares two registers.
  if (sizeof(T) == 1) {
    r->total.low += (u64)(i64)r->batch;
  } else if (sizeof(T) < 8) {
    r->total = lf_total_merge(r->total, lf_total_of((u64)(i64)r->batch, true));
  }
}
LF_FN lf_total LF_FOLD(state)(const LF_FOLD(run) * r) {
  return sizeof(T) == 1 ? lf_total_of(r->total.low, true) : r->total;
}

// Terms of up to 32 bits leave the upper word unused.
#define LF_OWN_PARTS
typedef lf_total LF_FOLD(part);
LF_FN lf_total LF_FOLD(no_part)(void) { return lf_total_start(); }
LF_FN lf_total LF_FOLD(part_of)(T x, f64 y, i64 position) {
  return lf_total_of((u64)x, sizeof(T) == 8 && LF_LOWEST != 0);
}
LF_FN lf_total LF_FOLD(join)(lf_total a, lf_total b) {
  return sizeof(T) == 8 ? lf_total_merge(a, b) : lf_total_of(a.low + b.low, false);
}
LF_FN lf_total LF_FOLD(state_of_part)(lf_total part) {
  return sizeof(T) == 8 ? part : lf_total_of(part.low, true);
}
#endif
