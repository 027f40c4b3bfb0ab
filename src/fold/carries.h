// The long carries of float scans. A scan groups its terms freely, and a group may leave float64's
// range although the running result does not, or comes back. A long carry has the range for that.
// Shared code: see core/scalar/README.md.
//
// For each operator, `of` makes a carry of a term, `combine` joins two, and `value` rounds one.
// With no excess, the value is the number itself.

typedef struct {
  f64 value;
  f64 excess;
} lf_long_carry;

LF_FN lf_long_carry lf_long_carry_of(f64 value, f64 excess) {
  const lf_long_carry c = {value, excess};
  return c;
}

// A sum is value + excess 2^600. Terms past the limit go to the excess.
#define LF_LONG_ADD_LIMIT 0x1p900
LF_FN lf_long_carry lf_long_add_of(f64 x) {
  const bool is_huge = fabs(x) > LF_LONG_ADD_LIMIT;
  return lf_long_carry_of(is_huge ? 0.0 : x, is_huge ? x * 0x1p-600 : 0.0);
}
LF_FN lf_long_carry lf_long_add_combine(lf_long_carry a, lf_long_carry b) {
  return lf_long_carry_of(a.value + b.value, a.excess + b.excess);
}
LF_FN f64 lf_long_add_value(lf_long_carry c) { return c.value + c.excess * 0x1p600; }

// A product is value 2^(800 excess). A finite value is 0, or between the limit and its inverse.
#define LF_LONG_MUL_LIMIT 0x1p400
LF_FN lf_long_carry lf_long_mul_of(f64 x) {
  const bool is_huge = fabs(x) > LF_LONG_MUL_LIMIT;
  const bool is_tiny = fabs(x) < 1 / LF_LONG_MUL_LIMIT;
  return lf_long_carry_of(x * (is_huge   ? 0x1p-800
                               : is_tiny ? 0x1p800
                                         : 1.0),
                          is_huge   ? 1.0
                          : is_tiny ? -1.0
                                    : 0.0);
}
LF_FN lf_long_carry lf_long_mul_combine(lf_long_carry a, lf_long_carry b) {
  lf_long_carry c = lf_long_mul_of(a.value * b.value);
  c.excess += a.excess + b.excess;
  return c;
}
LF_FN f64 lf_long_mul_value(lf_long_carry c) {
  const f64 step = c.excess > 0 ? 0x1p800 : c.excess < 0 ? 0x1p-800 : 1.0;
  return c.value * step * (fabs(c.excess) > 1 ? step : 1.0);
}
