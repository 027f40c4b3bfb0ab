// Moving elements between lanes, and casts.
#include <bit>
#include <cmath>

#include "backends/cpu/jit/vectors.hpp"

namespace lanefold::cpu::jit {

using detail::is_float;
using detail::is_half;
using detail::is_signed;
using enum Opcode;

Vec Vectors::down(Vec x, int bytes) {
  if (bytes >= 16) x = emit_with(Opcode::down, bytes - bytes % 16, x);
  return bytes % 16 == 0 ? x : emit_with(vpsrldq, bytes % 16, x);
}

Vec Vectors::unzip(Vec x, bool back) {
  if (!has_avx512()) return emit_with(vpermq, 0xd8, x);
  Constant order{};
  for (std::size_t half = 0; half < 16; ++half) {
    const std::size_t word = half / 2;
    const std::size_t from = back ? word / 2 + word % 2 * 4 : word % 4 * 2 + word / 4;
    order.bytes[4 * half] = static_cast<std::uint8_t>(2 * from + half % 2);
  }
  return emit(vpermd, constant(order), x);
}

Vec Vectors::deinterleave(int size, Vec low, Vec high, int part) {
  if (size == 8) return unzip(emit(part == 0 ? vpunpcklqdq : vpunpckhqdq, low, high));
  if (size == 4) return unzip(emit_with(vshufps, part == 0 ? 0x88 : 0xdd, low, high));
  const auto alone = [&](Vec x) {
    return part == 0 ? both(x, splat((1U << 8 * size) - 1, 2 * size))
                     : shift_right(2 * size, false, x, 8 * size);
  };
  const Vec first = alone(low);
  return unzip(emit(sized(vpackuswb, size), first, alone(high)));
}

std::array<Vec, 2> Vectors::interleave(int size, Vec even, Vec odd) {
  even = unzip(even, true);
  odd = unzip(odd, true);
  return {emit(sized(vpunpcklbw, size), even, odd), emit(sized(vpunpckhbw, size), even, odd)};
}

Vec Vectors::widen(Opcode opcode, const Parts& parts, int from, int to, int lane) {
  const int skipped = lane % lanes(from);
  Vec x = parts(lane - skipped);
  if (skipped > 0) {
    const Vec in_memory = further(x, skipped * from);
    x = in_memory != no_vec ? in_memory : down(x, skipped * from);
  }
  return emit_with(opcode, to / from, x);
}

Vec Vectors::resize(const Parts& parts, int from, int to, bool is_signed, int lane) {
  if (from == to) return parts(lane);
  if (from < to) {
    const Opcode doubling = is_signed ? (from == 1   ? vpmovsxbw
                                         : from == 2 ? vpmovsxwd
                                                     : vpmovsxdq)
                                      : (from == 1   ? vpmovzxbw
                                         : from == 2 ? vpmovzxwd
                                                     : vpmovzxdq);
    return widen(sized(doubling, to, 2 * from), parts, from, to, lane);
  }
  const Vec low = resize(parts, from, 2 * to, false, lane);
  return deinterleave(to, low, resize(parts, from, 2 * to, false, lane + lanes(2 * to)), 0);
}

Vec Vectors::resize_mask(const Parts& parts, int from, int to, int lane) {
  if (from <= to || to == 4) return resize(parts, from, to, true, lane);
  const Vec low = resize_mask(parts, from, 2 * to, lane);
  const Vec high = resize_mask(parts, from, 2 * to, lane + lanes(2 * to));
  return unzip(emit(sized(vpacksswb, to), low, high));
}

bool Vectors::can_cast(DType from, DType to) {
  if (detail::is_float8(to)) return false;
  if (is_float(from) == is_float(to)) return true;
  if (is_float(to)) return to == DType::float64 || size_of(from) < 8;
  return size_of(to) < 4 || to == DType::int32;
}

Vec Vectors::cast(const Parts& parts, DType from, DType to, int lane) {
  if (from == to) return parts(lane);
  if (from == DType::float16) return widen(vcvtph2ps, parts, 2, 4, lane);
  if (from == DType::bfloat16) return shift_left(4, resize(parts, 2, 4, false, lane), 16);
  if (detail::is_float8(from)) return single_of_float8(parts, from, lane);
  if (is_half(to)) return half_of_single(parts, to, lane);
  if (!is_float(from)) {
    return is_float(to) ? real_of_integer(parts, from, to, lane)
                        : resize(parts, size_of(from), size_of(to), is_signed(from), lane);
  }
  if (!is_float(to)) return integer_of_real(parts, from, to, lane);
  if (to == DType::float64) return widen(vcvtps2pd, parts, 4, 8, lane);
  const Vec low = emit(vcvtpd2ps, parts(lane));
  return emit(join, low, emit(vcvtpd2ps, parts(lane + lanes(8))));
}

Vec Vectors::real_of_integer(const Parts& parts, DType from, DType to, int lane) {
  const int size = size_of(from);
  if (size < 4 || from == DType::int32) {
    const Parts words = [&](int first) { return resize(parts, size, 4, is_signed(from), first); };
    return to == DType::float32 ? emit(vcvtdq2ps, words(lane))
                                : widen(vcvtdq2pd, words, 4, 8, lane);
  }
  // Each half converts exactly, so only their sum rounds.
  const Vec x = resize(parts, size, size_of(to), false, lane);
  if (to == DType::float32) {
    const Vec high = emit(vcvtdq2ps, shift_right(4, false, x, 16));
    return fma(to, high, number(0x1p16, to), emit(vcvtdq2ps, both(x, splat(0xffff, 4))));
  }
  // Below the exponent of 2^52 a word counts in ones, and below that of 2^84 in 2^32.
  if (size == 4) return sub(to, either(x, number(0x1p52, to)), number(0x1p52, to));
  const double bias = 0x1p84 + (is_signed(from) ? 0x1p63 : 0);
  const Vec low = either(both(x, splat(0xffffffff, 8)), number(0x1p52, to));
  const Vec high = flipped(shift_right(8, false, x, 32), number(bias, to));
  return add(to, sub(to, high, number(bias + 0x1p52, to)), low);
}

Vec Vectors::integer_of_real(const Parts& parts, DType from, DType to, int lane) {
  const double above = std::ldexp(1.0, 8 * size_of(to) - (is_signed(to) ? 1 : 0));
  const auto without_nan = [&](Vec x) { return both(test(Test::ordered, from, x, x), x); };
  if (from == DType::float32 && to == DType::int32) {
    // Out of range, the instruction gives the least integer.
    const Vec x = without_nan(parts(lane));
    return flipped(emit(vcvttps2dq, x), test(Test::lte, from, number(above, from), x));
  }
  const auto truncated = [&](int first) {
    Vec x =
        extreme(from, true, without_nan(parts(first)), number(is_signed(to) ? -above : 0, from));
    x = extreme(from, false, x, number(above - 1, from));
    return emit(from == DType::float32 ? vcvttps2dq : vcvttpd2dq, x);
  };
  const auto words = [&](int first) {
    const Vec low = truncated(first);
    return from == DType::float32 ? low : emit(join, low, truncated(first + lanes(8)));
  };
  return resize(words, 4, size_of(to), false, lane);
}

/// By way of float16, as in half.h.
Vec Vectors::single_of_float8(const Parts& parts, DType from, int lane) {
  const Parts halves = [&](int first) {
    const Vec wide = resize(parts, 1, 2, true, first);
    if (from == DType::float8_e5m2) return shift_left(2, wide, 8);
    const Vec h = both(shift_left(2, wide, 7), splat(0xbf80, 2));
    return either(h, both(add(DType::uint16, h, splat(0x80, 2)), splat(0x4000, 2)));
  };
  const Vec x = widen(vcvtph2ps, halves, 2, 4, lane);
  return from == DType::float8_e5m2 ? x : mul(DType::float32, x, number(256, DType::float32));
}

Vec Vectors::half_of_single(const Parts& parts, DType to, int lane) {
  const auto is_nan = [this](Vec x) { return test(Test::unordered, DType::float32, x, x); };
  if (to == DType::bfloat16) {
    const auto rounded = [&](int first) {
      const Vec x = parts(first);
      const Vec odd = both(shift_right(4, false, x, 16), splat(1, 4));
      const Vec nearest = add(DType::uint32, add(DType::uint32, x, splat(0x7fff, 4)), odd);
      return where(is_nan(x), either(x, splat(0x400000, 4)), nearest);
    };
    const Vec low = rounded(lane);
    return deinterleave(2, low, rounded(lane + lanes(4)), 1);
  }
  const auto narrowed = [&](int first) {
    // The instruction would keep a NaN's payload, which other targets drop.
    const Vec x = parts(first);
    const Vec quiet = either(both(x, sign_bits(4)), splat(0x7fc00000, 4));
    return emit(vcvtps2ph, where(is_nan(x), quiet, x));
  };
  const Vec low = narrowed(lane);
  return emit(join, low, narrowed(lane + lanes(4)));
}

}  // namespace lanefold::cpu::jit
