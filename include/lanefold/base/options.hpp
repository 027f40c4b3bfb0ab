// The table of options, and which of them each statistic takes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "lanefold/base/statistics.hpp"

namespace lanefold::detail {

enum class Option : std::uint8_t {
#define LANEFOLD_OPTION(name, kind, fallback, summary) name,
#include "lanefold/base/options.def"
#undef LANEFOLD_OPTION
};

inline constexpr std::array all_options{
#define LANEFOLD_OPTION(name, kind, fallback, summary) Option::name,
#include "lanefold/base/options.def"
#undef LANEFOLD_OPTION
};

/// What an option's value is. Each interface has one way to spell each kind.
enum class OptionKind : std::uint8_t {
  flag,        ///< true or false
  integer,     ///< one that fits an `int`
  dtype,       ///< an element type
  expression,  ///< any operand
  dims,        ///< an integer, or one for each of several axes
  word,        ///< one of a few words
  operation,   ///< one of a few element-wise operations
  interval,    ///< two real numbers
  bins,        ///< a count, or a list of real numbers
  levels,      ///< a real number, or a list of them
  toggle,      ///< true or false, and true by default
};

struct OptionInfo {
  std::string_view name;
  OptionKind kind;
  std::string_view fallback;
  std::string_view summary;
};

inline constexpr std::array option_table{
#define LANEFOLD_OPTION(name, kind, fallback, summary) \
  OptionInfo{#name, OptionKind::kind, fallback, summary},
#include "lanefold/base/options.def"
#undef LANEFOLD_OPTION
};

constexpr const OptionInfo& info(Option option) {
  return option_table[static_cast<std::size_t>(option)];
}

constexpr std::optional<Option> find_option(std::string_view wanted) {
  for (const Option option : all_options) {
    if (info(option).name == wanted) return option;
  }
  return std::nullopt;
}

constexpr bool takes(Stat stat, Option option) {
  switch (option) {
    case Option::axis:
    case Option::keepdims:
    case Option::mask: return true;
    case Option::dtype:
    case Option::scale: return takes_result_type(stat);
    case Option::ddof: return info(stat).rule == StatRule::spread;
    case Option::mode: return stat == Stat::zero_crossings;
    case Option::exact: return takes_exact(stat);
    case Option::by:
    case Option::window:
    case Option::step:
    case Option::partial: return stat != Stat::zero_crossings;
    case Option::weights: return stat == Stat::mean || info(stat).rule == StatRule::spread;
    case Option::count:
    case Option::minlength:
    case Option::op:
    case Option::shape:
    case Option::axes:
    case Option::bins:
    case Option::range:
    case Option::q:
    case Option::method:
    case Option::k:
    case Option::largest:
    case Option::descending:
    case Option::side: break;
  }
  return false;
}

}  // namespace lanefold::detail
