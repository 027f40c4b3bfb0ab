// Prints the worst error of each math function over the reference table and the sweep, as TSV.
//
// Usage: lanefold_worst_errors [DENSITY [FUNCTION...]], where DENSITY multiplies the size of the
// sweep. Errors over their bounds are also described on standard error, and make the exit status 1.
#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "judge.hpp"
#include "sweep.hpp"

namespace lanefold::test {
namespace {

/// Prints one row, and says whether it is within its bound.
template <class T>
bool report(Op op, DType type, std::size_t density) {
  std::vector<Case<T>> cases = sweep_cases<T>(op, density);
  const std::vector<Case<T>> reference = reference_cases<T>(op);
  cases.insert(cases.end(), reference.begin(), reference.end());
  const Worst worst = worst_of(op, cases);
  std::cout << name(op) << '\t' << name(type) << '\t'
            << (worst.error == wrong ? "wrong" : std::to_string(worst.error)) << '\t'
            << allowed_error<T>(op) << '\n';
  if (worst.error <= allowed_error<T>(op)) return true;
  std::cerr << name(type) << ' ' << worst.description << '\n';
  return false;
}

bool run(const std::vector<std::string>& arguments) {
  const std::size_t density = arguments.empty() ? 1 : std::stoul(arguments[0]);
  std::vector<Op> ops;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const auto op = find_op(arguments[i]);
    if (!op) throw std::invalid_argument("no function is called " + arguments[i]);
    ops.push_back(*op);
  }
  bool within = true;
  std::cout << "function\tdtype\tworst_ulp\tbound\n";
  for (const Op op : ops.empty() ? math_ops() : ops) {
    within &= report<float>(op, DType::float32, density);
    within &= report<double>(op, DType::float64, density);
  }
  return within;
}

}  // namespace
}  // namespace lanefold::test

int main(int argc, char** argv) {
  try {
    return lanefold::test::run({argv + 1, argv + argc}) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    std::cerr << "worst_errors: " << error.what()
              << "\nusage: lanefold_worst_errors [DENSITY [FUNCTION...]]\n";
    return EXIT_FAILURE;
  }
}
