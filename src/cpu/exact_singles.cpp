#include "cpu/exact_singles.hpp"

#include <array>
#include <cmath>

namespace lanefold::cpu {
namespace {

using namespace scalar;

/// Unsigned sums for each sign and each 32 places. Unlike a state's digits, one takes a whole word.
template <std::size_t Count>
class Buckets {
 public:
  void add(bool negative, u64 place, u64 word) {
    // A multiplication is faster than a shift of two words.
    sums_[negative][place / 32] += static_cast<__uint128_t>(word) * powers[place % 32];
  }

  /// Place 0 counts units of 2^`finest`.
  void empty_into(lf_exact* total, int finest) const {
    for (std::size_t i = 0; i < Count; ++i) {
      if (sums_[0][i] == sums_[1][i]) continue;
      const bool negative = sums_[0][i] < sums_[1][i];
      const __uint128_t size = sums_[negative][i] - sums_[!negative][i];
      lf_exact_term term;
      lf_exact_split_integer(&term, negative, static_cast<u64>(size), static_cast<u64>(size >> 64),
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

  std::array<std::array<__uint128_t, Count>, 2> sums_{};
};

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

  static void many(lf_exact* total, const Input* in, std::size_t first, std::size_t end) {
    const Input a = in[0];
    const Input b = in[1];
    constexpr int finest = is_long ? LF_EXACT_FINEST : LF_EXACT_FINEST / 2;
    Buckets<is_long ? 130 : 64> buckets;
    for (std::size_t i = first; i < end; ++i) {
      const f64 x = *a.at<T>(i);
      const f64 y = Products ? *b.at<T>(i) : 1;
      if constexpr (is_long) {
        const u64 p = lf_bits_of_f64(x);
        const u64 q = lf_bits_of_f64(y);
        const __uint128_t product =
            static_cast<__uint128_t>(lf_exact_significand(p)) * lf_exact_significand(q);
        const u32 place = lf_exact_unit(p) + lf_exact_unit(q) - finest;
        buckets.add((p ^ q) >> 63, place, static_cast<u64>(product));
        buckets.add((p ^ q) >> 63, u64{place} + 64, static_cast<u64>(product >> 64));
      } else {
        const u64 p = lf_bits_of_f64(Products ? x * y : x);
        buckets.add(p >> 63, static_cast<u32>(lf_exact_unit(p) - finest), lf_exact_significand(p));
      }
    }
    buckets.empty_into(total, finest);
  }

  static constexpr ExactSingles all{each<false>, each<true>, many};
};

}  // namespace

ExactSingles exact_singles(ExactTerms terms) {
  switch (terms) {
    case ExactTerms::float32: return Singles<f32, false>::all;
    case ExactTerms::float64: return Singles<f64, false>::all;
    case ExactTerms::float32_products: return Singles<f32, true>::all;
    default: return Singles<f64, true>::all;
  }
}

}  // namespace lanefold::cpu
