#include "npp/values.hpp"

#include <cmath>
#include <cstring>

#include "lanefold/base/elements.hpp"

namespace lanefold::npp {
namespace {

/// Calls `visitor` with a value of the type of the signal's scalars.
template <class Visitor>
void visit_scalar(DType type, const Visitor& visitor) {
  visit(detail::part_of(type), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) visitor(T{});
  });
}

std::uint64_t wrapped(Real value) {
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

}  // namespace

Real load(DType type, const Bytes& signal, std::size_t k) {
  Real result = 0;
  visit_scalar(type, [&](auto value) {
    std::memcpy(&value, &signal.at(k * sizeof value), sizeof value);
    result = value;
  });
  return result;
}

void store(DType type, Bytes& signal, std::size_t k, Real value) {
  visit_scalar(type, [&]<class T>(T) {
    const auto scalar = static_cast<T>(value);
    std::memcpy(&signal.at(k * sizeof scalar), &scalar, sizeof scalar);
  });
}

Bytes generate(DType type, std::size_t n, std::uint64_t state, Real lo, Real hi, int shift) {
  Bytes signal(n * itemsize(type));
  const std::uint64_t first = wrapped(lo);
  const std::uint64_t range = wrapped(hi) - first + 1;
  const double unit = std::ldexp(1.0, -shift);
  visit_scalar(type, [&]<class T>(T) {
    for (std::size_t at = 0; at < signal.size(); at += sizeof(T)) {
      std::uint64_t z = state += 0x9E3779B97F4A7C15U;
      z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
      z = (z ^ z >> 27) * 0x94D049BB133111EBU;
      z ^= z >> 31;
      const auto whole = static_cast<std::int64_t>(first + (range == 0 ? z : z % range));
      const T value = std::is_integral_v<T> ? static_cast<T>(whole) : static_cast<T>(whole * unit);
      std::memcpy(&signal[at], &value, sizeof value);
    }
  });
  return signal;
}

}  // namespace lanefold::npp
