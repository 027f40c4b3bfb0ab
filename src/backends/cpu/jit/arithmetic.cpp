// Arithmetic, tests and shifts, also at the sizes for which x86 has no instruction.
#include <algorithm>
#include <bit>

#include "backends/cpu/jit/vectors.hpp"

namespace lanefold::cpu::jit {

using detail::is_float;
using detail::is_signed;
using enum Opcode;

Opcode sized(Opcode first, int size, int least) {
  return static_cast<Opcode>(static_cast<int>(first) +
                             std::countr_zero(static_cast<unsigned>(size / least)));
}

Vec Vectors::number(double value, DType type) {
  if (type == DType::float64) return splat(std::bit_cast<std::uint64_t>(value), 8);
  if (type == DType::float32)
    return splat(std::bit_cast<std::uint32_t>(static_cast<float>(value)), 4);
  return splat(static_cast<std::int64_t>(value), size_of(type));
}

Vec Vectors::where(Vec mask, Vec yes, Vec no) {
  if (no == zero()) return yes == ones() ? mask : both(mask, yes);
  if (yes == zero()) return unless(mask, no);
  return emit(has_avx512() ? vpternlogd : vpblendvb, mask, no, yes);
}

Vec Vectors::add(DType type, Vec a, Vec b) {
  return emit(is_float(type) ? real(vaddps, type) : sized(vpaddb, size_of(type)), a, b);
}

Vec Vectors::sub(DType type, Vec a, Vec b) {
  return emit(is_float(type) ? real(vsubps, type) : sized(vpsubb, size_of(type)), a, b);
}

Vec Vectors::mul(DType type, Vec a, Vec b) {
  if (is_float(type)) return emit(real(vmulps, type), a, b);
  const int size = size_of(type);
  if (size == 1) {
    const Vec even = splat(0x00ff, 2);
    const Vec odd = emit(vpmullw, shift_right(2, false, a, 8), unless(even, b));
    return either(both(emit(vpmullw, a, b), even), odd);
  }
  if (size < 8 || has_avx512()) return emit(sized(vpmullw, size, 2), a, b);
  const Vec first = emit(vpmuludq, shift_right(8, false, a, 32), b);
  const Vec cross = add(type, first, emit(vpmuludq, shift_right(8, false, b, 32), a));
  return add(type, emit(vpmuludq, a, b), shift_left(8, cross, 32));
}

Vec Vectors::mul_high(Vec a, Vec b) {
  constexpr DType type = DType::uint64;
  const auto upper = [this](Vec x) { return shift_right(8, false, x, 32); };
  const Vec first = emit(vpmuludq, upper(a), b);
  const Vec middle = add(type, first, upper(emit(vpmuludq, a, b)));
  const Vec second = emit(vpmuludq, upper(b), a);
  const Vec carry = upper(add(type, second, both(middle, splat(0xffffffff, 8))));
  const Vec top = emit(vpmuludq, upper(a), upper(b));
  return add(type, add(type, top, carry), upper(middle));
}

Vec Vectors::negate(DType type, Vec a) {
  return is_float(type) ? flipped(a, sign_bits(size_of(type))) : sub(type, zero(), a);
}

Vec Vectors::abs(DType type, Vec a) {
  const int size = size_of(type);
  if (is_float(type)) return both(a, splat((std::uint64_t{1} << (8 * size - 1)) - 1, size));
  if (size < 8 || has_avx512()) return emit(sized(vpabsb, size), a);
  return sub(type, flipped(a, negative(8, a)), negative(8, a));
}

Vec Vectors::extreme(DType type, bool largest, Vec a, Vec b) {
  if (is_float(type)) return emit(real(largest ? vmaxps : vminps, type), a, b);
  if (size_of(type) == 8 && !has_avx512())
    return where(largest ? test(Test::lt, type, b, a) : test(Test::lt, type, a, b), a, b);
  const Opcode first = is_signed(type) ? (largest ? vpmaxsb : vpminsb)
                       : largest       ? vpmaxub
                                       : vpminub;
  return emit(sized(first, size_of(type)), a, b);
}

Vec Vectors::test(Test test, DType type, Vec a, Vec b) {
  if (is_float(type)) return emit_with(real(vcmpps, type), static_cast<int>(test), a, b);
  const int size = size_of(type);
  const auto ordered = [&](Vec x) { return is_signed(type) ? x : flipped(x, sign_bits(size)); };
  if (test == Test::eq) return emit(sized(vpcmpeqb, size), a, b);
  if (test == Test::lt) return emit(sized(vpcmpgtb, size), ordered(b), ordered(a));
  return flipped(
      test == Test::ne ? this->test(Test::eq, type, a, b) : this->test(Test::lt, type, b, a),
      ones());
}

Vec Vectors::shift_left(int size, Vec x, int count) {
  if (count >= 8 * size) return zero();
  if (size == 1) return both(shift_left(2, x, count), splat(0xffU << count, 1));
  return emit_with(sized(vpsllw, size, 2), count, x);
}

Vec Vectors::shift_right(int size, bool is_signed, Vec x, int count) {
  if (!is_signed) {
    if (count >= 8 * size) return zero();
    if (size == 1) return both(shift_right(2, false, x, count), splat(0xffU >> count, 1));
    return emit_with(sized(vpsrlw, size, 2), count, x);
  }
  if (size == 2 || size == 4) return emit_with(sized(vpsraw, size, 2), count, x);
  const Vec sign = negative(size, x);
  return flipped(shift_right(size, false, flipped(x, sign), count), sign);
}

Vec Vectors::shift_all(int size, bool is_signed, bool left, Vec x, Vec count) {
  if (size == 1) {
    const auto wider = [&](int lane) {
      const Vec wide = resize([x](int) { return x; }, 1, 2, is_signed, lane);
      return shift_all(2, is_signed, left, wide, both(count, splat(0xff, 2)));
    };
    return resize(wider, 2, 1, false, 0);
  }
  if (size > 2) return shift_by(size, is_signed, left, x, count);
  // These take the count from the first 8 of 16 bytes.
  return emit_with(left        ? vpsllw_by
                   : is_signed ? vpsraw_by
                               : vpsrlw_by,
                   lanes(16), x, both(count, splat(0xffff, 8)));
}

Vec Vectors::shift_by(int size, bool is_signed, bool left, Vec x, Vec counts) {
  if (size < 4) {
    const auto wider = [&](int lane) {
      const Vec wide = resize([x](int) { return x; }, size, 2 * size, is_signed, lane);
      const Vec by = resize([counts](int) { return counts; }, size, 2 * size, false, lane);
      return shift_by(2 * size, is_signed, left, wide, by);
    };
    return resize(wider, 2 * size, size, false, 0);
  }
  if (left || !is_signed) return emit(sized(left ? vpsllvd : vpsrlvd, size, 4), x, counts);
  if (size == 4) return emit(vpsravd, x, counts);
  const Vec sign = negative(size, x);
  return flipped(emit(vpsrlvq, flipped(x, sign), counts), sign);
}

}  // namespace lanefold::cpu::jit
