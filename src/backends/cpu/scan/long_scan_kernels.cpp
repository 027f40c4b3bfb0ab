#include "backends/cpu/scan/long_scan_kernels.hpp"

#include <cmath>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/scan/long_scan_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

using namespace scalar;

template <bool Adds>
struct LongScanner {
  static HWY_INLINE lf_long_carry of(double x) {
    return Adds ? lf_long_add_of(x) : lf_long_mul_of(x);
  }
  static HWY_INLINE lf_long_carry combine(lf_long_carry a, lf_long_carry b) {
    return Adds ? lf_long_add_combine(a, b) : lf_long_mul_combine(a, b);
  }
  static HWY_INLINE double value(lf_long_carry c) {
    return Adds ? lf_long_add_value(c) : lf_long_mul_value(c);
  }

  /// A group of terms is the difference or the ratio of two running results. So if those are in
  /// range, no group has left it.
  static HWY_INLINE bool is_plain(double x) {
    const double size = std::fabs(x);
    return Adds ? size <= LF_LONG_ADD_LIMIT
                : (size <= LF_LONG_MUL_LIMIT) & (size >= 1 / LF_LONG_MUL_LIMIT);
  }
  static bool are_plain(const double* running, std::size_t n) {
    u64 others = 0;
    for (std::size_t i = 0; i < n; ++i) others |= u64{!is_plain(running[i])};
    return others == 0;
  }

  static lf_long_carry plainest(lf_long_carry carry) {
    const double whole = value(carry);
    return !Adds && is_plain(whole) ? lf_long_carry{whole, 0} : carry;
  }
  static lf_long_carry plainest_of(double term) { return plainest(of(term)); }
  static lf_long_carry plainest_combined(lf_long_carry a, lf_long_carry b) {
    return plainest(combine(a, b));
  }

  template <class T>
  static void accumulate(LongCarries running, const Input& given, std::size_t n) {
    const Input terms = given;
    lf_long_carry carry{running.value[-1], running.excess[-1]};
    for (std::size_t i = 0; i < n; ++i) {
      const double term = *terms.at<T>(i);
      // A branch keeps the scaling out of the chain from each product to the next.
      if (!Adds && HWY_LIKELY(is_plain(carry.value * term) || carry.value == 0)) {
        carry.value *= term;
      } else {
        carry = combine(carry, of(term));
      }
      running.value[i] = carry.value;
      running.excess[i] = carry.excess;
    }
  }

  static void finish(LongCarries running, lf_long_carry carry, std::size_t n) {
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < n; ++i)
      running.value[i] = value(combine(carry, {running.value[i], running.excess[i]}));
  }

  template <bool Exclusive>
  static void step(LongCarries carries, const double* terms, double* results, std::size_t n) {
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < n; ++i) {
      const lf_long_carry before{carries.value[i], carries.excess[i]};
      const lf_long_carry after = combine(before, of(terms[i]));
      results[i] = value(Exclusive ? before : after);
      carries.value[i] = after.value;
      carries.excess[i] = after.excess;
    }
  }

  template <class T>
  static constexpr LongScanKernels kernels{plainest_of, plainest_combined, are_plain, accumulate<T>,
                                           finish,      step<false>,       step<true>};
};

const LongScanKernels* find_long_scans(Op op, DType term) {
  if (op == Op::add) return &LongScanner<true>::kernels<double>;
  return term == DType::float32 ? &LongScanner<false>::kernels<float>
                                : &LongScanner<false>::kernels<double>;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

const LongScanKernels* find_long_scan_kernels(const detail::Pass& pass) {
  if (!pass.has_long_carry()) return nullptr;
  return LANEFOLD_FOR_ISA(find_long_scans)(pass.prefix->op, pass.body.code[pass.prefix->term].type);
}

}  // namespace lanefold::cpu
#endif
