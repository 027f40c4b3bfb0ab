#include "support/samples.hpp"

#include <cstring>
#include <random>

namespace lanefold::test {

Value value_of(const Number& number) {
  const auto part = [](const Number& real) {
    return real.is_integer() ? static_cast<long double>(detail::exact_value(real))
                             : real.as<double>();
  };
  return {part(number.real()), part(number.imag())};
}

AnyArray random_array(DType type, std::int64_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  AnyArray array(Device(), type, {count});
  const DType part = detail::part_of(type);
  auto* at = static_cast<char*>(array.data());
  for (const char* end = at + count * itemsize(type); at < end; at += itemsize(part)) {
    const std::uint64_t bits = type == DType::bool_ ? random() % 2 : random();
    if (detail::is_float(part)) {
      Number(static_cast<double>(bits) * 0x1p-62 - 2).store(part, at);
    } else {
      std::memcpy(at, &bits, itemsize(part));
    }
  }
  return array;
}

std::vector<Value> values_of(const AnyExpr& expr) {
  const AnyArray host = copy_to(Device(), expr);
  std::vector<Value> values(static_cast<std::size_t>(host.size()));
  const auto* at = static_cast<const char*>(host.data());
  for (Value& value : values) {
    value = value_of(Number::load(host.dtype(), at));
    at += itemsize(host.dtype());
  }
  return values;
}

Placed arrange(const Device& device, const AnyArray& flat, Arrangement arrangement) {
  const std::int64_t n = flat.size();
  std::int64_t rows = 7;
  while (n % rows != 0) --rows;
  const std::int64_t columns = n / rows;
  const auto pick = [&](const AnyArray& whole) {
    switch (arrangement) {
      case Arrangement::contiguous: return whole.slice(0, 16, 16 + n);
      case Arrangement::off_alignment: return whole.slice(0, 1, 1 + n);
      case Arrangement::reversed_thirds: return whole.slice(0, 3 * n, 0, -3);
      case Arrangement::pitched:
        return whole.slice(0, 0, rows * (columns + 16))
            .reshape({rows, columns + 16})
            .slice(1, 0, columns);
      default: return whole.slice(0, 16, 16 + n).reshape({columns, rows}).transpose();
    }
  };
  const AnyArray host(Device(), flat.dtype(), {3 * n + 128});
  run(into(host, AnyExpr(filler, flat.dtype())));
  copy(pick(host), flat.reshape(pick(host).shape()));
  const AnyArray whole = copy_to(device, host);
  return {whole, pick(whole)};
}

const std::vector<std::int64_t>& edge_lengths() {
  static const std::vector<std::int64_t> lengths{1,    3,    63,    65,    129,    2047,
                                                 2048, 8193, 32767, 32769, 70'001, 7 * 16 * 700};
  return lengths;
}

}  // namespace lanefold::test
