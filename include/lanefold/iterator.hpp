#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>

#include "lanefold/device.hpp"

namespace lanefold {
namespace detail {

[[noreturn]] LANEFOLD_API void refuse_host_access(const Device& device);

}  // namespace detail

/// A position in contiguous memory on any device. Like a pointer it owns nothing. Dereferencing it
/// throws unless the memory is the host's.
template <class T>
class Iterator {
 public:
  using iterator_concept = std::contiguous_iterator_tag;
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  Iterator() = default;
  /// `limit` is the end of the array.
  Iterator(T* address, T* limit, const Device& device)
      : address_(address), limit_(limit), device_(device), on_host_(device == Device()) {}

  template <std::same_as<value_type> Mutable>
  requires std::is_const_v<T> Iterator(const Iterator<Mutable>& other)
      : Iterator(other.address(), other.address() + other.room(), other.device()) {}

  /// The element's address on `device()`.
  [[nodiscard]] T* address() const { return address_; }
  [[nodiscard]] Device device() const { return device_; }
  /// How many elements the array has from here on.
  [[nodiscard]] difference_type room() const { return limit_ - address_; }

  T* operator->() const {
    if (!on_host_) detail::refuse_host_access(device());
    return address_;
  }
  T& operator*() const { return *operator->(); }
  T& operator[](difference_type offset) const { return operator->()[offset]; }

  Iterator& operator+=(difference_type offset) {
    address_ += offset;
    return *this;
  }
  Iterator& operator-=(difference_type offset) { return *this += -offset; }
  Iterator& operator++() { return *this += 1; }
  Iterator& operator--() { return *this -= 1; }
  Iterator operator++(int) { return ++*this - 1; }
  Iterator operator--(int) { return --*this + 1; }

  friend Iterator operator+(Iterator it, difference_type offset) { return it += offset; }
  friend Iterator operator+(difference_type offset, Iterator it) { return it += offset; }
  friend Iterator operator-(Iterator it, difference_type offset) { return it -= offset; }
  friend difference_type operator-(const Iterator& a, const Iterator& b) {
    return a.address_ - b.address_;
  }
  friend bool operator==(const Iterator& a, const Iterator& b) { return a.address_ == b.address_; }
  friend std::strong_ordering operator<=>(const Iterator& a, const Iterator& b) {
    return a.address_ <=> b.address_;
  }

 private:
  T* address_ = nullptr;
  T* limit_ = nullptr;
  Device device_;
  bool on_host_ = true;
};

}  // namespace lanefold
