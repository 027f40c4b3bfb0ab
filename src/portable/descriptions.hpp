// The sink descriptions as C++ templates, by their primitive. See sinks/README.md.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "ir/sinks.hpp"
#include "portable/host.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
namespace lanefold::scalar {

/// A fold's `State`, with `start` and `merge`.
template <detail::Prim Kind>
struct Fold;

/// `of(state)` gives that result. There is none if the state lacks it.
template <detail::Prim Kind, detail::Prim Result>
struct Finish;

#define LANEFOLD_FOLD(name, file, variant, state, ...)                       \
  template <>                                                                \
  struct Fold<detail::Prim::fold_##name> {                                   \
    using State = lf_##state;                                                \
    static_assert(sizeof(State) % 8 == 0 && sizeof(State) <= sizeof(wide));  \
    LF_FN State start() { return lf_##state##_start(); }                     \
    LF_FN State merge(State a, State b) { return lf_##state##_merge(a, b); } \
  };
#include "ir/sinks.def"

/// `maximum` and `minimum`, spelt so that scalar code branches only on NaN.
template <class T>
LF_FN T larger(T a, T b) {
  const T ordered = a > b ? a : b;
  return __builtin_expect(a != a, 0) ? a : ordered;  // NOLINT(misc-redundant-expression)
}
template <class T>
LF_FN T smaller(T a, T b) {
  const T ordered = a < b ? a : b;
  return __builtin_expect(a != a, 0) ? a : ordered;  // NOLINT(misc-redundant-expression)
}

/// The part of a description that adds elements of type `T`.
template <detail::Prim Kind, class T, bool Paired = false>
struct Adding;

#pragma push_macro("LF_NAME")
#pragma push_macro("LF_LOWEST")
#pragma push_macro("LF_HIGHEST")
#undef LF_NAME
#undef LF_LOWEST
#undef LF_HIGHEST
#define LF_NAME(name) Ops<T>::name
#define LF_HIGHEST \
  (std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity())
#define LF_LOWEST \
  (std::is_integral_v<T> ? std::numeric_limits<T>::min() : static_cast<T>(-LF_HIGHEST))
#define LF_BATCH std::conditional_t<sizeof(T) <= 2, i32, i64>
#define LF_LARGER larger<T>
#define LF_SMALLER smaller<T>
#define LF_GLOBAL
#define LF_PAIRED Paired
#define LF_FOLD(name) name
#include "sink_templates.inc"
#undef LF_FOLD
#pragma pop_macro("LF_NAME")
#pragma pop_macro("LF_LOWEST")
#pragma pop_macro("LF_HIGHEST")

/// Whether the fold has that result.
template <detail::Prim Kind, detail::Prim Result>
concept HasResult = requires(typename Fold<Kind>::State state) {
  Finish<Kind, Result>::of(state);
};

}  // namespace lanefold::scalar
#pragma GCC diagnostic pop
