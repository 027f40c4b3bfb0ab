#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <string>

#include "lanefold/base/elements.hpp"
#include "lanefold/base/export.hpp"

namespace lanefold {

class Number;

namespace detail {

__extension__ using Int128 = __int128;

/// The value of a real integer.
LANEFOLD_API Int128 exact_value(const Number& number);

/// A C++ number that takes its type from the array it meets.
template <class T>
concept PlainNumber = std::is_arithmetic_v<T> || std::same_as<T, std::complex<float>> ||
    std::same_as<T, std::complex<double>>;

}  // namespace detail

/// A number whose kind is known at run time: bool, an exact integer of up to 128 bits, a float64,
/// or a pair of either.
class LANEFOLD_API Number {
 public:
  Number() = default;
  Number(bool value) : exact_re_(value), is_bool_(true) {}
  template <std::integral T>
  Number(T value) : exact_re_(value) {}
  template <std::floating_point T>
  Number(T value) : re_(static_cast<double>(value)), is_integer_(false) {}
  template <std::floating_point T>
  Number(std::complex<T> value)
      : re_(value.real()), im_(value.imag()), is_integer_(false), is_complex_(true) {}

  /// The element of `type` at `address`, in host memory.
  static Number load(DType type, const void* address);
  /// The integer high * 2^64 + low.
  static Number from_limbs(std::int64_t high, std::uint64_t low);
  /// re + im i; exact if both are integers.
  static Number from_parts(const Number& re, const Number& im);

  [[nodiscard]] bool is_bool() const { return is_bool_; }
  /// Whether the value, or each part, is held as an exact integer. True of bool too.
  [[nodiscard]] bool is_integer() const { return is_integer_; }
  [[nodiscard]] bool is_complex() const { return is_complex_; }
  [[nodiscard]] Number real() const;
  [[nodiscard]] Number imag() const;

  /// Writes the value as an element of `type`. Floats round; a value that an integer or a real type
  /// cannot hold exactly is an error.
  void store(DType type, void* address) const;

  /// The value as a `T`, by the rules of `store`.
  template <Element T>
  [[nodiscard]] T as() const {
    T value;
    store(dtype_of<T>, &value);
    return value;
  }

  operator double() const { return as<double>(); }
  template <std::integral T>
  explicit operator T() const {
    return as<T>();
  }

  /// Every digit of an integer, or the shortest text that gives a float back; "1+2j" for a pair.
  friend LANEFOLD_API std::string to_string(const Number& number);

 private:
  friend detail::Int128 detail::exact_value(const Number& number);
  detail::Int128 exact_re_ = 0;
  detail::Int128 exact_im_ = 0;
  double re_ = 0;
  double im_ = 0;
  bool is_bool_ = false;
  bool is_integer_ = true;
  bool is_complex_ = false;
};

LANEFOLD_API std::string to_string(const Number& number);

}  // namespace lanefold
