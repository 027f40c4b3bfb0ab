// Changes of sign between neighbours, within a block of data and across the seam between two.
#pragma once

#include "stats/domain.hpp"

namespace lanefold::detail {

/// Each element of a real signal with the one before it in its segment, if the mask keeps both.
class Neighbours {
 public:
  Neighbours(const Domain& domain, const Ref& x);

  /// How many pairs differ by one of the rules of `Note`, as a wide integer.
  [[nodiscard]] Ref total(Note rule) const;

 private:
  Ref x_;
  Ref before_;
  Ref keep_;
  Domain pairs_;
};

/// For the fold behind `Neighbours::total`: codes for the first and the last element of each
/// segment.
std::array<Ref, 2> segment_ends(const Node& fold);

/// Whether the last element of one block and the first of the next, as codes, differ by `rule`.
Ref crosses_seam(Note rule, const Ref& last, const Ref& first);

}  // namespace lanefold::detail
