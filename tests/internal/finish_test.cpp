// The one rounding of integer statistics, against MPFR.
#include <gtest/gtest.h>
#include <mpfr.h>

#include <cstdint>
#include <random>

#include "portable/host.hpp"

namespace lanefold::scalar {
namespace {

class Exact {
 public:
  explicit Exact(const wide& value) {
    mpfr_init2(number, 2000);
    mpfr_set_si(number, 0, MPFR_RNDN);
    for (int i = LF_LIMBS - 1; i >= 0; --i) {
      mpfr_mul_2ui(number, number, 64, MPFR_RNDN);
      mpfr_add_ui(number, number, value.limb[i], MPFR_RNDN);
    }
  }
  ~Exact() { mpfr_clear(number); }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;

  mpfr_t number;
};

/// Of at most `bits` bits; often with few set, so that ties and powers of two are common.
wide random_wide(std::mt19937_64& random, int bits) {
  wide value = lf_wide(0, 0);
  const auto top = static_cast<int>(random() % bits);
  for (u64 terms = 1 + random() % (random() % 2 == 0 ? 3 : 40); terms > 0; --terms) {
    const auto bit = static_cast<int>(random() % (top + 1));
    value.limb[bit / 64] |= u64{1} << bit % 64;
  }
  return value;
}

TEST(Finish, RoundsOnce) {
  std::mt19937_64 random(10);
  for (int trial = 0; trial < 100'000; ++trial) {
    const bool root = random() % 2 == 0;
    const wide den = random() % 2 == 0 ? lf_wide(1, 0) : random_wide(random, 126);
    wide num = random_wide(random, 254);
    if (random() % 2 == 0) {
      // On, or next to, an exact result.
      const wide base = random_wide(random, 63);
      num = lf_add_wide(lf_mul_wide(den, root ? lf_mul_wide(base, base) : base),
                        lf_wide_of_i64(static_cast<i64>(random() % 3) - 1));
    }
    const auto scale = static_cast<i32>(random() % 2 == 0 ? random() % 3 : random() % 400 - 150);
    Exact value(num);
    mpfr_div(value.number, value.number, Exact(den).number, MPFR_RNDN);
    if (root) mpfr_sqrt(value.number, value.number, MPFR_RNDN);
    mpfr_div_2si(value.number, value.number, scale, MPFR_RNDN);

    ASSERT_EQ(lf_finish_real(num, den, root, scale, 53, -1074), mpfr_get_d(value.number, MPFR_RNDN))
        << trial;
    ASSERT_EQ(static_cast<f32>(lf_finish_real(num, den, root, scale, 24, -149)),
              mpfr_get_flt(value.number, MPFR_RNDN))
        << trial;
    ASSERT_EQ(lf_finish_integer(num, den, root, scale, 0, UINT64_MAX),
              mpfr_get_ui(value.number, MPFR_RNDN))
        << trial;
    if (root) continue;
    mpfr_neg(value.number, value.number, MPFR_RNDN);
    ASSERT_EQ(static_cast<i64>(lf_finish_integer(lf_sub_wide(lf_wide(0, 0), num), den, root, scale,
                                                 INT64_MIN, INT64_MAX)),
              mpfr_get_si(value.number, MPFR_RNDN))
        << trial;
  }
}

}  // namespace
}  // namespace lanefold::scalar
