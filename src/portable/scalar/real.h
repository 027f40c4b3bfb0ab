// Operations on one float type, T. The math functions come from each back end's own library.

LF_FN T LF_NAME(add)(T a, T b) { return a + b; }
LF_FN T LF_NAME(sub)(T a, T b) { return a - b; }
LF_FN T LF_NAME(mul)(T a, T b) { return a * b; }
LF_FN T LF_NAME(div)(T a, T b) { return a / b; }
LF_FN T LF_NAME(negate)(T a) { return -a; }
LF_FN T LF_NAME(abs)(T a) { return fabs(a); }
LF_FN T LF_NAME(fma)(T a, T b, T c) { return LF_FMA(a, b, c); }
LF_FN T LF_NAME(minimum)(T a, T b) { return ((a < b) | (a != a)) ? a : b; }
LF_FN T LF_NAME(maximum)(T a, T b) { return ((a > b) | (a != a)) ? a : b; }
LF_FN u8 LF_NAME(signbit)(T a) { return copysign((T)1, a) < 0; }

// a / b, or 0 where a is 0. A zero never reaches the divider, where it takes a GPU's slow path.
LF_FN T LF_NAME(ratio)(T a, T b) {
  const T quotient = (a == 0 ? (T)1 : a) / (a == 0 ? (T)1 : b);
  return a == 0 ? (T)0 : quotient;
}

// A key is greater the nearer its value is to the extreme that is sought. NaN has the greatest, and
// -0 has that of +0.
LF_FN u64 LF_NAME(to_key)(T x, bool largest) {
  const u64 bits = lf_bits_of_f64(x == 0 ? 0.0 : (f64)x);
  const u64 rising = (bits >> 63) != 0 ? ~bits : bits | (u64)1 << 63;
  return x != x ? ~(u64)0 : largest ? rising : ~rising;
}
LF_FN T LF_NAME(from_key)(u64 key, u8 largest) {
  const u64 rising = largest ? key : ~key;
  const u64 bits = (rising >> 63) != 0 ? rising ^ (u64)1 << 63 : ~rising;
  return (T)(key == ~(u64)0 ? LF_NAN : lf_f64_of_bits(bits));
}
