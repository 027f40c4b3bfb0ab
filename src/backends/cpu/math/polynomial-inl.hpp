// Evaluation of the fitted polynomials.
#if defined(LANEFOLD_CPU_MATH_POLYNOMIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_POLYNOMIAL_INL
#undef LANEFOLD_CPU_MATH_POLYNOMIAL_INL
#else
#define LANEFOLD_CPU_MATH_POLYNOMIAL_INL
#endif

#include "backends/cpu/math/coefficients.hpp"
#include "backends/cpu/math/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

/// The terms `First`, `First + Step`, ... of a polynomial, in powers of `x`.
template <std::size_t First, std::size_t Step, Vector V, std::size_t N>
HWY_INLINE V horner(V x, const std::array<double, N>& c) {
  if constexpr (First + Step >= N) {
    return splat<V>(c[First]);
  } else {
    return mad(horner<First + Step, Step>(x, c), x, c[First]);
  }
}

/// c[0] + c[1] x + ...
template <Vector V, std::size_t N>
HWY_INLINE V polynomial(V x, const std::array<double, N>& c) {
  if constexpr (N < 8) {
    return horner<0, 1>(x, c);
  } else {
    // Two chains halve the latency. The leading terms, which set the error, stay in one.
    const V square = x * x;
    const V rest = mad(horner<3, 2>(square, c), x, horner<2, 2>(square, c));
    return mad(mad(rest, x, c[1]), x, c[0]);
  }
}

inline constexpr std::size_t piece_count = 8;

template <class Indices>
HWY_INLINE Doubles look_up(const double* row, Indices piece) {
  constexpr Tag<Doubles> d;
  if constexpr (hn::MaxLanes(d) == piece_count) {
    return hn::TableLookupLanes(hn::LoadU(d, row), hn::IndicesFromVec(d, piece));
  } else if constexpr (hn::MaxLanes(d) == piece_count / 2) {
    // Two permutations, because a gather takes many times as long on some processors.
    const auto half = hn::Set(hn::RebindToSigned<Tag<Doubles>>(), piece_count / 2);
    const auto within = hn::IndicesFromVec(d, hn::AndNot(half, piece));
    return select(hn::RebindMask(d, hn::TestBit(piece, half)),
                  hn::TableLookupLanes(hn::LoadU(d, row + piece_count / 2), within),
                  hn::TableLookupLanes(hn::LoadU(d, row), within));
  } else {
    return hn::GatherIndex(d, row, piece);
  }
}

/// A function on [1/2, 8), as (x - zero) P(x - centre) on each half-octave. Factoring out the
/// nearest zero keeps the relative error small beside it. Any other `x` is safe and gives garbage.
template <std::size_t N>
HWY_INLINE Doubles piecewise(Doubles x, const std::array<double, N>& table) {
  constexpr Bits<Doubles> du;
  constexpr int shift = fraction_bits<Doubles> - 1;
  const auto half_octave = hn::ShiftRight<shift>(bits_of(x));
  const auto from_first = half_octave - hn::ShiftRight<shift>(bits_of(splat<Doubles>(0.5)));
  const auto piece = hn::BitCast(hn::RebindToSigned<Bits<Doubles>>(),
                                 And(from_first, hn::Set(du, piece_count - 1)));
  const auto centre = Or(hn::ShiftLeft<shift>(half_octave), hn::Set(du, 1ULL << (shift - 1)));
  const Doubles t = x - hn::BitCast(Tag<Doubles>(), centre);

  Doubles sum = look_up(&table[N - piece_count], piece);
  for (std::size_t row = N / piece_count - 2; row >= 2; --row) {
    sum = mad(sum, t, look_up(&table[row * piece_count], piece));
  }
  return ((x - look_up(table.data(), piece)) - look_up(&table[piece_count], piece)) * sum;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
