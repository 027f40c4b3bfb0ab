// Folds in pairs of float32, for GPUs whose float64 is slow.
//
// A thread tries each batch on a copy of its runs. There, sums and moments are kept in pairs,
// within 2^-40 of their terms' magnitudes, and extremes and comparisons are exact. If an element
// raises a doubt of that, such as by nearing the ends of float32's range, the thread drops the copy
// and adds the batch in float64. Every few batches, the sums are spilled to the float64 runs.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "backends/gpu/geometry.hpp"

namespace lanefold::gpu {

/// Which of a pass's folds and comparisons can be paired, and the source for them.
class Pairing {
 public:
  /// Nothing is paired unless the geometry says so.
  Pairing(const detail::Pass& pass, const Geometry& geometry);

  [[nodiscard]] bool is_empty() const { return count() == 0; }
  /// The number of paired folds.
  [[nodiscard]] int count() const;
  [[nodiscard]] bool pairs(std::size_t fold) const { return !adds_[fold].empty(); }

  /// What lf_element has after the value's definition.
  [[nodiscard]] std::string definition(std::size_t value) const;
  /// The members of lf_uniforms that comparisons read, and the statements that set them from the
  /// uniform values.
  [[nodiscard]] std::string uniforms() const;
  [[nodiscard]] std::string begin() const;
  /// The expression of a comparison in a trial; empty if that is the usual one.
  [[nodiscard]] std::string comparison(std::size_t value) const { return values_[value].test; }
  /// The statements that add an element to a paired fold, and raise the doubts that go with it.
  [[nodiscard]] const std::string& add(std::size_t fold) const { return adds_[fold]; }
  /// The statements that raise the comparisons' doubts.
  [[nodiscard]] const std::string& doubts() const { return doubts_; }
  /// pairs/arithmetic.h, and lf_index_of(slot), which counts the elements of a batch.
  [[nodiscard]] std::string library() const;
  /// pairs/folds.h for the fold.
  [[nodiscard]] std::string fold_file(std::size_t fold) const;
  /// pairs/trials.h, with what it is given.
  [[nodiscard]] std::string trials() const;

 private:
  enum class Form : std::uint8_t { none, single, pair, products, fraction };
  enum class Kind : std::uint8_t { sum, moments, extreme, largest_error };

  /// What a value of the body is in pairs. Those of the forms `single` and `pair` are exact.
  struct Value {
    Form form = Form::none;
    std::string exact;  ///< the expression of its variable
    /// Of products, which are added; or of a fraction, its two numbers. Each is an exact pair.
    std::vector<std::array<std::string, 2>> operands;
    std::vector<int> roundings;  ///< the sums and differences in it, which float64 might round
    bool is_uniform = false;
    std::string estimate;  ///< of a bound: see lf_estimate
    std::string test;      ///< of a comparison

    [[nodiscard]] bool is_exact() const { return form == Form::single || form == Form::pair; }
    [[nodiscard]] bool is_bound() const { return is_uniform && !estimate.empty(); }
    [[nodiscard]] bool is_squares() const;
  };

  [[nodiscard]] Value value_of(int value) const;
  [[nodiscard]] std::string estimate_of(int value) const;
  void compare(int value);
  [[nodiscard]] std::string doubt_of_rounding(const Value& value) const;
  void pair_fold(std::size_t index);

  const detail::Pass& pass_;
  const Geometry& geometry_;
  std::vector<Value> values_;
  std::vector<std::string> adds_;
  std::vector<Kind> kinds_;
  std::string doubts_;
  int most_terms_ = 1;  ///< that an element adds to one sum
};

/// How many of the pass's folds gain from pairs; none unless its kernel can try batches.
int pairable_folds(const detail::Pass& pass, Geometry geometry);

}  // namespace lanefold::gpu
