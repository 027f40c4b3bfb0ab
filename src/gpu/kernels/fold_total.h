// One thread's share of an exact total. See fold_sum.h. Given: T, and LF_BATCH, a signed type that
// holds the sum of a batch unless T has 64 bits.

typedef struct {
  lf_total total;
  LF_BATCH batch;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->total = lf_total_start(); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x) {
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
