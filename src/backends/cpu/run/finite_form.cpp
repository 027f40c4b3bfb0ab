#include "backends/cpu/run/finite_form.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "planner/checks.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Prim;

/// A test for more than this guards against overflow. It is taken to fail, and that is checked.
constexpr double huge = 0x1p1000;

class Rewriter {
 public:
  explicit Rewriter(detail::FinitePass& form) : form_(form), code_(form.pass.body.code) {}

  void rewrite() {
    const std::vector<Instruction> given = std::exchange(code_, {});
    const std::vector<int> tested = std::exchange(form_.tested, {});
    form_.finite.clear();
    std::vector<int> new_value;
    const auto renumber = [&new_value](int& value) {
      value = value < 0 ? value : new_value[value];
    };
    for (Instruction step : given) {
      std::ranges::for_each(step.args, renumber);
      const bool is_tested = std::ranges::count(tested, std::ssize(new_value)) > 0;
      new_value.push_back(simplified(step));
      if (is_tested) test(new_value.back());
    }
    for (detail::Store& store : form_.pass.body.stores)
      std::ranges::for_each(store.values, renumber);
    for (detail::Fold& fold : form_.pass.folds) {
      renumber(fold.value);
      renumber(fold.second);
    }
  }

 private:
  [[nodiscard]] bool is(int value, Prim prim) const { return code_[value].prim == prim; }
  [[nodiscard]] int arg(int value, std::size_t which) const { return code_[value].args[which]; }
  [[nodiscard]] std::optional<double> literal(int value) const {
    if (!is(value, Prim::literal) || code_[value].type != DType::float64) return std::nullopt;
    return std::bit_cast<double>(code_[value].immediate);
  }

  void test(int value) {
    form_.tested.push_back(value);
    form_.finite[value] = true;
  }

  int add(const Instruction& step) {
    const auto value = static_cast<int>(std::ranges::find(code_, step) - code_.begin());
    if (value < std::ssize(code_)) return value;
    form_.finite.push_back(stays_finite(code_, step, form_.finite));
    code_.push_back(step);
    return value;
  }
  int add_double(Prim prim, int a, int b = -1) {
    return simplified({.prim = prim, .type = DType::float64, .args = {a, b, -1}});
  }

  int simplified(const Instruction& step) {
    const auto [a, b, c] = step.args;
    if (step.prim == Prim::cast) return cast(step);
    if (step.prim == Prim::mul && literal(b) == 1 && form_.finite[a]) return a;
    if (step.prim == Prim::lt && literal(a) >= huge) {
      // This product is finite only if `b` is below `huge`.
      const auto factor = std::bit_cast<std::uint64_t>(0x1p1023 / huge * 2);
      test(add_double(Prim::mul, b,
                      add({.prim = Prim::literal, .type = DType::float64, .immediate = factor})));
      return add({.prim = Prim::literal, .type = DType::bool_});
    }
    if (chooses(step.prim) && is(a, Prim::literal)) return code_[a].immediate != 0 ? b : c;
    if (step.prim != Prim::ratio) return add(step);
    const int quotient = add(step);
    if (is_magnitude_of_single(b) && form_.finite[a] && form_.finite[b])
      form_.finite[quotient] = true;
    return quotient;
  }

  int cast(const Instruction& step) {
    const int x = step.args[0];
    if (detail::is_narrow_float(code_[x].type) && is(x, Prim::cast)) {
      const int single = arg(x, 0);
      if (is(single, Prim::cast) && code_[arg(single, 0)].type == code_[x].type &&
          form_.finite[single])
        return single;
    }
    if (step.type != DType::float64 || code_[x].type != DType::float32) return add(step);
    if (!is(x, Prim::maximum) || !form_.finite[x]) return widened(x);
    const int first = widened(arg(x, 0));
    return add_double(Prim::maximum, first, widened(arg(x, 1)));
  }

  /// The pass has a finite input as a float64 already, so its magnitude needs no other conversion.
  int widened(int single) {
    const bool is_magnitude = is(single, Prim::abs) && form_.finite[single];
    const int wide = add({.prim = Prim::cast,
                          .type = DType::float64,
                          .args = {is_magnitude ? arg(single, 0) : single, -1, -1}});
    return is_magnitude ? add_double(Prim::abs, wide) : wide;
  }

  /// Whether it is the magnitude of a widened float32, or the larger of two such.
  [[nodiscard]] bool is_magnitude_of_single(int value) const {
    const auto is_one = [this](int x) {
      return is(x, Prim::abs) && is(arg(x, 0), Prim::cast) &&
             code_[arg(arg(x, 0), 0)].type == DType::float32;
    };
    return is(value, Prim::maximum) ? is_one(arg(value, 0)) && is_one(arg(value, 1))
                                    : is_one(value);
  }

  detail::FinitePass& form_;
  std::vector<Instruction>& code_;
};

/// A relative error is far less work if its operands are finite, whether or not the pass asks.
std::optional<detail::FinitePass> assume_finite_errors(const detail::Pass& pass) {
  if (pass.folds.empty() || pass.prefix || !pass.tables.empty() || pass.segment_rank > 0)
    return std::nullopt;
  const std::vector<Instruction>& code = pass.body.code;
  std::vector<int> tested;
  for (const Instruction& step : code) {
    if (!is_relative_error(code, step)) continue;
    const Instruction& larger = code[code[step.args[1]].args[0]];
    for (std::size_t i = 0; larger.prim == Prim::maximum && i < 2; ++i) {
      if (code[larger.args[i]].prim == Prim::abs) tested.push_back(code[larger.args[i]].args[0]);
    }
  }
  if (tested.empty()) return std::nullopt;
  return detail::FinitePass{std::move(tested), pass, {}};
}

}  // namespace

std::optional<detail::FinitePass> finite_form(const detail::Pass& pass) {
  if (checks_computed_values(pass)) return std::nullopt;
  std::optional<detail::FinitePass> form = detail::assume_finite(pass);
  if (!form) form = assume_finite_errors(pass);
  if (form) Rewriter(*form).rewrite();
  return form;
}

}  // namespace lanefold::cpu
