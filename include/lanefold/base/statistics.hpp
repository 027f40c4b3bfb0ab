// The table of statistics and the types that they give.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "lanefold/base/dtype.hpp"

namespace lanefold {

/// The most results that a statistic by group can have. Each takes up to 1 KiB while it is
/// computed.
inline constexpr std::int64_t max_group_states = std::int64_t{1} << 26;

enum class Stat {
#define LANEFOLD_STATISTIC(name, arity, rule, summary) name,
#include "lanefold/base/statistics.def"
#undef LANEFOLD_STATISTIC
};

inline constexpr std::array all_stats{
#define LANEFOLD_STATISTIC(name, arity, rule, summary) Stat::name,
#include "lanefold/base/statistics.def"
#undef LANEFOLD_STATISTIC
};

/// What `zero_crossings` counts over neighbours x, y. -0 and NaN count as 0. The values are NPP's.
enum class CrossingMode {
  opposite = 0,  ///< pairs with strictly opposite signs, so 1, 0, -1 has none
  negative = 1,  ///< pairs of which just one is negative
  steps = 2,     ///< the sum of abs(sign(x) - sign(y)) / 2, as float64
};

namespace detail {

/// By the value of the mode.
inline constexpr std::array<std::string_view, 3> mode_names{"opposite", "negative", "steps"};

constexpr std::optional<CrossingMode> find_mode(std::string_view wanted) {
  for (std::size_t mode = 0; mode < mode_names.size(); ++mode) {
    if (mode_names[mode] == wanted) return static_cast<CrossingMode>(mode);
  }
  return std::nullopt;
}

/// How a statistic's default result type follows from its operands. Floats give at least float32.
enum class StatRule : std::uint8_t {
  total,               ///< integers give 64-bit integers
  average,             ///< integers give float64
  ordered_average,     ///< as `average`, of real types
  spread,              ///< as `average`, but real; takes `ddof`
  root,                ///< as `average`, but real
  truth,               ///< bool
  count,               ///< int64
  ordered_count,       ///< int64, of real types
  extreme,             ///< real types, unchanged
  position,            ///< an index, of real types
  magnitude_position,  ///< an index
  magnitude,           ///< real integers give the unsigned type of their width
  magnitude_total,     ///< real integers give uint64
  energy,              ///< integers and their pairs give uint64
  error,               ///< float64
};

struct StatInfo {
  std::string_view name;
  int arity;
  StatRule rule;
  std::string_view summary;
};

inline constexpr std::array stat_table{
#define LANEFOLD_STATISTIC(name, arity, rule, summary) \
  StatInfo{#name, arity, StatRule::rule, summary},
#include "lanefold/base/statistics.def"
#undef LANEFOLD_STATISTIC
};

constexpr const StatInfo& info(Stat stat) { return stat_table[static_cast<std::size_t>(stat)]; }

/// Whether the statistic takes a result type and, on integers, a scale.
constexpr bool takes_result_type(Stat stat) {
  const StatRule rule = info(stat).rule;
  return rule != StatRule::truth && rule != StatRule::extreme && rule != StatRule::position &&
         rule != StatRule::magnitude_position;
}

constexpr bool takes_exact(Stat stat) {
  return stat == Stat::sum || stat == Stat::mean || stat == Stat::dot || stat == Stat::norm_l1 ||
         stat == Stat::norm_l2_squared || stat == Stat::norm_l2;
}

/// What `stat` gives by default; nothing if it refuses the operands.
constexpr std::optional<DType> result_type(Stat stat, std::span<const OperandType> operands) {
  OperandType met = operands.front();
  for (const OperandType operand : operands) met = promote(met, operand);
  const DType t = met.type;
  // Integers stay exact in a total even where they promote to float64, as int64 with uint64 does.
  bool integers = true;
  for (const OperandType operand : operands) integers &= !is_float(part_of(operand.type));

  const DType real =
      is_float(part_of(t)) ? promote_real(part_of(t), DType::float32) : DType::float64;
  const DType number = is_pair(t) ? pair_of(real) : real;
  const auto ordered = [t](DType result) {
    return is_pair(t) ? std::nullopt : std::optional{result};
  };
  switch (info(stat).rule) {
    case StatRule::total:
      if (!integers) return number;
      return is_pair(t) ? DType::cint64 : integer_of(!is_unsigned(t), 8);
    case StatRule::average: return number;
    case StatRule::ordered_average: return ordered(real);
    case StatRule::spread:
    case StatRule::root: return real;
    case StatRule::truth: return DType::bool_;
    case StatRule::count:
    case StatRule::magnitude_position: return DType::int64;
    case StatRule::ordered_count:
    case StatRule::position: return ordered(DType::int64);
    case StatRule::extreme: return ordered(integers ? t : real);
    case StatRule::magnitude: return is_integral(t) ? integer_of(false, itemsize(t)) : real;
    case StatRule::magnitude_total: return is_integral(t) ? DType::uint64 : real;
    case StatRule::energy: return is_integral(part_of(t)) ? DType::uint64 : real;
    case StatRule::error: return DType::float64;
  }
  return std::nullopt;
}

/// The type of a scan of `x` from `init`, unless another is asked for.
constexpr DType scan_type(DType x, std::optional<OperandType> init = {}) {
  // The sum of small unsigned integers is uint64, which with a signed `init` would give float64.
  if (init && is_integral(x) && is_integral(init->type)) x = promote(OperandType{x}, *init).type;
  const OperandType total{*result_type(Stat::sum, std::array{OperandType{x}})};
  return init ? promote(total, *init).type : total.type;
}

}  // namespace detail

constexpr std::string_view name(Stat stat) { return detail::info(stat).name; }
constexpr int arity(Stat stat) { return detail::info(stat).arity; }
/// One line on what the statistic gives, for operands called a, b and c.
constexpr std::string_view summary(Stat stat) { return detail::info(stat).summary; }

/// The statistic with this name, if there is one.
constexpr std::optional<Stat> find_stat(std::string_view wanted) {
  for (const Stat stat : all_stats) {
    if (name(stat) == wanted) return stat;
  }
  return std::nullopt;
}

}  // namespace lanefold
