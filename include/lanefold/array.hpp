// Arrays: expressions that are memory.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "lanefold/base/error.hpp"
#include "lanefold/expr.hpp"
#include "lanefold/iterator.hpp"

namespace lanefold {

/// Strided memory on one device, with an element type known at run time. Copies share the memory.
class LANEFOLD_API AnyArray : public AnyExpr {
 public:
  /// A new row-major array in pooled memory, not initialised.
  AnyArray(const Device& device, DType type, const Shape& shape);
  /// Checks that `expr` is an array.
  explicit AnyArray(const AnyExpr& expr);

  LANEFOLD_COPIES_SHARE(AnyArray);

  /// Borrows `data`, the element at index zero. Without strides it is row-major. `owner`, if given,
  /// is held for as long as any array or expression refers to the memory.
  static AnyArray borrow(void* data, DType type, const Shape& shape,
                         const std::optional<Strides>& strides = {}, const Device& device = {},
                         std::shared_ptr<const void> owner = {});
  /// The same, read-only.
  static AnyArray borrow(const void* data, DType type, const Shape& shape,
                         const std::optional<Strides>& strides = {}, const Device& device = {},
                         std::shared_ptr<const void> owner = {});

  /// The address, on its device, of the element at index zero. On OpenCL it means something only to
  /// this library; see `opencl::locate`.
  [[nodiscard]] void* data() const;
  [[nodiscard]] const Strides& strides() const;
  [[nodiscard]] bool is_writable() const;
  /// Whether the elements are adjacent, in row-major order.
  [[nodiscard]] bool is_contiguous() const;
  /// The only element. On a GPU this waits.
  [[nodiscard]] Number item() const;

  /// Python's `start:stop:step` along `axis`; `{}` leaves an end open.
  [[nodiscard]] AnyArray slice(int axis, std::optional<std::int64_t> start,
                               std::optional<std::int64_t> stop = {}, std::int64_t step = 1) const;
  /// The elements at `index` along `axis`, without that axis.
  [[nodiscard]] AnyArray select(int axis, std::int64_t index) const;
  /// The same elements in row-major order; one length may be -1. Throws if that would take a copy.
  [[nodiscard]] AnyArray reshape(const Shape& shape) const;
  /// Axes in the given order, or reversed.
  [[nodiscard]] AnyArray transpose(const std::optional<Dims>& axes = {}) const;
  /// A read-only view that repeats the elements, by NumPy's broadcasting.
  [[nodiscard]] AnyArray broadcast_to(const Shape& shape) const;
};

namespace detail {

/// Throw unless the array can be written; is contiguous; has that element on the host.
LANEFOLD_API void require_writable(const AnyArray& array);
LANEFOLD_API void* settled_begin(const AnyArray& array);
LANEFOLD_API void* host_element(const AnyArray& array, const Dims& index);

template <class>
inline constexpr bool is_span = false;
template <class T, std::size_t Extent>
inline constexpr bool is_span<std::span<T, Extent>> = true;

template <class T>
concept NotSpan = !is_span<std::remove_const_t<T>>;

/// `data()` and `size()` do not tell where the elements after the first are.
template <class T>
concept HasData = NotSpan<T> && !std::derived_from<T, AnyExpr> && requires(T & values) {
  requires Element<std::remove_pointer_t<decltype(std::data(values))>>;
  std::size(values);
};

/// As Eigen's matrices, blocks and maps do.
template <class T>
concept StatesStrides = HasData<T> && requires(T& values) {
  Shape(values.rows(), values.cols());
  Strides(values.rowStride(), values.colStride(), values.innerStride());
  T::IsVectorAtCompileTime;
};

/// Eigen sets this bit, its NestByRefBit, in the types that may own their elements.
template <class T>
concept BorrowsMatrix = !std::is_reference_v<T> && StatesStrides<T> && (T::Flags & 0x100) == 0;

template <class T>
concept MayOwn = NotSpan<T> && !BorrowsMatrix<T>;

template <class T>
concept IteratesInPlace = HasData<T> && !StatesStrides<T> && requires(T & values) {
  { std::addressof(*std::begin(values)) - std::data(values) } -> std::integral;
};

template <class T>
concept HidesLayout = HasData<T> && !StatesStrides<T> && !IteratesInPlace<T>;

}  // namespace detail

/// An array with elements of type `T`; read-only if `T` is const. A view of an `Array` shares in
/// owning it.
template <Element T>
class View : public AnyArray {
 public:
  using value_type = std::remove_const_t<T>;

  /// Checks the element type, and that the memory is writable unless `T` is const.
  explicit View(const AnyArray& array) : AnyArray(array) {
    detail::require_dtype(array, dtype_of<T>);
    if constexpr (!std::is_const_v<T>) detail::require_writable(array);
  }

  template <std::same_as<value_type> Mutable>
  requires std::is_const_v<T> View(const View<Mutable>& view) : AnyArray(view) {}

  LANEFOLD_COPIES_SHARE(View);

  [[nodiscard]] T* data() const { return static_cast<T*>(AnyArray::data()); }
  [[nodiscard]] value_type item() const { return AnyArray::item().template as<value_type>(); }

  /// For contiguous arrays on any device. Both wait for the work pending on an owned array.
  [[nodiscard]] Iterator<T> begin() const {
    T* first = static_cast<T*>(detail::settled_begin(*this));
    return {first, first + size(), device()};
  }
  [[nodiscard]] Iterator<T> end() const { return begin() + size(); }

  /// One element of an array on the CPU, with bounds checked.
  template <std::integral... Indices>
  T& operator()(Indices... indices) const {
    return *static_cast<T*>(detail::host_element(*this, Dims(indices...)));
  }
  T& operator[](std::int64_t index) const { return (*this)(index); }

  [[nodiscard]] View slice(int axis, std::optional<std::int64_t> start,
                           std::optional<std::int64_t> stop = {}, std::int64_t step = 1) const {
    return View(AnyArray::slice(axis, start, stop, step));
  }
  [[nodiscard]] View select(int axis, std::int64_t index) const {
    return View(AnyArray::select(axis, index));
  }
  [[nodiscard]] View reshape(const Shape& shape) const { return View(AnyArray::reshape(shape)); }
  [[nodiscard]] View transpose() const { return View(AnyArray::transpose()); }
  [[nodiscard]] View transpose(const Dims& axes) const { return View(AnyArray::transpose(axes)); }
  [[nodiscard]] View<const T> broadcast_to(const Shape& shape) const {
    return View<const T>(AnyArray::broadcast_to(shape));
  }
};

/// An array that owns pooled memory. Copies share it.
template <Element T>
class Array : public View<T> {
 public:
  /// Row-major, not initialised.
  Array(const Device& device, const Shape& shape) : View<T>(AnyArray(device, dtype_of<T>, shape)) {}
  /// Checks the element type at run time.
  explicit Array(const AnyArray& array) : View<T>(array) {}

  LANEFOLD_COPIES_SHARE(Array);
};

/// Borrows row-major memory on `device`.
template <Element T>
View<T> view(T* data, const Shape& shape, const Device& device = {}) {
  return View<T>(AnyArray::borrow(data, dtype_of<T>, shape, {}, device));
}

/// Borrows strided memory on `device`; `data` is the element at index zero.
template <Element T>
View<T> view(T* data, const Shape& shape, const Strides& strides, const Device& device = {}) {
  return View<T>(AnyArray::borrow(data, dtype_of<T>, shape, strides, device));
}

/// Borrows a container in host memory, such as a `std::vector`. Throws unless its elements are
/// evenly spaced. A temporary one is refused.
template <detail::IteratesInPlace Container>
auto view(Container& values) {
  const auto size = static_cast<std::int64_t>(std::size(values));
  auto* const data = std::data(values);
  auto each = std::begin(values);
  if (std::contiguous_iterator<decltype(each)> || size == 0) return view(data, Shape(size));

  auto* const first = data + (std::addressof(*each) - data);
  std::int64_t stride = 1;
  for (std::int64_t i = 1; i < size; ++i) {
    const std::int64_t offset = std::addressof(*++each) - first;
    if (i == 1) stride = offset;
    if (offset != i * stride) {
      throw Error(ErrorCode::shape,
                  "view: the container's elements are not evenly spaced; write view(data, shape, "
                  "strides)");
    }
  }
  return view(first, Shape(size), Strides(stride));
}

/// Borrows a matrix, block or map of Eigen, as (rows, columns) whatever the order of its storage.
/// One whose type makes it a vector, as a row's or a column's does, has one axis.
template <detail::StatesStrides Matrix>
auto view(Matrix& values) {
  if constexpr (Matrix::IsVectorAtCompileTime != 0) {
    return view(std::data(values), Shape(values.size()), Strides(values.innerStride()));
  } else {
    return view(std::data(values), Shape(values.rows(), values.cols()),
                Strides(values.rowStride(), values.colStride()));
  }
}

/// A block or a map owns nothing, so it may be a temporary.
template <detail::BorrowsMatrix Matrix>
auto view(Matrix&& values) {
  return view(values);
}

template <detail::HidesLayout Container>
void view(Container&) = delete;  // its layout is unknown: write view(data, shape, strides)
template <detail::MayOwn Container>
void view(const Container&&) = delete;  // a view borrows: keep the container in a variable

template <Element T, std::size_t Extent>
View<T> view(std::span<T, Extent> values) {
  return view(values.data(), Shape(values.size()));
}

/// A CPU array in page-locked memory, which `device` copies to and from without the host waiting.
LANEFOLD_API AnyArray pinned(const Device& device, DType type, const Shape& shape);

template <Element T>
Array<T> pinned(const Device& device, const Shape& shape) {
  return Array<T>(pinned(device, dtype_of<T>, shape));
}

}  // namespace lanefold
