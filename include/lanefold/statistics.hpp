// Statistics: one function per row of base/statistics.def.
//
//   name<Result>(operands..., options...)
//
// `Result` and the options, which come in any order, may be left out. With `axis`, `keepdims`, `by`
// or `window` the result is an `Expr`, and otherwise a `Scalar`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "lanefold/axis.hpp"
#include "lanefold/base/options.hpp"
#include "lanefold/base/statistics.hpp"
#include "lanefold/elementwise.hpp"

namespace lanefold {

/// Keeps only the elements where `keep`, broadcast to the operands' shape, is not zero.
struct Mask {
  AnyExpr keep;
};
inline Mask mask(const AnyExpr& keep) { return {keep}; }

/// Has each element count this many times. They are real, broadcast to the operand's shape, and are
/// not negative. They do not change the type of a statistic.
struct Weights {
  AnyExpr values;
};
inline Weights weights(const AnyExpr& values) { return {values}; }

/// `var` and `stddev` divide by n - `value`.
struct Ddof {
  int value;
};
constexpr Ddof ddof(int value) { return {value}; }

/// Makes `sum`, `mean`, `dot`, `norm_l1`, `norm_l2_squared` or `norm_l2` of real data the true
/// result, rounded once, so its bits depend on no order and no device. Integers are so already.
struct Exact {};
inline constexpr Exact exact;

/// The integer `labels` put each element in one of `count` groups, or with -1 in none. They have
/// the shape of the axes that are reduced.
struct Groups {
  AnyExpr labels;
  std::int64_t count;
};
inline Groups groups(const AnyExpr& labels, std::int64_t count) { return {labels, count}; }

/// Gives a result for each group. The groups take the place of the first axis that is reduced.
struct By {
  Groups groups;
};
inline By by(const Groups& groups) { return {groups}; }

/// Gives a result for each run of `width` neighbours along one axis, which is the last by default.
struct Window {
  int width;
};
constexpr Window window(int width) { return {width}; }

/// Gives only every `count`th window.
struct WindowStep {
  int count;
};
constexpr WindowStep step(int count) { return {count}; }

/// Gives a window that ends at each element, so that the first ones are shorter.
struct PartialWindows {};
inline constexpr PartialWindows partial;

/// The modes of `zero_crossings`, as options. Each is a type because the result type follows it.
namespace crossings {
inline constexpr std::integral_constant<CrossingMode, CrossingMode::opposite> opposite;
inline constexpr std::integral_constant<CrossingMode, CrossingMode::negative> negative;
inline constexpr std::integral_constant<CrossingMode, CrossingMode::steps> steps;
}  // namespace crossings

/// The options of a statistic chosen at run time. One that it does not take is an error.
struct StatOptions {
  std::optional<DType> dtype{};
  std::optional<AnyExpr> mask{};
  std::optional<int> scale{};
  std::optional<int> ddof{};
  std::optional<CrossingMode> mode{};
  std::optional<Dims> axis{};
  bool keepdims = false;
  bool exact = false;
  std::optional<Groups> by{};
  std::optional<int> window{};
  std::optional<int> step{};
  bool partial = false;
  std::optional<AnyExpr> weights{};
};

/// A statistic chosen at run time.
LANEFOLD_API AnyExpr expression(Stat stat, std::span<const AnyExpr> operands,
                                const StatOptions& options = {});

namespace detail {

inline void set_option(StatOptions& options, const Mask& mask) { options.mask = mask.keep; }
inline void set_option(StatOptions& options, Scale scale) { options.scale = scale.bits; }
inline void set_option(StatOptions& options, Ddof ddof) { options.ddof = ddof.value; }
inline void set_option(StatOptions& options, const Axis& axis) { options.axis = axis.values; }
inline void set_option(StatOptions& options, KeepDims /*keep*/) { options.keepdims = true; }
inline void set_option(StatOptions& options, Exact /*exact*/) { options.exact = true; }
inline void set_option(StatOptions& options, const By& by) { options.by = by.groups; }
inline void set_option(StatOptions& options, Window window) { options.window = window.width; }
inline void set_option(StatOptions& options, WindowStep step) { options.step = step.count; }
inline void set_option(StatOptions& options, PartialWindows /*partial*/) { options.partial = true; }
inline void set_option(StatOptions& options, const Weights& weights) {
  options.weights = weights.values;
}
template <CrossingMode Mode>
void set_option(StatOptions& options, std::integral_constant<CrossingMode, Mode> /*mode*/) {
  options.mode = Mode;
}

template <class T>
concept LeavesAxes = std::same_as<T, Axis> || std::same_as<T, KeepDims> || std::same_as<T, By> ||
    std::same_as<T, Window>;

template <class T, class... Options>
using Reduced = std::conditional_t<(LeavesAxes<Options> || ...), Expr<T>, Scalar<T>>;

/// The row of options.def that an argument of type `T` sets, if any.
template <class T>
inline constexpr std::optional<Option> option_set_by{};
template <>
inline constexpr std::optional<Option> option_set_by<Axis> = Option::axis;
template <>
inline constexpr std::optional<Option> option_set_by<KeepDims> = Option::keepdims;
template <>
inline constexpr std::optional<Option> option_set_by<Mask> = Option::mask;
template <>
inline constexpr std::optional<Option> option_set_by<Scale> = Option::scale;
template <>
inline constexpr std::optional<Option> option_set_by<Ddof> = Option::ddof;
template <>
inline constexpr std::optional<Option> option_set_by<Exact> = Option::exact;
template <>
inline constexpr std::optional<Option> option_set_by<By> = Option::by;
template <>
inline constexpr std::optional<Option> option_set_by<Window> = Option::window;
template <>
inline constexpr std::optional<Option> option_set_by<WindowStep> = Option::step;
template <>
inline constexpr std::optional<Option> option_set_by<PartialWindows> = Option::partial;
template <>
inline constexpr std::optional<Option> option_set_by<Weights> = Option::weights;
template <CrossingMode Mode>
inline constexpr std::optional<Option> option_set_by<std::integral_constant<CrossingMode, Mode>> =
    Option::mode;

template <class T, Stat Which>
concept OptionOf = option_set_by<T>
.has_value() && takes(Which, *option_set_by<T>);

template <Stat Which, class... Ts>
constexpr std::optional<DType> static_result() {
  const std::array types{*static_type<Ts>()...};
  return result_type(Which, types);
}

template <Stat Which, class Result, class... Ts>
concept Reduces = Operands<Ts...> &&
                  (std::is_void_v<Result> || (Element<Result> && takes_result_type(Which))) &&
                  (!AllStatic<Ts...> || static_result<Which, Ts...>().has_value());

template <Stat Which, class Result, class... Ts>
struct Reduction {
  template <class... Options>
  static auto of(const Ts&... operands, const Options&... given) {
    StatOptions options;
    (set_option(options, given), ...);
    if constexpr (!std::is_void_v<Result>) options.dtype = dtype_of<Result>;
    const std::array<AnyExpr, sizeof...(Ts)> erased{to_expr(operands)...};
    AnyExpr result = lanefold::expression(Which, erased, options);
    if constexpr (!std::is_void_v<Result>) {
      return Reduced<Result, Options...>(result);
    } else if constexpr ((std::same_as<const Options, decltype(crossings::steps)> || ...)) {
      return Reduced<double, Options...>(result);
    } else if constexpr (AllStatic<Ts...>) {
      return Reduced<element_t<*static_result<Which, Ts...>()>, Options...>(result);
    } else {
      return result;
    }
  }
};

}  // namespace detail

#define LANEFOLD_STATISTIC_1(name)                                                 \
  template <class Result = void, class A, detail::OptionOf<Stat::name>... Options> \
  requires detail::Reduces<Stat::name, Result, A>                                  \
  auto name(const A& a, const Options&... options) {                               \
    return detail::Reduction<Stat::name, Result, A>::of(a, options...);            \
  }
#define LANEFOLD_STATISTIC_2(name)                                                          \
  template <class Result = void, class A, class B, detail::OptionOf<Stat::name>... Options> \
  requires detail::Reduces<Stat::name, Result, A, B>                                        \
  auto name(const A& a, const B& b, const Options&... options) {                            \
    return detail::Reduction<Stat::name, Result, A, B>::of(a, b, options...);               \
  }
#define LANEFOLD_STATISTIC_3(name)                                                  \
  template <class Result = void, class A, class B, class C,                         \
            detail::OptionOf<Stat::name>... Options>                                \
  requires detail::Reduces<Stat::name, Result, A, B, C>                             \
  auto name(const A& a, const B& b, const C& c, const Options&... options) {        \
    return detail::Reduction<Stat::name, Result, A, B, C>::of(a, b, c, options...); \
  }
#define LANEFOLD_STATISTIC(name, arity, rule, summary) LANEFOLD_STATISTIC_##arity(name)
#include "lanefold/base/statistics.def"
#undef LANEFOLD_STATISTIC
#undef LANEFOLD_STATISTIC_1
#undef LANEFOLD_STATISTIC_2
#undef LANEFOLD_STATISTIC_3

}  // namespace lanefold
