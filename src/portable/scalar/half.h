// The 16-bit floats, held as u16. Narrowing rounds to nearest, ties to even.

LF_FN f32 lf_widen_bf16(u16 h) { return lf_f32_of_bits((u32)h << 16); }

#ifndef LF_NATIVE_HALF
LF_FN u16 lf_narrow_bf16(f32 x) {
  const u32 bits = lf_bits_of_f32(x);
  return (u16)((x != x ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1)) >> 16);
}

LF_FN f32 lf_widen_f16(u16 h) {
  const u32 body = ((u32)h & 0x7fffu) << 13;
  const u32 normal = body + (body >= 0x0f800000u ? 0x70000000u : 0x38000000u);
  const u32 subnormal = lf_bits_of_f32(lf_f32_of_bits(body + 0x38800000u) - 0x1p-14f);
  return lf_f32_of_bits((body < 0x00800000u ? subnormal : normal) | ((u32)h & 0x8000u) << 16);
}

LF_FN u16 lf_narrow_f16(f32 x) {
  const u32 body = lf_bits_of_f32(x) & 0x7fffffffu;
  const u32 normal = (body - 0x38000000u + 0xfffu + (body >> 13 & 1)) >> 13;
  // At 0.5 the spacing of f32 is that of subnormal f16, so the adder does the rounding.
  const u32 subnormal = lf_bits_of_f32(lf_f32_of_bits(body) + 0.5f) - 0x3f000000u;
  const u32 finite = body < 0x38800000u ? subnormal : normal;
  const u32 beyond = body > 0x7f800000u ? 0x7e00u : 0x7c00u;
  return (u16)((body >= 0x477ff000u ? beyond : finite) | (lf_bits_of_f32(x) >> 16 & 0x8000u));
}
#endif

// Rounds an inexact value to the neighbour whose last bit is set, so that a second rounding, to 16
// bits, gives what one rounding would.
LF_FN f32 lf_round_to_odd(f64 x) {
  const f32 nearest = (f32)x;
  const u32 bits = lf_bits_of_f32(nearest);
  const u32 truncated = fabs((f64)nearest) > fabs(x) ? bits - 1 : bits;
  return lf_f32_of_bits((((f64)nearest < x) | ((f64)nearest > x)) ? truncated | 1 : bits);
}
