// The relatives of the error function that OpenCL lacks.

// For finite a >= 0: (1 + p) / (1 + 2a), with the roundings of both sums made good.
LF_FN f64 lf_positive_erfcx(f64 a) {
  const f64 p = lf_polynomial(fma(a / (a + 3), 2.0, -1.0), LF_TABLE(erfcx));
  const f64 divisor = a + 0.5;
  const f64 lost = fmin(a, 0.5) - (divisor - fmax(a, 0.5));
  const f64 guess = fma(p, 0.5, 0.5) / divisor;
  return guess + fma(-guess, lost, fma(p, 0.5, fma(-guess, divisor, 0.5))) / divisor;
}

// factor exp(scale a^2), where `scale` is a power of two, without the error of rounding a^2.
LF_FN f64 lf_gaussian(f64 a, f64 scale, f64 factor) {
  const f64 power = scale * a * a;
  return exp(power) * fma(factor, fma(scale * a, a, -power), factor);
}

LF_FN f64 lf_erfcx_f64(f64 x) {
  if (x < -27) return LF_INFINITY;
  const f64 positive = x == LF_INFINITY ? 0 : lf_positive_erfcx(fabs(x));
  return x < 0 ? lf_gaussian(x, 1, 2) - positive : positive;
}

LF_FN f64 lf_normcdf_f64(f64 x) {
  const f64 a = fabs(x);
  const f64 tail = a > 40 ? 0 : lf_gaussian(a, -0.5, lf_positive_erfcx(a * M_SQRT1_2) / 2);
  return x > 0 ? 1 - tail : tail;
}

// erfinv(x), given also 1 - x^2 to full relative precision.
LF_FN f64 lf_inverse_erf(f64 x, f64 one_minus_square) {
  const f64 w = -log(one_minus_square);
  if (w <= 4) return x * lf_polynomial(w - 2, LF_TABLE(erfinv));
  if (!isfinite(w)) return x * w;
  const f64 root = sqrt(w);
  const f64 v = 1 / sqrt(root);
  const f64 p = w > 36 ? lf_polynomial(v - 5.0 / 16, LF_TABLE(erfinv_far_tail))
                       : lf_polynomial(v - 9.0 / 16, LF_TABLE(erfinv_tail));
  return x * fma(root, p, root);
}

LF_FN f64 lf_erfinv_f64(f64 x) { return lf_inverse_erf(x, (1 - x) * (1 + x)); }
LF_FN f64 lf_erfcinv_f64(f64 y) { return lf_inverse_erf(1 - y, y * (2 - y)); }
LF_FN f64 lf_normcdfinv_f64(f64 p) {
  return lf_inverse_erf(2 * p - 1, 2 * p * (2 - 2 * p)) * M_SQRT2;
}
