// One thread's share of a float64 sum.
//
// Every fold file defines the same five names through LF_FOLD. A thread calls `add` for each
// element of a batch, with a `slot` that is 0 for the first and is its distance from the
// first otherwise. Then it calls `flush` with the first one's flat index. Batches come in rising
// order. A scaled fold also has `is_ordinary`, and its `add` is told whether that is known to hold.

typedef struct {
  lf_sum sum;
  f64 batch;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->sum = lf_sum_start(); }
// The term is x y; for a plain one, y is the constant 1.
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y) {
  r->batch = slot == 0 ? x * y : LF_FMA(x, y, r->batch);
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) { r->sum = lf_sum_add(r->sum, r->batch); }
LF_FN lf_sum LF_FOLD(state)(const LF_FOLD(run) * r) { return r->sum; }
