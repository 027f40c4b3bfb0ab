// The elements that a statistic ranges over, and the folds over them.
#pragma once

#include "ir/graph.hpp"
#include "stats/unrounded.hpp"

namespace lanefold::detail {

/// An extreme and its index within the segment. Of no elements: NaN (0 for integers) and -1.
struct Extreme {
  Ref value;
  Ref position;
};

class Domain {
 public:
  /// `keep` is a bool mask, or null. If `finite`, the elements that it keeps are all finite.
  Domain(const Shape& shape, const Ref& keep, bool finite = false, ReductionAxes along = {});

  /// The elements of `x` that a user's `mask`, which may be null, keeps. Throws unless the mask
  /// broadcasts to `x` and is on its device.
  static Domain of(std::string_view caller, const Ref& x, const Ref& mask, ReductionAxes along);

  /// With one result for each group. `labels` are the int32 that a fold takes, and `groups` is a
  /// Prim::grouping.
  [[nodiscard]] Domain with_groups(const Ref& labels, const Ref& groups) const;
  [[nodiscard]] bool has_groups() const { return static_cast<bool>(labels_); }
  /// The shape of a fold's results.
  [[nodiscard]] Shape results() const;

  /// The elements of each segment, kept or not.
  [[nodiscard]] std::int64_t length() const { return along_.segment_length(shape_); }
  [[nodiscard]] bool is_empty() const { return length() == 0; }
  [[nodiscard]] ReductionAxes along() const { return along_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Ref& keep() const { return keep_; }
  /// The device of `x`, or of the mask if `x` has none.
  [[nodiscard]] Place* place_with(const Ref& x) const {
    return x->place == nullptr && keep_ ? keep_->place : x->place;
  }

  /// `x`, with 0 for the elements that are not kept.
  [[nodiscard]] Ref zeroed(const Ref& x) const;
  /// How many are kept, as an int64.
  [[nodiscard]] Ref count() const;

  // These take terms that are 0 where the mask keeps nothing.

  /// Of a real `x`, as floats.
  [[nodiscard]] Unrounded sum(const Ref& x) const;
  /// Of float64 terms that are far from the ends of its range, as those made from narrower types
  /// are.
  [[nodiscard]] Unrounded modest_sum(const Ref& x) const;
  /// Of the product of two real operands, as floats.
  [[nodiscard]] Unrounded sum(const Ref& a, const Ref& b) const;
  /// Of floats: the sum of the squared deviations from the mean.
  [[nodiscard]] Unrounded deviations(const Ref& x) const;
  /// Of integers, exactly, as a wide integer.
  [[nodiscard]] Ref total(const Ref& x) const;
  /// Of the product of integers of any two types, exactly, as a wide integer.
  [[nodiscard]] Ref total(const Ref& a, const Ref& b) const;
  /// Of magnitudes; 0 if there are none.
  [[nodiscard]] Ref largest(const Ref& x) const;
  /// A fold, for the primitives that read its results. `second` is its other operand.
  [[nodiscard]] Ref fold(Prim kind, const Ref& x, const Ref& second = {}) const;

  /// Of the kept elements of a real `x`, whatever the others hold.
  [[nodiscard]] Extreme extreme(Prim kind, const Ref& x) const;

 private:
  Shape shape_;
  Ref keep_;
  bool finite_;
  ReductionAxes along_;
  Ref labels_;
  Ref groups_;
};

/// Throws if a user has given any other number of axes than one.
void check_one_axis(std::string_view caller, const std::optional<Dims>& axes);
/// Throws unless the mask broadcasts to `shape`.
void check_mask(std::string_view caller, const Ref& mask, const Shape& shape);

/// The same for weights, which must also be real and on the device of `x`.
void check_weights(std::string_view caller, const Ref& weights, const Ref& x);

/// Whether float64 holds every square and sum of such elements, with room to spare.
inline bool is_modest(const Ref& x) { return part_of(x->type) != DType::float64; }

inline Ref float64_of(const Ref& x) { return convert(x, DType::float64); }

/// The value of a real type that add, mul, minimum or maximum leaves no trace of.
Ref identity(Op op, DType type);

/// An int64, or a bool, as a wide integer.
Ref widen(const Ref& x);
Ref wide_literal(std::int64_t value);
Ref wide(Prim prim, const Ref& a, const Ref& b);
/// A wide integer times 2^64.
Ref times_limb(const Ref& x);
/// A wide integer that is known to fit, as an int64.
Ref narrow(const Ref& x);
/// A wide integer below 2^127 as a uint64 and the int64 above it, and the reverse.
std::array<Ref, 2> limbs_of(const Ref& x);
Ref from_limbs(const Ref& low, const Ref& high);

}  // namespace lanefold::detail
