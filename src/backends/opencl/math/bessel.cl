// Bessel functions of orders 0 and 1: series below 1/2, pieces up to 8, and then Hankel's form.

// The phase a - (2 order + 1) pi/4 is never formed, as it would round.
LF_FN f64 lf_hankel(f64 a, int order, bool second_kind) {
  if (a == LF_INFINITY) return 0;
  const f64 z = 1 / (a * a);
  const f64 p =
      order == 0 ? lf_polynomial(z, LF_TABLE(hankel_p0)) : lf_polynomial(z, LF_TABLE(hankel_p1));
  const f64 q =
      (order == 0 ? lf_polynomial(z, LF_TABLE(hankel_q0)) : lf_polynomial(z, LF_TABLE(hankel_q1))) /
      a;
  const f64 s = sin(a);
  const f64 c = cos(a);
  const f64 along = order == 0 ? s + c : s - c;
  const f64 across = order == 0 ? s - c : -(s + c);
  return (second_kind ? fma(q, along, p * across) : fma(-q, across, p * along)) / sqrt(a);
}

LF_FN f64 lf_j0_near(f64 x) { return lf_polynomial(x * x, LF_TABLE(j0_near)); }
LF_FN f64 lf_j1_near(f64 x) { return x * lf_polynomial(x * x, LF_TABLE(j1_near)); }

LF_FN f64 lf_j0_f64(f64 x) {
  const f64 a = fabs(x);
  if (a < 0.5) return lf_j0_near(a);
  return a < 8 ? lf_piecewise(a, LF_TABLE(j0_pieces)) : lf_hankel(a, 0, false);
}

LF_FN f64 lf_j1_f64(f64 x) {
  const f64 a = fabs(x);
  if (a < 0.5) return lf_j1_near(x);
  return copysign(1.0, x) * (a < 8 ? lf_piecewise(a, LF_TABLE(j1_pieces)) : lf_hankel(a, 1, false));
}

LF_FN f64 lf_y0_f64(f64 x) {
  if (x < 0) return LF_NAN;
  if (x < 0.5) return fma(lf_j0_near(x) * M_2_PI, log(x), lf_polynomial(x * x, LF_TABLE(y0_near)));
  return x < 8 ? lf_piecewise(x, LF_TABLE(y0_pieces)) : lf_hankel(x, 0, true);
}

LF_FN f64 lf_y1_f64(f64 x) {
  if (x <= 0) return x == 0 ? -LF_INFINITY : LF_NAN;
  if (x < 0.5) {
    const f64 regular = x * lf_polynomial(x * x, LF_TABLE(y1_near));
    return fma(lf_j1_near(x) * M_2_PI, log(x), regular) - M_2_PI / x;
  }
  return x < 8 ? lf_piecewise(x, LF_TABLE(y1_pieces)) : lf_hankel(x, 1, true);
}
