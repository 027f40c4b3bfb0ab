// Built-in float64 functions that PoCL lets overflow too early.

#define LF_NEAR_OVERFLOW 709.7

// exp(a) factor, for a > LF_NEAR_OVERFLOW and a factor of 1 or 1/2.
LF_FN f64 lf_large_exp(f64 a, f64 factor) {
  const bool doubles = a > 710.1;
  const f64 n = doubles ? 1025 : 1024;
  const f64 rest = fma(-n, lf_ln2_table[1], fma(-n, lf_ln2_table[0], a));
  return exp(rest) * factor * (doubles ? 4 : 2) * 0x1p1023;
}

LF_FN f64 lf_exp_f64(f64 x) { return x > LF_NEAR_OVERFLOW ? lf_large_exp(x, 1) : exp(x); }

LF_FN f64 lf_cosh_f64(f64 x) {
  return fabs(x) > LF_NEAR_OVERFLOW ? lf_large_exp(fabs(x), 0.5) : cosh(x);
}

LF_FN f64 lf_sinh_f64(f64 x) {
  return fabs(x) > LF_NEAR_OVERFLOW ? copysign(lf_large_exp(fabs(x), 0.5), x) : sinh(x);
}
