// The floats of 16 and 8 bits, held as u16 and u8. Narrowing rounds to nearest, ties to even.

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

LF_FN f32 lf_widen_e5m2(u8 b) { return lf_widen_f16((u16)(b << 8)); }

// As an f16 it is 256 times too small. Only NaN carries into that format's highest exponent bit.
LF_FN f32 lf_widen_e4m3(u8 b) {
  const u32 h = ((u32)b & 0x80u) << 8 | ((u32)b & 0x7fu) << 7;
  return lf_widen_f16((u16)(h | ((h + 0x80u) & 0x4000u))) * 256.0f;
}

// Of a format with this many bits of `fraction`. What is too large becomes `beyond`.
LF_FN u8 lf_narrow_to_byte(f32 x, u32 fraction, u32 bias, u32 beyond, u32 not_a_number) {
  const u32 dropped = 23 - fraction;
  const u32 body = lf_bits_of_f32(x) & 0x7fffffffu;
  const u32 normal =
      (body - ((127 - bias) << 23) + (1u << (dropped - 1)) - 1 + (body >> dropped & 1)) >> dropped;
  // The spacing of f32 at `anchor` is that of the subnormals, so the adder does the rounding.
  const u32 anchor = (128 - bias + dropped) << 23;
  const u32 subnormal = lf_bits_of_f32(lf_f32_of_bits(body) + lf_f32_of_bits(anchor)) - anchor;
  const u32 rounded = body < (128 - bias) << 23 ? subnormal : normal < beyond ? normal : beyond;
  return (u8)((body > 0x7f800000u ? not_a_number : rounded) | (lf_bits_of_f32(x) >> 24 & 0x80u));
}
LF_FN u8 lf_narrow_e4m3(f32 x) { return lf_narrow_to_byte(x, 3, 7, 0x7f, 0x7f); }
LF_FN u8 lf_narrow_e5m2(f32 x) { return lf_narrow_to_byte(x, 2, 15, 0x7c, 0x7e); }

// Rounds an inexact value to the neighbour whose last bit is set, so that a second rounding, to
// fewer bits, gives what one rounding would.
LF_FN f32 lf_round_to_odd(f64 x) {
  const f32 nearest = (f32)x;
  const u32 bits = lf_bits_of_f32(nearest);
  const u32 truncated = fabs((f64)nearest) > fabs(x) ? bits - 1 : bits;
  return lf_f32_of_bits((((f64)nearest < x) | ((f64)nearest > x)) ? truncated | 1 : bits);
}
