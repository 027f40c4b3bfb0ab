// A sum of x 4^y, where y is a whole number or infinite. Its value is in units of 4^exponent.

#ifndef LF_POWERS_STATE
#define LF_POWERS_STATE
typedef struct {
  lf_sum sum;
  f64 exponent;  // the largest y
} lf_powers;

LF_FN lf_powers lf_powers_of(f64 x, f64 y) {
  const lf_powers p = {{x, 0}, y};
  return p;
}
LF_FN lf_powers lf_powers_start(void) { return lf_powers_of(0, -LF_INFINITY); }
LF_FN lf_sum lf_powers_in(lf_powers p, f64 exponent) {
  const f64 distance = p.exponent == exponent ? 0 : p.exponent - exponent;
  return lf_sum_times_square(p.sum, lf_long_mul_value(lf_long_carry_of(1, distance)));
}
LF_FN lf_powers lf_powers_merge(lf_powers a, lf_powers b) {
  const f64 exponent = a.exponent > b.exponent ? a.exponent : b.exponent;
  a.sum = lf_sum_merge(lf_powers_in(a, exponent), lf_powers_in(b, exponent));
  a.exponent = exponent;
  return a;
}
LF_FN f64 lf_powers_value(lf_powers p) { return lf_sum_value(p.sum); }
LF_FN f64 lf_powers_exponent(lf_powers p) { return p.exponent; }
#endif

#ifdef LF_FOLD
typedef lf_powers LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = lf_powers_start(); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, f64 x, f64 y, bool usual) {
  *r = lf_powers_merge(*r, lf_powers_of(x, y));
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN lf_powers LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }
#endif
