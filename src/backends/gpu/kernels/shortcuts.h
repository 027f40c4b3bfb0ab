// Steps that NVIDIA's GPUs take in their own ways, from CUDA or from OpenCL.

#if defined(__CUDA_ARCH__) || defined(__NV_CL_C_VERSION)
// Keeps a batch of loads together. Without it each sinks to its first use, past the branch in a
// root or a division, and an H200 loses up to a tenth. Code with no such branch is better left
// alone: with this, strided sums lose 5 to 8%.
#define lf_loads_first() asm volatile("" ::: "memory")

// Has the L2 cache fetch it.
#define lf_ask_for(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))

// Keeps int16 arithmetic in 32 bits until it wraps. If a 16-bit negation or magnitude is widened,
// NVIDIA's assembler forgets to wrap it, and -(-32768) becomes 32768.
LF_FN i32 lf_opaque(i32 x) {
  asm("" : "+r"(x));
  return x;
}

LF_FN u32 lf_four_distances(u32 a, u32 b) {
  u32 distances;
  asm("vabsdiff4.u32.u32.u32 %0, %1, %2, %3;" : "=r"(distances) : "r"(a), "r"(b), "r"(0));
  return distances;
}

// The difference of two float32 over the larger of their magnitudes, or 0 if both are, in half the
// instructions of a division. Nothing nears the ends of float64's range. A divisor of 24 bits keeps
// the quotient 2^-78 from any tie, and the last step is within 2^-100, so it rounds correctly.
LF_FN f64 lf_modest_ratio(f64 a, f32 larger) {
  const f64 b = fmax(larger, 0x1p-149f);
  f64 inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
  const f64 error = LF_FMA(-b, inverse, 1.0);
  inverse = LF_FMA(inverse, LF_FMA(error, error, error), inverse);
  const f64 estimate = a * inverse;
  return LF_FMA(inverse, LF_FMA(-b, estimate, a), estimate);
}

// Keeps a value that is computed before a loop in its register. The compiler would otherwise
// compute it again in each turn, even in float64.
LF_FN f32 lf_hoisted(f32 x) {
  asm volatile("" : "+f"(x));
  return x;
}

// Within an ulp, for a normal number whose inverse is one too.
LF_FN f32 lf_rough_inverse(f32 x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
#define lf_ask_for(address)
#define lf_hoisted(x) (x)
#define lf_rough_inverse(x) (1 / (x))
#define lf_loads_first() (void)0
#define lf_opaque(x) (x)
#define lf_four_distances(a, b) as_uint(abs_diff(as_uchar4(a), as_uchar4(b)))
#define lf_modest_ratio lf_ratio_f64
#endif

// Between the `k`th bytes of two vectors; its upper bits are arbitrary.
LF_FN u32 lf_byte_distance(const u32* a, const u32* b, bool is_signed, int k) {
  const u32 bias = is_signed ? 0x80808080u : 0;
  return lf_four_distances(a[k / 4] ^ bias, b[k / 4] ^ bias) >> (k % 4 * 8);
}

LF_COLD f64 lf_divide_once(f64 a, f64 b) { return a / b; }

// a / b, for many with one b, whose inverse is then found once. If b is a whole number of 32 bits,
// a product and one correction round correctly (Markstein), away from the ends of the range.
LF_FN f64 lf_divide_often(f64 a, f64 b) {
  const f64 inverse = 1 / b;
  const f64 estimate = a * inverse;
  const u32 biased = (u32)(lf_bits_of_f64(a) >> 52) & 0x7ff;
  const u32 safe = b >= 1 && b < 0x1p32 && b == rint(b) ? 1800 : 0;
  return biased - 120 < safe ? LF_FMA(LF_FMA(-b, estimate, a), inverse, estimate)
                             : lf_divide_once(a, b);
}
