#include "backends/cpu/fold/terms.hpp"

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

  [[nodiscard]] Terms binary(Source source, int first, int second) const {
    const int a = narrowest(first);
    const int b = narrowest(second);
    if (code_[a].type == code_[b].type) return {source, code_[a].type, {a, b}};
    return {source, DType::float64, {first, second}};
  }
  [[nodiscard]] Terms binary(Source source, int value) const {
    return binary(source, arg(value, 0), arg(value, 1));
  }

  /// A float32 difference is rounded, so only a float64 one is left to the kernel.
  [[nodiscard]] Terms terms(int value) const {
    const bool fuses = is(value, Prim::sub) && code_[value].type == DType::float64;
    return fuses ? binary(Source::difference, value) : plain(value);
  }

  [[nodiscard]] Measured sum(int value) const {
    if (const int size = narrowest(value); is(size, Prim::abs))
      return {terms(arg(size, 0)), measure::abs_sum};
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

  /// cast(a) cast(b) of integers, in a type that holds every such product.
  [[nodiscard]] std::optional<Terms> whole_product(int value) const {
    if (!is(value, Prim::mul) || !is(arg(value, 0), Prim::cast) || !is(arg(value, 1), Prim::cast))
      return std::nullopt;
    const int a = arg(arg(value, 0), 0);
    const int b = arg(arg(value, 1), 0);
    const DType factor = code_[a].type;
    const DType product = code_[value].type;
    const bool holds = detail::is_signed(factor) == detail::is_signed(product)
                           ? itemsize(product) >= 2 * itemsize(factor)
                           : detail::is_signed(product) && itemsize(product) > 2 * itemsize(factor);
    if (!holds || code_[b].type != factor || !detail::is_integral(factor)) return std::nullopt;
    return Terms{Source::product, factor, {a, b}};
  }

  /// ((a < 0) ^ (b < 0)) & ((0 < a) ^ (0 < b)), as zero_crossings has it.
  [[nodiscard]] std::optional<Terms> opposite_signs(int value) const {
    if (!is(value, Prim::bitwise_and)) return std::nullopt;
    std::array<std::array<int, 2>, 2> tested{};
    for (std::size_t side = 0; side < 2; ++side) {
      if (!is(arg(value, side), Prim::bitwise_xor)) return std::nullopt;
      for (std::size_t i = 0; i < 2; ++i) {
        const int test = arg(arg(value, side), i);
        if (!is(test, Prim::lt)) return std::nullopt;
        const detail::Instruction& bound = code_[arg(test, 1 - side)];
        if (bound.prim != Prim::literal || bound.immediate != 0) return std::nullopt;
        tested[side][i] = arg(test, side);
      }
    }
    const DType type = code_[tested[0][0]].type;
    const bool has_signs = detail::is_float(type) || detail::is_signed(type);
    if (tested[0] != tested[1] || code_[tested[0][1]].type != type || !has_signs)
      return std::nullopt;
    return Terms{Source::opposite, type, tested[0]};
  }

 private:
  const std::vector<detail::Instruction>& code_;
};

}  // namespace

std::optional<Measured> recognise(const detail::Stage& body, const detail::Fold& fold) {
  const Matcher match(body);
  const int value = fold.value;
  const DType type = body.code[value].type;
  if (!detail::is_float(type)) return std::nullopt;
  if (takes_mask(fold.kind)) {
    Terms terms = match.plain(value);
    if (fold.second >= 0) terms = {Source::masked, terms.type, {terms.operands[0], fold.second}};
    return Measured{terms, measure::moments};
  }
  if (fold.kind == Prim::fold_squares) {
    // Only float64 operands have a kernel that scales them.
    Terms terms = fold.second < 0 ? match.terms(value)
                                  : Terms{Source::difference, type, {value, fold.second}};
    if (terms.type != type) terms = {Source::plain, type, {value, value}};
    return Measured{terms, measure::squares};
  }
  if (fold.kind == Prim::fold_distances)
    return Measured{match.binary(Source::difference, value, fold.second), measure::abs_sum};
  if (fold.second >= 0)
    return Measured{match.binary(Source::product, value, fold.second), measure::sum};
  if (fold.kind == Prim::fold_sum || fold.kind == Prim::fold_scaled_sum) return match.sum(value);
  if (fold.kind == Prim::fold_max && !fold.indexed) {
    if (match.is(value, Prim::abs))
      return Measured{match.terms(match.arg(value, 0)), measure::abs_max};
    if (const auto error = match.relative_error(value)) return Measured{*error, measure::relative};
  }
  return Measured{{Source::plain, type, {value, value}},
                  fold.kind == Prim::fold_max ? measure::max : measure::min};
}

Terms fold_terms(const detail::Stage& body, const detail::Fold& fold) {
  const Matcher match(body);
  const int value = fold.value;
  const bool adds = fold.kind == Prim::fold_total;
  if (match.is(value, Prim::abs_diff) && (adds || (fold.kind == Prim::fold_max && !fold.indexed))) {
    const int a = match.arg(value, 0);
    return {Source::distance, body.code[a].type, {a, match.arg(value, 1)}};
  }
  for (const auto& terms : {match.whole_product(value), match.opposite_signs(value)}) {
    if (adds && terms) return *terms;
  }
  return {Source::plain, body.code[value].type, {value, value}};
}

}  // namespace lanefold::cpu
