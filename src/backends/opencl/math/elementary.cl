// What OpenCL lacks, and built-in functions with the special cases that PoCL gets wrong put right.

LF_FN f64 lf_rcbrt_f64(f64 x) {
  const f64 r = 1 / cbrt(x);
  if (x == 0 || !isfinite(x)) return r;
  // A step of Newton's method, with 1 - x r^3 formed from exact products that stay in range.
  const f64 first = x * r;
  const f64 square = r * r;
  const f64 residual =
      fma(-first, square, 1.0) - first * fma(r, r, -square) - square * fma(x, r, -first);
  return fma(r, residual / 3, r);
}

LF_FN f64 lf_cospi_f64(f64 x) {
  const f64 y = cospi(x);
  return y == 0 ? 0.0 : y;
}

LF_FN f64 lf_sinpi_f64(f64 x) {
  const f64 y = sinpi(x);
  return y == 0 ? copysign(0.0, x) : y;
}

// So far out, the other terms of Stirling's series are below the last place.
LF_FN f64 lf_lgamma_f64(f64 x) { return x > 0x1p1000 ? x * (log(x) - 1) : lgamma(x); }

LF_FN f64 lf_tgamma_f64(f64 x) {
  if (x > 171) return (x - 1) * tgamma(x - 1);
  // Near underflow, by the recurrence from an argument where nothing on the way is subnormal.
  const int steps = x < -160 && x > -192 ? 32 : 0;
  f64 product = 1;
  f64 lost = 0;
  for (int k = 0; k < steps; ++k) {
    const f64 next = product * (x + k);
    lost = fma(lost, x + k, fma(product, x + k, -next));
    product = next;
  }
  const f64 y = tgamma(steps > 0 ? x + steps : x) / (product + lost);
  // An underflow keeps its sign, which is negative just above an odd integer.
  return y != 0 ? y : floor(x) == 2 * floor(x / 2) ? 0.0 : -0.0;
}
