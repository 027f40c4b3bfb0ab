// From a fold of a pass to the templates of its description.
#pragma once

#include <array>
#include <type_traits>

#include "backends/cpu/real_types.hpp"
#include "ir/fail.hpp"
#include "planner/pass.hpp"
#include "portable/descriptions.hpp"

namespace lanefold::cpu {

template <class T>
constexpr bool is_among(detail::Terms terms) {
  switch (terms) {
    case detail::Terms::float64: return std::is_same_v<T, scalar::f64>;
    case detail::Terms::integers: return std::is_integral_v<T>;
    case detail::Terms::long_integers: return std::is_integral_v<T> && sizeof(T) == 8;
    case detail::Terms::reals: return true;
  }
  return false;
}

/// The type of a fold's second operand, if the first is `T`.
template <detail::Prim Kind, class T>
using SecondOf = std::conditional_t<detail::takes_mask(Kind), scalar::u8, T>;

/// Element `i` of a fold's second operand, as a part takes it. `y` is read only if it is `Paired`.
template <detail::Prim Kind, class T, bool Paired>
[[gnu::always_inline]] inline double second_at(const void* y, std::size_t i) {
  constexpr int neutral = detail::neutral(detail::fold_info(Kind).other);
  return Paired ? static_cast<double>(static_cast<const SecondOf<Kind, T>*>(y)[i]) : neutral;
}

template <class Kernels, template <detail::Prim, class, bool> class Skeleton, detail::Prim Kind,
          class T>
Kernels kernels_of_row(bool paired) {
  constexpr detail::FoldInfo row = detail::fold_info(Kind);
  if constexpr (is_among<T>(row.terms)) {
    if constexpr (row.other != detail::Other::none) {
      if (paired) return Skeleton<Kind, T, true>::kernels();
    }
    return Skeleton<Kind, T, false>::kernels();
  }
  detail::impossible(prim_name(Kind), " of a type that its row does not list");
}

/// `Skeleton<Kind, T, Paired>::kernels()`, for the fold's row and the type of its terms.
template <class Kernels, template <detail::Prim, class, bool> class Skeleton>
Kernels kernels_of(const detail::Fold& fold, DType term) {
  return with_real_type(term, [&fold]<class T>(T) {
    constexpr std::array rows{
#define LANEFOLD_FOLD(name, ...) kernels_of_row<Kernels, Skeleton, detail::Prim::fold_##name, T>,
#include "ir/sinks.def"
    };
    return rows[detail::fold_row(fold.form())](fold.second >= 0);
  });
}

}  // namespace lanefold::cpu
