#include "backends/cpu/rows/short_integers.hpp"

#include <map>
#include <optional>
#include <utility>

#include "planner/stage_writer.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Prim;
using detail::StageWriter;

/// A wide integer, as values that have vectors.
struct Short {
  int whole;  ///< its lowest 64 bits
  int real;
  int is_exact;  ///< whether both are all of it
  bool fits;     ///< whether `whole` is known to be
};

class Shortener {
 public:
  explicit Shortener(detail::Stage& stage) : e_(stage) {}

  /// Adds the step, whose operands are values that this has given.
  int add(const Instruction& step) {
    const auto [a, b, c] = step.args;
    if (step.prim == Prim::cast && step.type == DType::float64 && sums_.contains(a))
      return sums_.at(a);
    const int value = e_.add(step);
    shorts_.resize(e_.size());
    if (step.type == detail::wide_type) shorts_[value] = shortened(step);
    if (step.prim == Prim::limb && shorts_[a] && is(b, 0))
      return e_.cast(shorts_[a]->whole, step.type);
    // A test that is the same for all segments would not be checked.
    const bool is_root = step.prim == Prim::root;
    if ((step.prim != Prim::quotient && !is_root) || !shorts_[a] || !shorts_[b] || !is(c, 0) ||
        !reads_fold(a))
      return value;
    const Short above = *shorts_[a];
    const Short below = *shorts_[b];
    if (step.type == DType::float32 || (is_root && step.type == DType::float64))
      return rounded_once(above, below, is_root, step.type);
    if (is_root) return value;
    if (step.type == DType::float64) {
      const int quotient = e_.apply(Prim::div, e_.apply(Prim::add, above.real, e_.literal(0)),
                                    e_.apply(Prim::abs, below.real));
      return given_that(both(both(above.is_exact, below.is_exact), is_not_negative(below)),
                        quotient);
    }
    if (!is(below.whole, 1) || (step.type != DType::int64 && step.type != DType::uint64))
      return value;
    const int whole = e_.cast(above.whole, step.type);
    if (step.type == DType::uint64)
      return given_that(both(above.is_exact, is_not_negative(above)), whole);
    return above.fits ? whole : given_that(above.is_exact, whole);
  }

 private:
  [[nodiscard]] bool is(int value, std::uint64_t bits) const {
    return e_[value].prim == Prim::literal && e_[value].immediate == bits;
  }
  /// Whether it is a total that was added in float64.
  [[nodiscard]] bool is_sum(int whole) const {
    return e_[whole].prim == Prim::cast && e_[e_[whole].args[0]].prim == Prim::value &&
           e_.type_of(e_[whole].args[0]) == DType::float64;
  }
  [[nodiscard]] bool reads_fold(int value) const {
    const Instruction step = e_[value];
    if (step.type != detail::wide_type) return is_fold_result(step.prim) || is_sum(value);
    return std::ranges::any_of(std::span(step.args).first(step.arity()),
                               [this](int operand) { return reads_fold(operand); });
  }

  int both(int a, int b) { return e_.apply(Prim::bitwise_and, a, b); }
  int given_that(int test, int value) { return e_.apply(Prim::mostly, test, value, value); }
  int is_not_negative(const Short& x) { return e_.test(Prim::lte, e_.literal(0), x.real); }
  int is_small(int real) {
    return e_.test(Prim::lt, e_.apply(Prim::abs, real), e_.literal(0x1p53));
  }

  /// The quotient or its root, where an estimate is not too near a tie to tell how it rounds.
  int rounded_once(const Short& above, const Short& below, bool is_root, DType type) {
    const auto times = [this](int x, double factor) {
      return e_.apply(Prim::mul, x, e_.literal(factor));
    };
    const int dividend = e_.apply(Prim::add, above.real, e_.literal(0));
    const auto left_over = [&](int quotient) {
      return e_.apply(Prim::fma, e_.apply(Prim::negate, below.real), quotient, dividend);
    };
    int holds =
        both(both(above.is_exact, below.is_exact), e_.test(Prim::lt, e_.literal(0), below.real));
    int value = e_.apply(Prim::div, dividend, below.real);
    if (is_root) {
      holds = both(holds, is_not_negative(above));
      value = e_.apply(Prim::sqrt, value);
    }
    if (type == DType::float32) {
      int is_clear = e_.test(Prim::eq, e_.cast(times(value, 1 - 0x1p-50), type),
                             e_.cast(times(value, 1 + 0x1p-50), type));
      // An exact quotient may be a tie, as it often is after a division by a power of two.
      if (!is_root)
        is_clear = e_.apply(Prim::bitwise_or, is_clear,
                            e_.test(Prim::eq, left_over(value), e_.literal(0)));
      return given_that(both(holds, is_clear), e_.cast(value, type));
    }
    // One step of Newton's method, from the square's high and low parts.
    const int high = e_.apply(Prim::mul, value, value);
    const int low = e_.apply(Prim::fma, value, value, e_.apply(Prim::negate, high));
    const int rest = e_.apply(Prim::sub, left_over(high), e_.apply(Prim::mul, below.real, low));
    const int slope = e_.apply(Prim::mul, times(value, 2), below.real);
    const int step = e_.apply(Prim::div, rest, e_.apply(Prim::add, slope, e_.literal(0x1p-200)));
    const auto moved = [&](double share) { return e_.apply(Prim::add, value, times(step, share)); };
    return given_that(both(holds, e_.test(Prim::eq, moved(1 - 0x1p-20), moved(1 + 0x1p-20))),
                      moved(1 - 0x1p-20));
  }

  /// Of a whole float64 below 2^53 in size. AVX2 converts only to int32.
  int as_int64(int real) {
    const auto widened = [this](int narrow) { return e_.cast(narrow, DType::int64); };
    const int high = e_.cast(e_.apply(Prim::mul, real, e_.literal(0x1p-26)), DType::int32);
    const int low = e_.apply(Prim::fma, e_.cast(high, DType::float64), e_.literal(-0x1p26), real);
    return e_.apply(Prim::add,
                    e_.apply(Prim::left_shift, widened(high), e_.literal(26, DType::int64)),
                    widened(e_.cast(low, DType::int32)));
  }

  std::optional<Short> shortened(const Instruction& step) {
    const auto [a, b, c] = step.args;
    if (step.prim == Prim::cast) {
      const int real = is_sum(a) ? e_[a].args[0] : e_.cast(a, DType::float64);
      const int whole = is_sum(a) ? sums_.emplace(as_int64(real), real).first->first : a;
      return Short{whole, real, is_small(real), true};
    }
    if ((step.prim != Prim::add && step.prim != Prim::sub && step.prim != Prim::mul) ||
        !shorts_[a] || !shorts_[b])
      return std::nullopt;
    const Short x = *shorts_[a];
    const Short y = *shorts_[b];
    const int real = e_.apply(step.prim, x.real, y.real);
    int is_exact = both(both(x.is_exact, y.is_exact), is_small(real));
    // The upper half of a long total is mostly 0, and its unit is not small.
    if (step.prim == Prim::mul) {
      const int is_zero = both(x.is_exact, e_.test(Prim::eq, x.real, e_.literal(0)));
      is_exact = e_.apply(Prim::bitwise_or, is_exact, is_zero);
    }
    return Short{e_.apply(step.prim, x.whole, y.whole), real, is_exact, false};
  }

  StageWriter e_;
  std::vector<std::optional<Short>> shorts_;  ///< by value
  std::map<int, int> sums_;                   ///< the float64 of each int64 that was added as one
};

}  // namespace

void shorten_integers(detail::Pass& pass) {
  if (std::ranges::count(pass.epilogue.code, detail::wide_type, &Instruction::type) == 0) return;
  Shortener shortener(pass.epilogue);
  const std::vector<int> values =
      rewrite(pass.epilogue, [&shortener](const Instruction& step) { return shortener.add(step); });
  for (Instruction& step : pass.body.code) {
    if (step.prim == Prim::segment_value) step.immediate = values[step.immediate];
  }
}

}  // namespace lanefold::cpu
