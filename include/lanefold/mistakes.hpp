// Overloads that exist to be refused, so that a likely mistake gets a short message with the
// remedy. A compiler quotes only the line that has the function's name, so each remedy stays on
// that line.
#pragma once

#include <concepts>
#include <iterator>

#include "lanefold/statistics.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold {
namespace detail {

template <class T>
concept Lazy = std::derived_from<T, AnyExpr>;

template <class T>
concept Computed = Lazy<T> && !std::derived_from<T, AnyArray>;

template <class T>
concept Unviewed = !Lazy<T> && requires(const T& container) {
  requires Element<std::remove_pointer_t<decltype(std::data(container))>>;
};

/// Operands that would do, if each container were a view.
template <class... Ts>
concept LacksView = (Lazy<Ts> || ...) && (Unviewed<Ts> || ...);

template <class T, Stat Which>
concept OtherOption = option_set_by<T>
.has_value() && !takes(Which, *option_set_by<T>);

template <class T, Stat Which>
concept OtherElements = Typed<T> && arity(Which)
== 1 && !Reduces<Which, void, T>;

template <class Value, class Target>
concept RefusedBy = ExprOrConstant<Value> && !StoresIn<Value, Target>;

}  // namespace detail

template <std::derived_from<AnyArray> Target, detail::RefusedBy<Target> Value>
void into(const Target&, const Value&) = delete;  // cast the value, or use a writable target

template <detail::Unviewed Target, class Value>
void into(const Target&, const Value&) = delete;  // write into(view(container), value)

template <detail::Computed Target, class Value>
void into(const Target&, const Value&) = delete;  // the target must be an array or a view of one

template <detail::Unviewed Want, class... Others>
void compare(const Want&, const Others&...) = delete;  // wrap each container in view

template <detail::Unviewed Container, class... Others>
void describe(const Container&, const Others&...) = delete;  // wrap the container in view

template <detail::Unviewed Container, class... Others>
void abs_diff(const Container&, const Container&, const Others&...) = delete;  // wrap each in view

template <detail::Lazy First, class... Others>
void run(const First&, const Others&...) = delete;  // run takes into(target, value); or use eval

// Within a macro clang quotes nothing, but every compiler prints the template's parameters.
#define LANEFOLD_STATISTIC(name, operands, rule, summary)                                       \
  template <class = void, detail::Lazy A, detail::ExprOrConstant Use_axis_mask_maximum_minimum> \
  requires(arity(Stat::name) == 1) void name(const A&, const Use_axis_mask_maximum_minimum&) =  \
      delete;                                                                                   \
  template <class = void, detail::Unviewed Wrap_it_in_view, class... Others>                    \
  void name(const Wrap_it_in_view&, const Others&...) = delete;                                 \
  template <class = void, std::derived_from<AnySelection> Eval_it_or_use_mask, class... Others> \
  void name(const Eval_it_or_use_mask&, const Others&...) = delete;                             \
  template <class = void, detail::Lazy A, class... It_takes_no_such_option>                     \
  requires(detail::OtherOption<It_takes_no_such_option, Stat::name> || ...) void name(          \
      const A&, const It_takes_no_such_option&...) = delete;                                    \
  template <class = void, detail::OtherElements<Stat::name> It_takes_no_such_elements,          \
            detail::OptionOf<Stat::name>... Options>                                            \
  void name(const It_takes_no_such_elements&, const Options&...) = delete;
#include "lanefold/base/statistics.def"
#undef LANEFOLD_STATISTIC

#define LANEFOLD_OPERATION(name, operands, rule, summary)    \
  template <class... Wrap_each_container_in_view>            \
  requires detail::LacksView<Wrap_each_container_in_view...> \
  void name(const Wrap_each_container_in_view&...) = delete;
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION

#define LANEFOLD_OPERATOR(symbol)                               \
  template <class Wrap_the_container_in_view, class Other>      \
  requires detail::LacksView<Wrap_the_container_in_view, Other> \
  void operator symbol(const Wrap_the_container_in_view&, const Other&) = delete;
LANEFOLD_OPERATOR(+)
LANEFOLD_OPERATOR(-)
LANEFOLD_OPERATOR(*)
LANEFOLD_OPERATOR(/)
LANEFOLD_OPERATOR(<)
LANEFOLD_OPERATOR(>)
#undef LANEFOLD_OPERATOR

}  // namespace lanefold
