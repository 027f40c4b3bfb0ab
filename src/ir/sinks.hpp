// The rows of sinks.def as data.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ir/prim.hpp"

namespace lanefold::detail {

/// The types that a fold's first operand may have. Bool counts as an integer.
enum class Terms : std::uint8_t { float64, integers, long_integers, reals };

/// What a fold's second operand is, if it has one. A mask is bool, and the others have the first
/// operand's type.
enum class Other : std::uint8_t { none, factor, subtrahend, imaginary, mask, exponent };

/// What stands in for a second operand that is not there.
constexpr int neutral(Other other) {
  return other == Other::factor || other == Other::mask ? 1 : 0;
}

struct FoldInfo {
  enum Traits : std::uint8_t {
    plain = 0,
    scaled = 1,    ///< it is `in_units`, and plain arithmetic does for it where the terms are usual
    drifts = 2,    ///< the rounding errors of a run grow with its length
    in_units = 4,  ///< it has the result `unit`, and its runs have `is_usual`
    summed = 8,    ///< it has the result `residue`
  };

  std::string_view file;
  int variant;
  std::string_view state;
  Terms terms;
  Other other;
  int traits;
};

struct TableInfo {
  std::string_view file;
  int variant;
  bool has_usual_form;  ///< whether most of its rules are usual
};

inline constexpr auto fold_table = [] {
  using enum FoldInfo::Traits;
  return std::array{
#define LANEFOLD_FOLD(name, file, variant, state, terms, other, traits) \
  FoldInfo{#file, variant, #state, Terms::terms, Other::other, traits},
#include "ir/sinks.def"
  };
}();

inline constexpr std::array table_table{
#define LANEFOLD_TABLE(name, file, variant, has_usual_form) \
  TableInfo{#file, variant, has_usual_form},
#include "ir/sinks.def"
};

/// The row of a fold that `is_described`, from 0.
constexpr std::size_t fold_row(Prim kind) {
  return static_cast<std::size_t>(kind) - static_cast<std::size_t>(described_folds.front());
}
constexpr std::size_t result_row(Prim result) {
  return static_cast<std::size_t>(result) - static_cast<std::size_t>(described_results.front());
}
constexpr std::size_t table_row(Prim kind) {
  return static_cast<std::size_t>(kind) - static_cast<std::size_t>(tables.front());
}

constexpr const FoldInfo& fold_info(Prim kind) { return fold_table[fold_row(kind)]; }
constexpr const TableInfo& table_info(Prim kind) { return table_table[table_row(kind)]; }

/// Whether it is described, and has any of these.
constexpr bool has_traits(Prim kind, int traits) {
  return is_described(kind) && (fold_info(kind).traits & traits) != 0;
}
constexpr bool is_scaled(Prim kind) { return has_traits(kind, FoldInfo::scaled); }
constexpr bool is_in_units(Prim kind) {
  return has_traits(kind, FoldInfo::scaled | FoldInfo::in_units);
}
constexpr bool takes_mask(Prim kind) {
  return is_described(kind) && fold_info(kind).other == Other::mask;
}

}  // namespace lanefold::detail
