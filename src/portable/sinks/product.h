// A product: of floats, in variant 1 of integers, and in variant 2 of the complex numbers x + y i.

#ifndef LF_PRODUCT_STATE
#define LF_PRODUCT_STATE
// Floats have an exponent of their own, so nothing overflows or underflows on the way.
typedef lf_long_carry lf_product;
LF_FN lf_product lf_product_start(void) { return lf_long_carry_of(1, 0); }
LF_FN lf_product lf_product_of(f64 x, f64 unused) { return lf_long_mul_of(x); }
LF_FN lf_product lf_product_merge(lf_product a, lf_product b) { return lf_long_mul_combine(a, b); }
LF_FN f64 lf_product_value(lf_product p) { return lf_long_mul_value(p); }

// Exact below 2^64. Past that it only has a sign, until it meets a 0.
typedef struct {
  u64 size;  // not 0 if it is past
  u64 negative;
  u64 is_past;
} lf_whole_product;

LF_FN lf_whole_product lf_whole_product_of(u64 size, u64 negative) {
  const lf_whole_product p = {size, negative, 0};
  return p;
}
LF_FN lf_whole_product lf_whole_product_start(void) { return lf_whole_product_of(1, 0); }
LF_FN lf_whole_product lf_whole_product_merge(lf_whole_product a, lf_whole_product b) {
  const bool is_past =
      (a.is_past | b.is_past | lf_mul_high(a.size, b.size)) != 0 && a.size != 0 && b.size != 0;
  const lf_whole_product p = {is_past ? 1 : a.size * b.size, a.negative ^ b.negative, is_past};
  return p;
}
// What is past 2^64 gives a number that is too.
LF_FN wide lf_whole_product_value(lf_whole_product p) {
  const wide size = lf_wide(p.size, p.is_past);
  return p.negative != 0 ? lf_sub_wide(lf_wide(0, 0), size) : size;
}

// The parts times 2^exponent. The larger part is from 1 to 2 in size, unless it is 0 or not finite.
typedef struct {
  f64 re;
  f64 im;
  f64 exponent;
} lf_complex_product;

LF_FN lf_complex_product lf_complex_product_of(f64 re, f64 im) {
  const f64 larger = fabs(re) > fabs(im) ? re : im;
  const f64 exponent = larger == 0 ? 0 : lf_long_mul_of(larger).excess;
  const lf_complex_product p = {lf_long_mul_value(lf_long_carry_of(re, -exponent)),
                                lf_long_mul_value(lf_long_carry_of(im, -exponent)), exponent};
  return p;
}
LF_FN lf_complex_product lf_complex_product_start(void) { return lf_complex_product_of(1, 0); }
LF_FN lf_complex_product lf_complex_product_merge(lf_complex_product a, lf_complex_product b) {
  lf_complex_product p =
      lf_complex_product_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
  p.exponent += a.exponent + b.exponent;
  return p;
}
LF_FN f64 lf_complex_product_value(lf_complex_product p) {
  return lf_long_mul_value(lf_long_carry_of(p.re, p.exponent));
}
LF_FN f64 lf_complex_product_imaginary(lf_complex_product p) {
  return lf_long_mul_value(lf_long_carry_of(p.im, p.exponent));
}
#endif

#ifdef LF_FOLD
typedef LF_STATE() LF_FOLD(run);

LF_FN void LF_FOLD(start)(LF_FOLD(run) * r) { *r = LF_STATE(_start)(); }
LF_FN void LF_FOLD(add)(LF_FOLD(run) * r, int slot, T x, T y, bool usual) {
#if LF_VARIANT == 1
  const bool negative = (T)-1 < (T)1 && (i64)x < 0;
  *r = LF_STATE(_merge)(*r, LF_STATE(_of)(negative ? 0 - (u64)x : (u64)x, negative));
#else
  *r = LF_STATE(_merge)(*r, LF_STATE(_of)(x, y));
#endif
}
LF_FN void LF_FOLD(flush)(LF_FOLD(run) * r, i64 first) {}
LF_FN LF_STATE() LF_FOLD(state)(const LF_FOLD(run) * r) { return *r; }
#endif
