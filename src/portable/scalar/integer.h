// Operations on one integer type. See portable/README.md for the rules of these files.
//
// Given: T; U, the unsigned type of its width; W, that or u32, whichever is wider; LF_LOWEST and
// LF_HIGHEST. Arithmetic goes through W because signed overflow is undefined.

LF_FN T LF_NAME(add)(T a, T b) { return (T)((W)a + (W)b); }
LF_FN T LF_NAME(sub)(T a, T b) { return (T)((W)a - (W)b); }
LF_FN T LF_NAME(mul)(T a, T b) { return (T)((W)a * (W)b); }
LF_FN T LF_NAME(negate)(T a) { return (T)((W)0 - (W)a); }
LF_FN T LF_NAME(abs)(T a) { return a > 0 ? a : LF_NAME(negate)(a); }
LF_FN T LF_NAME(minimum)(T a, T b) { return a < b ? a : b; }
LF_FN T LF_NAME(maximum)(T a, T b) { return a > b ? a : b; }
LF_FN U LF_NAME(abs_diff)(T a, T b) {
  return (U)((W)LF_NAME(maximum)(a, b) - (W)LF_NAME(minimum)(a, b));
}

// These two are for unsigned types.
LF_FN T LF_NAME(div_whole)(T a, T b) { return b == 0 ? (T)0 : (T)(a / b); }
LF_FN T LF_NAME(pow_whole)(T a, T b) {
  T power = 1;
  for (U bits = (U)b; bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) power = LF_NAME(mul)(power, a);
    a = LF_NAME(mul)(a, a);
  }
  return power;
}

LF_FN T LF_NAME(bitwise_and)(T a, T b) { return (T)(a & b); }
LF_FN T LF_NAME(bitwise_or)(T a, T b) { return (T)(a | b); }
LF_FN T LF_NAME(bitwise_xor)(T a, T b) { return (T)(a ^ b); }
LF_FN T LF_NAME(left_shift)(T a, T b) {
  const T shifted = (T)((W)a << ((W)b & (8 * sizeof(T) - 1)));
  return (U)b < 8 * sizeof(T) ? shifted : (T)0;
}
LF_FN T LF_NAME(right_shift)(T a, T b) {
  const U last = 8 * sizeof(T) - 1;
  const T shifted = (T)(a >> ((U)b < last ? (U)b : last));
  return (U)b <= last || LF_LOWEST != 0 ? shifted : (T)0;
}

// Truncates and saturates; NaN gives 0.
#define LF_FROM_REAL(name, Real)                                 \
  LF_FN T LF_NAME(name)(Real x) {                                \
    const bool low = x <= (Real)LF_LOWEST;                       \
    const bool high = x >= (Real)LF_HIGHEST;                     \
    const T inside = (T)((low | high | (x != x)) ? (Real)0 : x); \
    return low ? (T)LF_LOWEST : high ? (T)LF_HIGHEST : inside;   \
  }
LF_FROM_REAL(from_f32, f32)
LF_FROM_REAL(from_f64, f64)
#undef LF_FROM_REAL

// A key is greater the nearer its value is to the extreme that is sought.
LF_FN u64 LF_NAME(to_key)(T x, bool largest) {
  const u64 rising = (u64)x - (u64)LF_LOWEST;
  return largest ? rising : ~rising;
}
LF_FN T LF_NAME(from_key)(u64 key, u8 largest) {
  return (T)((largest ? key : ~key) + (u64)LF_LOWEST);
}
