#include "planner/finite.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "planner/rare.hpp"

namespace lanefold::detail {
namespace {

using Code = std::vector<Instruction>;

bool is_infinity(const Instruction& value) {
  const std::uint64_t bits =
      value.type == DType::float32
          ? std::bit_cast<std::uint32_t>(std::numeric_limits<float>::infinity())
          : std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity());
  return value.prim == Prim::literal && is_float(value.type) && value.immediate == bits;
}

/// The x of `abs(x) < infinity`, which is how isfinite is lowered; or -1.
int tested_by(const Code& code, const Instruction& test) {
  if (test.prim != Prim::lt || !is_infinity(code[test.args[1]])) return -1;
  const Instruction& size = code[test.args[0]];
  return size.prim == Prim::abs ? size.args[0] : -1;
}

std::optional<bool> known(const Code& code, int value) {
  if (code[value].prim != Prim::literal || code[value].type != DType::bool_) return std::nullopt;
  return code[value].immediate != 0;
}

/// Makes the instruction a literal if its outcome is known. Gives the value that stands for it.
int settle(Code& code, int value, const std::vector<int>& tested) {
  Instruction& step = code[value];
  const auto [a, b, c] = step.args;
  const auto becomes = [&](bool outcome) {
    step = {.prim = Prim::literal, .type = DType::bool_, .immediate = outcome ? 1U : 0U};
    return value;
  };
  if (std::ranges::count(tested, tested_by(code, step)) > 0) return becomes(true);
  if (step.prim == Prim::ne && a == b && std::ranges::count(tested, a) > 0) return becomes(false);
  if (chooses(step.prim)) {
    const std::optional<bool> test = known(code, a);
    return !test ? value : *test ? b : c;
  }
  if (step.prim != Prim::bitwise_and && step.prim != Prim::bitwise_or &&
      step.prim != Prim::bitwise_xor) {
    return value;
  }
  for (const auto& [own, other] : {std::pair{a, b}, std::pair{b, a}}) {
    const std::optional<bool> first = known(code, own);
    if (!first) continue;
    if (*first == (step.prim == Prim::bitwise_and)) return other;
    if (step.prim != Prim::bitwise_xor) return becomes(*first);
    if (const std::optional<bool> second = known(code, other)) return becomes(!*second);
  }
  return value;
}

}  // namespace

bool stays_finite(const Code& code, const Instruction& step, const std::vector<bool>& finite) {
  const auto all = [&step](const auto& test) {
    return std::all_of(step.args.begin(), step.args.begin() + step.arity(), test);
  };
  const auto widened = [&code](int value) { return is_widened(code, value); };
  if (!all([&finite](int value) { return finite[value]; })) return false;
  if (step.prim == Prim::abs || step.prim == Prim::maximum || is_relative_error(code, step))
    return true;
  return step.type == DType::float64 &&
         (step.prim == Prim::cast || (step.prim == Prim::sub && all(widened)));
}

bool is_relative_error(const Code& code, const Instruction& step) {
  if (step.prim != Prim::ratio) return false;
  const Instruction& divisor = code[step.args[1]];
  return code[step.args[0]].prim == Prim::abs && divisor.prim == Prim::cast &&
         code[divisor.args[0]].type == DType::float32;
}

std::optional<FinitePass> assume_finite(const Pass& pass) {
  if (pass.folds.empty() || pass.grouping || pass.prefix || !pass.tables.empty() ||
      pass.segment_rank > 0)
    return std::nullopt;
  std::vector<int> tested;
  const std::vector<bool> rare = rare_values(pass.body, body_results(pass));
  for (std::size_t step = 0; step < rare.size(); ++step) {
    const int value = tested_by(pass.body.code, pass.body.code[step]);
    if (value >= 0 && !rare[step]) tested.push_back(value);
  }
  if (tested.empty()) return std::nullopt;

  Pass rest = pass;
  Code& code = rest.body.code;
  std::vector<int> stand_in;
  std::vector<bool> finite;
  const auto replace = [&stand_in](int& value) { value = value < 0 ? value : stand_in[value]; };
  for (int value = 0; value < static_cast<int>(code.size()); ++value) {
    std::ranges::for_each(code[value].args, replace);
    stand_in.push_back(settle(code, value, tested));
    finite.push_back(std::ranges::count(tested, value) > 0 ||
                     stays_finite(code, code[value], finite));
  }
  for (Store& store : rest.body.stores) std::ranges::for_each(store.values, replace);
  for (Fold& fold : rest.folds) {
    for (int* value : {&fold.value, &fold.second}) replace(*value);
    if (takes_mask(fold.kind) && fold.second >= 0 && known(code, fold.second).value_or(false))
      fold.second = -1;
  }
  return FinitePass{std::move(tested), std::move(rest), std::move(finite)};
}

}  // namespace lanefold::detail
