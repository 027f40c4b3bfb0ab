#include "evaluate.hpp"

#include <array>
#include <type_traits>

#include "cpu/math/math.hpp"

namespace lanefold::test {

template <class T>
std::vector<T> evaluate(Op op, std::span<const T> a, std::span<const T> b) {
  const std::size_t padded = a.size() + cpu::tile_padding;
  std::vector<T> first(a.begin(), a.end());
  std::vector<T> second(b.begin(), b.end());
  std::vector<T> result(padded);
  first.resize(padded);
  second.resize(padded);

  constexpr std::size_t every_index = ~std::size_t{0};
  const std::array<cpu::Input, 2> inputs{
      {{first.data(), every_index, 0}, {second.data(), every_index, 0}}};
  const DType type = std::is_same_v<T, float> ? DType::float32 : DType::float64;
  cpu::find_math_kernel(op, type)(result.data(), inputs.data(), a.size());
  result.resize(a.size());
  return result;
}

template std::vector<float> evaluate(Op, std::span<const float>, std::span<const float>);
template std::vector<double> evaluate(Op, std::span<const double>, std::span<const double>);

}  // namespace lanefold::test
