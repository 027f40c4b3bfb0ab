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
concept Unviewed = !Lazy<T> && requires(const T& container) {
  requires Element<std::remove_pointer_t<decltype(std::data(container))>>;
};

template <class Value, class Target>
concept RefusedBy = ExprOrConstant<Value> && !StoresIn<Value, Target>;

}  // namespace detail

template <std::derived_from<AnyArray> Target, detail::RefusedBy<Target> Value>
void into(const Target&, const Value&) = delete;  // cast the value, or use a writable target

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
  void name(const Eval_it_or_use_mask&, const Others&...) = delete;
#include "lanefold/base/statistics.def"
#undef LANEFOLD_STATISTIC

}  // namespace lanefold
