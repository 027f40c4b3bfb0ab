// The operations of portable/scalar/ on whole vectors. A bool is a mask: all of its lane's bits.
#pragma once

#include <functional>

#include "backends/cpu/jit/builder.hpp"
#include "lanefold/base/dtype.hpp"

namespace lanefold::cpu::jit {

constexpr int size_of(DType type) { return static_cast<int>(itemsize(type)); }

/// The member of a family of instructions for integers of `size` bytes. `first` is for `least`.
Opcode sized(Opcode first, int size, int least = 1);
/// The same for floats.
inline Opcode real(Opcode single, DType type) { return sized(single, size_of(type), 4); }

/// The predicates of vcmpps.
enum class Test : std::uint8_t {
  eq = 0,
  unordered = 3,
  ne = 4,
  ordered = 7,
  lt = 0x11,
  lte = 0x12
};

/// Gives the vector that holds a value's elements from some lane on, a multiple of its lanes.
using Parts = std::function<Vec(int lane)>;

class Vectors : public Builder {
 public:
  using Builder::Builder;

  // arithmetic.cpp
  Vec number(double value, DType type);
  Vec sign_bits(int size) { return splat(std::uint64_t{1} << (8 * size - 1), size); }
  Vec both(Vec a, Vec b) { return emit(Opcode::vandps, a, b); }
  Vec either(Vec a, Vec b) { return emit(Opcode::vorps, a, b); }
  Vec flipped(Vec a, Vec b) { return emit(Opcode::vxorps, a, b); }
  Vec unless(Vec mask, Vec x) { return emit(Opcode::vandnps, mask, x); }
  Vec where(Vec mask, Vec yes, Vec no);

  Vec add(DType type, Vec a, Vec b);
  Vec sub(DType type, Vec a, Vec b);
  Vec mul(DType type, Vec a, Vec b);
  Vec fma(DType type, Vec a, Vec b, Vec c) {
    return emit(real(Opcode::vfmadd231ps, type), c, a, b);
  }
  Vec mul_high(Vec a, Vec b);
  Vec negate(DType type, Vec a);
  Vec abs(DType type, Vec a);
  /// Of floats, it is `b` unless `a` is beyond it.
  Vec extreme(DType type, bool largest, Vec a, Vec b);
  Vec test(Test test, DType type, Vec a, Vec b);
  /// Whether the sign bit is set.
  Vec negative(int size, Vec x) { return emit(sized(Opcode::vpcmpgtb, size), zero(), x); }

  Vec shift_left(int size, Vec x, int count);
  Vec shift_right(int size, bool is_signed, Vec x, int count);
  /// By a count that is the same in every lane.
  Vec shift_all(int size, bool is_signed, bool left, Vec x, Vec count);
  Vec shift_by(int size, bool is_signed, bool left, Vec x, Vec counts);

  // conversions.cpp
  /// Moves the bytes from an offset, which is a multiple of 4 or below 16, to the start.
  Vec down(Vec x, int bytes);
  /// The even lanes of two vectors, or with `part` 1 the odd ones.
  Vec deinterleave(int size, Vec low, Vec high, int part);
  std::array<Vec, 2> interleave(int size, Vec even, Vec odd);
  /// Integers in lanes of another size, extended or truncated.
  Vec resize(const Parts& parts, int from, int to, bool is_signed, int lane);
  Vec resize_mask(const Parts& parts, int from, int to, int lane);
  /// Between types that `can_cast`.
  Vec cast(const Parts& parts, DType from, DType to, int lane);
  static bool can_cast(DType from, DType to);

 private:
  Vec widen(Opcode opcode, const Parts& parts, int from, int to, int lane);
  /// Permutes the 8-byte words: the even ones to the lower half, or back.
  Vec unzip(Vec x, bool back = false);
  Vec real_of_integer(const Parts& parts, DType from, DType to, int lane);
  Vec integer_of_real(const Parts& parts, DType from, DType to, int lane);
  Vec single_of_float8(const Parts& parts, DType from, int lane);
  Vec half_of_single(const Parts& parts, DType to, int lane);
};

}  // namespace lanefold::cpu::jit
