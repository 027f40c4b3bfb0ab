#include "cpu/terms.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;

class Matcher {
 public:
  explicit Matcher(const detail::Stage& body) : code_(body.code) {}

  [[nodiscard]] bool is(int value, Prim prim) const { return code_[value].prim == prim; }
  [[nodiscard]] int arg(int value, std::size_t which) const { return code_[value].args[which]; }

  /// The float32 that a value is widened from, or else the value.
  [[nodiscard]] int narrowest(int value) const {
    return is(value, Prim::cast) && code_[arg(value, 0)].type == DType::float32 &&
                   code_[value].type == DType::float64
               ? arg(value, 0)
               : value;
  }

  [[nodiscard]] Terms plain(int value) const {
    value = narrowest(value);
    return {Source::plain, code_[value].type, {value, value}};
  }

  [[nodiscard]] Terms binary(Source source, int value) const {
    const int a = narrowest(arg(value, 0));
    const int b = narrowest(arg(value, 1));
    if (code_[a].type == code_[b].type) return {source, code_[a].type, {a, b}};
    return {source, DType::float64, {arg(value, 0), arg(value, 1)}};
  }

  /// A float32 difference is rounded, so only a float64 one is left to the kernel.
  [[nodiscard]] Terms terms(int value) const {
    const bool fuses = is(value, Prim::sub) && code_[value].type == DType::float64;
    return fuses ? binary(Source::difference, value) : plain(value);
  }

  [[nodiscard]] Measured sum(int value) const {
    if (is(value, Prim::abs)) return {terms(arg(value, 0)), measure::abs_sum};
    if (!is(value, Prim::mul)) return {plain(value), measure::sum};
    if (arg(value, 0) == arg(value, 1)) return {terms(arg(value, 0)), measure::squares};
    return {binary(Source::product, value), measure::sum};
  }

  /// ratio(abs(a - b), maximum(abs(a), abs(b))) of float32.
  [[nodiscard]] std::optional<Terms> relative_error(int value) const {
    if (!is(value, Prim::ratio) || !is(arg(value, 0), Prim::abs)) return std::nullopt;
    const Terms error = terms(arg(arg(value, 0), 0));
    const int larger = narrowest(arg(value, 1));
    bool same = error.source == Source::difference && error.type == DType::float32 &&
                is(larger, Prim::maximum);
    for (std::size_t i = 0; same && i < 2; ++i) {
      same = is(arg(larger, i), Prim::abs) && arg(arg(larger, i), 0) == error.operands[i];
    }
    return same ? std::optional{error} : std::nullopt;
  }

 private:
  const std::vector<detail::Instruction>& code_;
};

}  // namespace

std::optional<Measured> recognise(const detail::Stage& body, const detail::Fold& fold) {
  const Matcher match(body);
  const int value = fold.value;
  const DType type = body.code[value].type;
  if (!detail::is_float(type) || fold.kind == Prim::fold_exact) return std::nullopt;
  if (fold.kind == Prim::fold_sum) return match.sum(value);
  if (fold.kind == Prim::fold_squares) return Measured{match.terms(value), measure::squares};
  if (fold.kind == Prim::fold_moments) {
    Terms terms = match.plain(value);
    if (fold.mask >= 0) terms = {Source::masked, terms.type, {terms.operands[0], fold.mask}};
    return Measured{terms, measure::moments};
  }
  if (fold.kind == Prim::fold_max && !fold.indexed) {
    if (match.is(value, Prim::abs))
      return Measured{match.terms(match.arg(value, 0)), measure::abs_max};
    if (const auto error = match.relative_error(value)) return Measured{*error, measure::relative};
  }
  return Measured{{Source::plain, type, {value, value}},
                  fold.kind == Prim::fold_max ? measure::max : measure::min};
}

}  // namespace lanefold::cpu
