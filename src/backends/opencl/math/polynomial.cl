// Evaluation of the fitted polynomials. scripts/fit_polynomials.py says what each table holds.

#define LF_TABLE(name) lf_##name##_table, (int)(sizeof lf_##name##_table / sizeof(f64))

// c[0] + c[1] x + ...
LF_FN f64 lf_polynomial(f64 x, __constant f64* c, int terms) {
  f64 sum = c[terms - 1];
  for (int k = terms - 2; k >= 0; --k) sum = fma(sum, x, c[k]);
  return sum;
}

// A function on [1/2, 8), as (x - zero) P(x - centre) on each of the eight half-octaves. The table
// has a column for each, and its rows are the two parts of the zero and then the coefficients.
LF_FN f64 lf_piecewise(f64 x, __constant f64* table, int size) {
  const u64 half_octave = lf_bits_of_f64(x) >> 51;
  __constant f64* column = table + (half_octave - (lf_bits_of_f64(0.5) >> 51));
  const f64 t = x - lf_f64_of_bits((2 * half_octave + 1) << 50);
  f64 sum = column[size - 8];
  for (int row = size - 16; row >= 16; row -= 8) sum = fma(sum, t, column[row]);
  return (x - column[0] - column[8]) * sum;
}
