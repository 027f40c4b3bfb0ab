// What a scan carries from one rank's elements to the next's.
#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include "ir/graph.hpp"
#include "lanefold/array.hpp"
#include "lanefold/scan.hpp"
#include "lanefold/stream.hpp"

namespace lanefold::detail {

class Totals {
 public:
  /// For the caller to fill through `members`.
  Totals() = default;
  /// Evaluates the total of each segment that the scan would run along, and waits.
  Totals(const Stream* stream, const AnyExpr& x, const ScanOptions& options);

  /// Appends the elements of `later`. Throws unless it belongs to the same scan.
  void append(std::string_view caller, const Totals& later);

  /// As a CPU array of the scan's type.
  [[nodiscard]] AnyArray result() const;
  /// What that would be of no elements.
  [[nodiscard]] AnyArray result_of_nothing() const;

  auto members() { return std::tie(op_, type_, parts_, exponents_); }

 private:
  [[nodiscard]] std::string summary() const;

  Op op_{};
  DType type_{};
  std::vector<Ref> parts_;  ///< CPU arrays, two for a pair. Floats are carried as float64.
  /// Of a sum or a product of floats, each part is in units of 2 to the power of these. So nothing
  /// leaves float64's range, however the ranks are grouped.
  std::vector<Ref> exponents_;
};

}  // namespace lanefold::detail
