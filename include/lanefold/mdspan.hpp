// Views of `std::mdspan`, and of the classes that follow it, such as Kokkos's and libcu++'s.
#pragma once

#include <concepts>

#include "lanefold/array.hpp"

namespace lanefold {
namespace detail {

/// An accessor that scales or converts the elements gives no reference to them.
template <class T>
concept Mdspan = MayOwn<T> && requires(const T& span) {
  requires std::same_as<typename T::data_handle_type, typename T::element_type*>;
  requires std::same_as<typename T::reference, typename T::element_type&>;
  requires T::is_always_strided();
  span.extent(0);
};

}  // namespace detail

/// Borrows the elements, with the span's extents and strides. They lie on `device`.
template <detail::Mdspan Span>
auto view(const Span& span, const Device& device = {}) {
  Shape shape;
  Strides strides;
  auto* first = span.data_handle();
  if constexpr (Span::rank() > 0) {
    for (std::size_t axis = 0; axis != Span::rank(); ++axis) {
      shape.push_back(static_cast<std::int64_t>(span.extent(axis)));
      strides.push_back(static_cast<std::int64_t>(span.stride(axis)));
    }
  }
  return view(first, shape, strides, device);
}

/// A span owns nothing, so it may be a temporary.
template <detail::Mdspan Span>
auto view(const Span&& span) {
  return view(span, Device());
}

}  // namespace lanefold
