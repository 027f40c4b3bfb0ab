#include "lanefold/base/number.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "ir/fail.hpp"
#include "ir/narrow_floats.hpp"
#include "ir/ranges.hpp"
#include "portable/scalar/host.hpp"

namespace lanefold {

using detail::Int128;

namespace {

/// A second rounding of this, to a narrower float, gives what one rounding would.
double rounded_to_odd(Int128 value) {
  constexpr Int128 limit = Int128{1} << 52;
  int exponent = 0;
  for (; value > limit || value < -limit; ++exponent) value = value >> 1 | (value & 1);
  return std::ldexp(static_cast<double>(value), exponent);
}

}  // namespace

std::uint16_t detail::half_from(DType type, double value) {
  return with_narrow_float<std::uint16_t>(type, [value]<DType Type>() {
    return conversions_of<Type>().narrow(scalar::lf_round_to_odd(value));
  });
}

float detail::half_value(DType type, std::uint16_t bits) {
  return with_narrow_float<float>(type, [bits]<DType Type>() {
    return conversions_of<Type>().widen(static_cast<typename NarrowFloat<Type>::Bits>(bits));
  });
}

Number Number::load(DType type, const void* address) {
  if (detail::is_pair(type)) {
    const DType part = detail::part_of(type);
    return from_parts(load(part, address),
                      load(part, static_cast<const char*>(address) + itemsize(part)));
  }
  if (type == DType::bool_) return *static_cast<const unsigned char*>(address) != 0;
  return visit(type, [address]<class T>(std::type_identity<T>) -> Number {
    if constexpr (std::is_convertible_v<T, double>) {
      T value;
      std::memcpy(&value, address, sizeof value);
      return std::conditional_t<std::is_arithmetic_v<T>, T, float>(value);
    }
    return {};
  });
}

Number Number::from_limbs(std::int64_t high, std::uint64_t low) {
  Number number;
  number.exact_re_ = static_cast<Int128>(high) * (Int128{1} << 64) + low;
  return number;
}

Number Number::from_parts(const Number& re, const Number& im) {
  Number number = std::complex<double>(re.as<double>(), im.as<double>());
  number.is_integer_ = re.is_integer_ && im.is_integer_;
  number.exact_re_ = re.exact_re_;
  number.exact_im_ = im.exact_re_;
  return number;
}

Number Number::real() const {
  Number part = *this;
  part.is_complex_ = false;
  part.exact_im_ = 0;
  part.im_ = 0;
  return part;
}

Number Number::imag() const {
  Number part = real();
  part.exact_re_ = exact_im_;
  part.re_ = im_;
  return part;
}

void Number::store(DType type, void* address) const {
  if (detail::is_pair(type)) {
    const DType part = detail::part_of(type);
    real().store(part, address);
    imag().store(part, static_cast<char*>(address) + itemsize(part));
    return;
  }
  if (im_ != 0) detail::fail(ErrorCode::type, *this, " is complex, and ", type, " is not");
  if (detail::is_float(type)) {
    const double value = !is_integer_             ? re_
                         : type == DType::float64 ? static_cast<double>(exact_re_)
                                                  : rounded_to_odd(exact_re_);
    if (type == DType::float64) {
      std::memcpy(address, &value, sizeof value);
    } else if (type == DType::float32) {
      const auto single = static_cast<float>(value);
      std::memcpy(address, &single, sizeof single);
    } else {
      const std::uint16_t half = detail::half_from(type, value);
      std::memcpy(address, &half, itemsize(type));
    }
    return;
  }
  const bool whole = is_integer_ || (std::fabs(re_) < 0x1p100 && re_ == std::trunc(re_));
  const Int128 value = is_integer_ || !whole ? exact_re_ : static_cast<Int128>(re_);
  if (!whole || value < detail::lowest(type) || value > detail::highest(type)) {
    detail::fail(ErrorCode::out_of_range, *this, " does not fit ", type);
  }
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(address, &value, itemsize(type));
}

std::string to_string(const Number& number) {
  if (number.is_complex_) {
    const std::string im = to_string(number.imag());
    return to_string(number.real()) + (im.front() == '-' ? "" : "+") + im + "j";
  }
  if (number.is_bool_) return number.exact_re_ != 0 ? "true" : "false";
  if (!number.is_integer_) {
    if (std::isnan(number.re_)) return "nan";
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), number.re_).ptr};
  }
  std::string digits;
  for (Int128 rest = number.exact_re_; rest != 0 || digits.empty(); rest /= 10) {
    digits += static_cast<char>('0' + std::abs(static_cast<int>(rest % 10)));
  }
  if (number.exact_re_ < 0) digits += '-';
  std::reverse(digits.begin(), digits.end());
  return digits;
}

Int128 detail::exact_value(const Number& number) { return number.exact_re_; }

}  // namespace lanefold
