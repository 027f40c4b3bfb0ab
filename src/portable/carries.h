// The long carries of float scans. A scan groups its terms freely, and a group may leave float64's
// range although the running result does not, or comes back. A long carry has the range for that.
// Shared code: see portable/README.md.
//
// For each operator, `of` makes a carry of a term, `combine` joins two, and `value` rounds one.
// With no excess, the value is the number itself. `join` is a cheaper `combine` that leaves out
// `normal`; it may go through a few hundred normal carries, or four of float32 terms.

#ifndef LF_LONG_CARRIES
#define LF_LONG_CARRIES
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
LF_FN lf_long_carry lf_long_add_normal(lf_long_carry c) { return c; }
LF_FN lf_long_carry lf_long_add_join(lf_long_carry a, lf_long_carry b) {
  return lf_long_carry_of(a.value + b.value, a.excess + b.excess);
}
LF_FN lf_long_carry lf_long_add_combine(lf_long_carry a, lf_long_carry b) {
  return lf_long_add_join(a, b);
}
LF_FN f64 lf_long_add_value(lf_long_carry c) { return c.value + c.excess * 0x1p600; }

// A product is value 2^excess. A normal one has a value from 1 to 2 in size, unless that is 0 or
// not finite. Any two whose values are within the limit and its inverse can be combined.
#define LF_LONG_MUL_LIMIT 0x1p400
LF_FN lf_long_carry lf_long_mul_normal(lf_long_carry c) {
  const u64 bits = lf_bits_of_f64(c.value);
  const u64 own = bits >> 52 & 0x7ff;
  const u64 biased = (u32)own - 1 < 0x7fe ? own : 1023;
  // As the low bits of 2^52, the exponent becomes a float without a slow conversion.
  const f64 exponent = lf_f64_of_bits(lf_bits_of_f64(0x1p52) | biased) - (0x1p52 + 1023);
  return lf_long_carry_of(lf_f64_of_bits(bits - ((biased - 1023) << 52)), c.excess + exponent);
}
LF_FN lf_long_carry lf_long_mul_of(f64 x) {
  const bool is_tiny = fabs(x) < 0x1p-1000;
  return lf_long_mul_normal(lf_long_carry_of(is_tiny ? x * 0x1p64 : x, is_tiny ? -64.0 : 0.0));
}
LF_FN lf_long_carry lf_long_mul_join(lf_long_carry a, lf_long_carry b) {
  return lf_long_carry_of(a.value * b.value, a.excess + b.excess);
}
LF_FN lf_long_carry lf_long_mul_combine(lf_long_carry a, lf_long_carry b) {
  return lf_long_mul_normal(lf_long_mul_join(a, b));
}
LF_FN f64 lf_long_mul_value(lf_long_carry c) {
  // Two factors reach from any value to past either end of the range.
  const f64 held = fabs(c.excess) > 2000 ? copysign(2000.0, c.excess) : c.excess;
  const u64 biased = (u32)lf_bits_of_f64(held + (0x1p52 + 2046));
  return c.value * lf_f64_of_bits(biased / 2 << 52) * lf_f64_of_bits((biased + 1) / 2 << 52);
}
#endif
