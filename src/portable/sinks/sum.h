// A sum of x y, for terms that are far from the ends of the range. Its state is in states.h.

#ifdef LF_FOLD
typedef struct {
  lf_sum sum;
  f64 batch;
} LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { r->sum = lf_sum_start(); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool usual) {
  r->batch = slot == 0 ? x * y : LF_MUL_ADD(x, y, r->batch);
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) { r->sum = lf_sum_add(r->sum, r->batch); }
LF_FN lf_sum LF_FOLD(state)(const LF_FOLD(run) * r) { return r->sum; }

#define LF_OWN_PARTS
typedef f64 LF_FOLD(part);
LF_FN f64 LF_FOLD(no_part)(void) { return 0; }
LF_FN f64 LF_FOLD(part_of)(f64 x, f64 y, i64 position) { return x * y; }
LF_FN f64 LF_FOLD(join)(f64 a, f64 b) { return a + b; }
LF_FN lf_sum LF_FOLD(state_of_part)(f64 part) { return lf_sum_of(part); }
#endif
