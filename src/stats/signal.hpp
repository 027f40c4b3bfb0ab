// The terms of norms and errors, formed without wrapping, overflow or underflow.
#pragma once

#include "ir/graph.hpp"
#include "stats/domain.hpp"
#include "stats/unrounded.hpp"

namespace lanefold::detail {

/// What orders elements by magnitude: the magnitudes, or their squares.
struct Magnitude {
  Ref key;
  bool squared = false;

  /// The magnitude that a key, or an extreme of keys, stands for.
  [[nodiscard]] Ref of(const Ref& value) const;
};

/// A real or complex value per element, in parts that are integers, float32 or float64.
class Signal {
 public:
  explicit Signal(const Ref& x);
  /// a - b, up to the signs of its parts.
  static Signal difference(const Ref& a, const Ref& b);
  /// The same times a float64 power of two, which is applied before anything can overflow.
  static Signal difference(const Ref& a, const Ref& b, const Ref& factor);

  [[nodiscard]] const Ref& re() const { return re_; }
  /// Null if the signal is real.
  [[nodiscard]] const Ref& im() const { return im_; }
  [[nodiscard]] bool is_integer() const { return is_integral(re_->type); }

  /// Exact and unsigned for real integers.
  [[nodiscard]] Magnitude magnitude() const;
  [[nodiscard]] Ref magnitudes() const;

  /// Whether the magnitude is above a float64; exact for real integers.
  [[nodiscard]] Ref exceeds(const Ref& bound) const;

  [[nodiscard]] Unrounded largest(const Domain& domain) const;
  [[nodiscard]] Unrounded magnitude_sum(const Domain& domain) const;
  /// The sum of the squared magnitudes.
  [[nodiscard]] Unrounded energy(const Domain& domain) const;
  /// The root of that sum, which is first divided by the int64 `count` unless that is null.
  [[nodiscard]] Unrounded root_energy(const Domain& domain, const Ref& count = {}) const;

 private:
  Signal(Ref re, Ref im, bool modest) : re_(std::move(re)), im_(std::move(im)), modest_(modest) {}

  Ref re_;
  Ref im_;
  bool modest_;  ///< whether float64 holds every square
  /// Of a uint64 less a signed integer, `re_` is rounded. Exactly, it is `low_` + 2^64 `carry_`.
  Ref low_;
  Ref carry_;
  /// Of a difference that may overflow: its operands, in float64 parts.
  Parts minuend_;
  Parts subtrahend_;
};

/// Two operands times one power of two, so that no difference or modulus of them overflows and no
/// modulus is subnormal. The factor is null if their types see to that.
struct Rescaled {
  Rescaled(const Ref& first, const Ref& second);
  Ref factor;
  Ref a;
  Ref b;
  Signal difference;
};

/// abs(a - b) / max(abs(a), abs(b)) as a float64, where 0 / 0 is 0.
Magnitude relative_error(const Ref& a, const Ref& b);

}  // namespace lanefold::detail
