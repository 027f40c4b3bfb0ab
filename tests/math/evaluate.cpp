#include "evaluate.hpp"

#include <cstdlib>

#include "lanefold/lanefold.hpp"

namespace lanefold::test {

template <class T>
std::vector<T> evaluate(Op op, std::span<const T> a, std::span<const T> b) {
  const char* chosen = std::getenv("LANEFOLD_TEST_DEVICE");
  const Device device(chosen != nullptr ? chosen : "cpu");
  std::vector<AnyExpr> operands{copy_to(device, view(a))};
  if (arity(op) == 2) operands.push_back(copy_to(device, view(b)));
  std::vector<T> result(a.size());
  copy(view(result), lanefold::expression(op, operands));
  return result;
}

template std::vector<float> evaluate(Op, std::span<const float>, std::span<const float>);
template std::vector<double> evaluate(Op, std::span<const double>, std::span<const double>);

}  // namespace lanefold::test
