#include "backends/cpu/fold/exact_singles.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace lanefold::cpu {
namespace {

using namespace scalar;

/// Unsigned sums for each sign and each 32 places. Unlike a state's digits, one takes a whole word.
template <std::size_t Count>
class Buckets {
 public:
  /// What a negative term adds to its place.
  static constexpr u64 negative = 32 * Count;

  void add(u64 place, u64 word) {
    // A multiplication is faster than a shift of two words.
    sums_[place / 32] += static_cast<__uint128_t>(word) * powers[place % 32];
  }

  /// Place 0 counts units of 2^`finest`.
  void empty_into(lf_exact* total, int finest) const {
    for (std::size_t i = 0; i < Count; ++i) {
      const auto sum = static_cast<__int128_t>(sums_[i] - sums_[Count + i]);
      if (sum == 0) continue;
      const __int128_t sign = sum >> 127;
      const __int128_t size = (sum ^ sign) - sign;
      lf_exact_term term;
      lf_exact_split_integer(&term, sum < 0, static_cast<u64>(size), static_cast<u64>(size >> 64),
                             finest + 32 * static_cast<int>(i));
      lf_exact_add_term(total, &term, LF_EXACT_PRODUCT_DIGITS);
    }
  }

 private:
  static constexpr auto powers = [] {
    std::array<u64, 32> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = u64{1} << i;
    return all;
  }();

  std::array<__uint128_t, 2 * Count> sums_{};
};

/// A number's place is its exponent field. For a subnormal one, that doubles the significand.
constexpr int finest_of_numbers = -1075;

void add_numbers(Buckets<64>& buckets, const f64* x) {
  constexpr u64 leading = u64{1} << 52;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < tile_padding; ++i) {
    const u64 bits = lf_bits_of_f64(x[i]);
    // The sign bit leads on to the negative buckets.
    buckets.add(bits >> 52, std::min(bits << 1, (bits & (leading - 1)) | leading));
  }
}

void add_products(Buckets<130>& buckets, const f64* x, const f64* y) {
  // Apart from the additions, this loop becomes vector code.
  std::array<std::array<u64, tile_padding>, 3> parts;  // NOLINT(*-member-init): it sets them all
  auto& [first, second, places] = parts;
  for (std::size_t i = 0; i < tile_padding; ++i) {
    const u64 p = lf_bits_of_f64(x[i]);
    const u64 q = lf_bits_of_f64(y[i]);
    first[i] = lf_exact_significand(p);
    second[i] = lf_exact_significand(q);
    places[i] =
        lf_exact_place(p) + lf_exact_place(q) + ((0 - ((p ^ q) >> 63)) & Buckets<130>::negative);
  }
#pragma GCC unroll 2
  for (std::size_t i = 0; i < tile_padding; ++i) {
    const __uint128_t product = static_cast<__uint128_t>(first[i]) * second[i];
    buckets.add(places[i], static_cast<u64>(product));
    buckets.add(places[i] + 64, static_cast<u64>(product >> 64));
  }
}

template <class T, bool Products>
struct Singles {
  static constexpr bool is_long = Products && sizeof(T) == 8;

  template <bool OnlyNonfinite>
  static void each(lf_exact* total, const Input* in, std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      const f64 x = *in[0].at<T>(i);
      const f64 y = Products ? *in[1].at<T>(i) : 1;
      if (OnlyNonfinite && std::isfinite(x) && std::isfinite(y)) continue;
      if constexpr (is_long) {
        lf_exact_add_product(total, x, y);
      } else {
        lf_exact_add(total, Products ? x * y : x);
      }
    }
  }

  static void many(lf_exact* total, const Input* in, std::size_t n) {
    Buckets<is_long ? 130 : 64> buckets;
    for (std::size_t start = 0; start < n; start += tile_padding) {
      const T* x = in[0].at<T>(start);
      const T* y = in[1].at<T>(start);
      if constexpr (is_long) {
        add_products(buckets, x, y);
      } else if constexpr (sizeof(T) == 8) {
        add_numbers(buckets, x);
      } else {
        std::array<f64, tile_padding> terms;  // NOLINT(*-member-init): the loop sets them all
        for (std::size_t i = 0; i < tile_padding; ++i)
          terms[i] = Products ? f64{x[i]} * y[i] : x[i];
        add_numbers(buckets, terms.data());
      }
    }
    buckets.empty_into(total, is_long ? LF_EXACT_FINEST : finest_of_numbers);
  }

  static constexpr ExactSingles all{each<false>, each<true>, many};
};

}  // namespace

ExactSingles exact_singles(ExactTerms terms) {
  switch (terms) {
    case ExactTerms::float32: return Singles<f32, false>::all;
    case ExactTerms::float64: return Singles<f64, false>::all;
    case ExactTerms::float32_products: return Singles<f32, true>::all;
    case ExactTerms::float64_products: break;
  }
  return Singles<f64, true>::all;
}

}  // namespace lanefold::cpu
