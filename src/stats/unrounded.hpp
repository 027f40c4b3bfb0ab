// A statistic's value before its one rounding.
#pragma once

#include "ir/convert.hpp"
#include "ir/graph.hpp"

namespace lanefold::detail {

/// A real scalar: an integer or a float, that over an integer, or the root of that. A float may lie
/// outside float64's range until the end.
class Unrounded {
 public:
  /// From a float, an integer or a wide integer.
  explicit Unrounded(Ref value) : value_(std::move(value)) {}
  /// The `value` of a fold of floats.
  static Unrounded of_fold(const Ref& fold);

  /// Of two floats or two wide integers.
  friend Unrounded operator+(const Unrounded& a, const Unrounded& b) {
    return a.with(Prim::add, b);
  }
  friend Unrounded operator-(const Unrounded& a, const Unrounded& b) {
    return a.with(Prim::sub, b);
  }

  /// Divided by an int64 that is not negative, or a float by a float64. Division by 0 is that of
  /// floats.
  [[nodiscard]] Unrounded over(const Ref& count) const;
  /// A sum of floats divided by another; only `as` may follow.
  [[nodiscard]] Unrounded over(const Unrounded& total) const;
  /// A sum divided by the roots of two others, as a float64.
  [[nodiscard]] Ref over_roots(const Unrounded& first, const Unrounded& second) const;
  /// The square root; only `as` may follow.
  [[nodiscard]] Unrounded root() const;

  /// Multiplied by 2^-scale, rounded to the real `type`, and saturated if that is an integer.
  [[nodiscard]] Ref as(DType type, int scale = 0) const;

 private:
  [[nodiscard]] bool is_exact() const { return !is_float(value_->type); }
  [[nodiscard]] Unrounded with(Prim prim, const Unrounded& other) const;
  /// A float, brought near 1 by an even power of two, so that only a last step can leave the range.
  [[nodiscard]] Unrounded centred() const;
  [[nodiscard]] Ref rounded(DType type, const Ref& scale) const;
  [[nodiscard]] Ref exact_fold_as(DType type) const;
  /// What to convert to `type`.
  [[nodiscard]] Ref finished(DType type) const;

  Ref value_;
  Ref unit_;     ///< a float `value_` is in units of the square of this; null for 1
  Ref divisor_;  ///< wide, or a float64 under a float; null for 1
  bool root_ = false;
  Ref fold_;  ///< the fold of floats that `value_` is read from; or null
};

}  // namespace lanefold::detail
