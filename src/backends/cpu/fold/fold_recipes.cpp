// Which reductions each fold needs. Folds share those that they have in common.
#include <algorithm>

#include "backends/cpu/fold/fold_reductions.hpp"
#include "planner/rare.hpp"
#include "planner/stage_writer.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::is_float;
using detail::Prim;
using Kind = jit::Reduction::Kind;

/// Whether it is a float32, the difference of two, the magnitude of either, or a relative error.
bool is_short(const std::vector<Instruction>& code, int value) {
  const Instruction& step = code[value];
  if (step.prim == Prim::abs || step.prim == Prim::ratio) return is_short(code, step.args[0]);
  return is_from_single(code, value) ||
         (step.prim == Prim::sub && is_from_single(code, step.args[0]) &&
          is_from_single(code, step.args[1]));
}

class Writer {
 public:
  Writer(detail::Pass& pass, Purpose& purpose)
      : code_(pass.body.code), results_(body_results(pass)), purpose_(purpose) {}

  /// Nothing for a fold that has no reductions.
  std::optional<FoldRecipe> recipe(std::size_t index, const detail::Fold& fold) {
    FoldRecipe recipe{index, fold.kind};
    const int x = fold.value;
    const int y = fold.second;
    const auto with_y = [&](Prim prim) { return y < 0 ? x : make(prim, x, y); };
    if (fold.kind == Prim::fold_sum) {
      recipe.main = detail::index_of(purpose_.reductions, modest_sum(code_, x, y));
    } else if (fold.kind == Prim::fold_scaled_sum) {
      recipe.main = reduce(Kind::compensated_sum, x);
    } else if (fold.kind == Prim::fold_distances) {
      recipe.main = reduce(Kind::compensated_sum, make(Prim::abs, with_y(Prim::sub)));
    } else if (fold.kind == Prim::fold_dot) {
      recipe.main = reduce(Kind::compensated_sum, with_y(Prim::mul));
      recipe.bits = {reduce(Kind::bits, x), reduce(Kind::bits, y)};
    } else if (fold.kind == Prim::fold_squares) {
      const int term = with_y(Prim::sub);
      recipe.main = reduce(Kind::compensated_sum, term, term);
      recipe.bits[0] = reduce(Kind::bits, term);
    } else if (fold.kind == Prim::fold_moments || fold.kind == Prim::fold_scaled_moments) {
      add_moments(recipe, x, y);
    } else if (fold.kind == Prim::fold_weighted && y >= 0) {
      const int offset = offset_from_centre(recipe, x);
      recipe.count = reduce(Kind::sum, y);
      recipe.main = reduce(Kind::sum, make(Prim::mul, offset, y));
      recipe.second = reduce(Kind::sum, make(Prim::mul, offset, y), offset);
    } else if (fold.kind == Prim::fold_total) {
      const bool is_known = is(x, Prim::literal) && code_[x].type == DType::bool_;
      recipe.counts_all = is_known && code_[x].immediate != 0;
      if (!is_known) recipe.main = reduce(Kind::total, x);
    } else if (is_extreme(fold.kind)) {
      add_extreme(recipe, x, fold.indexed);
    } else {
      return std::nullopt;
    }
    return recipe;
  }

  /// A sum that is NaN if `value` is somewhere, and seldom otherwise.
  int nan_witness(int value) {
    return sum_where([&](int term) { return source_of(term) == source_of(value); }, true, value);
  }
  /// A sum that is finite only if `value` is everywhere.
  int finite_witness(int value) {
    return sum_where([&](int term) { return spreads(value, term, 4); }, false, value);
  }

 private:
  int make(Prim prim, int a, int b = -1, int c = -1) {
    return detail::index_of(code_, {.prim = prim, .type = DType::float64, .args = {a, b, c}});
  }
  int reduce(Kind kind, int value, int factor = -1) {
    return detail::index_of(purpose_.reductions, {kind, value, factor});
  }

  [[nodiscard]] bool is(int value, Prim prim) const { return code_[value].prim == prim; }
  [[nodiscard]] int arg(int value, std::size_t which) const { return code_[value].args[which]; }

  int offset_from_centre(FoldRecipe& recipe, int x) {
    recipe.centre = static_cast<int>(purpose_.parameters.size());
    purpose_.parameters.push_back(static_cast<int>(code_.size()));
    code_.push_back({.prim = Prim::constant, .type = DType::float64});
    return make(Prim::sub, x, purpose_.parameters.back());
  }

  void add_moments(FoldRecipe& recipe, int x, int mask) {
    int offset = offset_from_centre(recipe, x);
    if (mask >= 0) {
      const int zero = detail::index_of(code_, {.prim = Prim::literal, .type = DType::float64});
      offset = make(Prim::where, mask, offset, zero);
      recipe.count = reduce(Kind::total, mask);
    }
    recipe.main = reduce(Kind::sum, offset);
    recipe.second = reduce(Kind::sum, offset, offset);
    if (recipe.kind == Prim::fold_scaled_moments) recipe.bits[0] = reduce(Kind::bits, x);
  }

  void add_extreme(FoldRecipe& recipe, int x, bool indexed) {
    recipe.type = code_[x].type;
    if (recipe.kind == Prim::fold_max && !indexed && is(x, Prim::ratio) &&
        x < std::ssize(purpose_.finite) && purpose_.finite[x] &&
        std::ranges::count(results_, x) == 1) {
      recipe.main = reduce(Kind::max_ratio, arg(x, 0), arg(x, 1));
      return;
    }
    const bool is_bool = recipe.type == DType::bool_;
    recipe.main = reduce(is_bool                         ? Kind::total
                         : recipe.kind == Prim::fold_max ? Kind::max
                                                         : Kind::min,
                         x);
    if (!indexed) return;
    // Narrowing masks to bytes would cost more than writing them as they are.
    const int size = is_bool ? jit::mask_sizes(code_)[x] : 0;
    recipe.searched = x;
    recipe.searches_masks = size > 1;
    if (recipe.searches_masks) {
      const DType type = detail::integer_of(false, size);
      const int set =
          detail::index_of(code_, {.prim = Prim::literal, .type = type, .immediate = ~0ULL});
      const int clear = detail::index_of(code_, {.prim = Prim::literal, .type = type});
      recipe.searched =
          detail::index_of(code_, {.prim = Prim::where, .type = type, .args = {x, set, clear}});
    }
    recipe.search = find_search_kernel(code_[recipe.searched].type);
    purpose_.readers.values.push_back(recipe.searched);
  }

  /// The earliest value that is NaN just where this one is.
  [[nodiscard]] int source_of(int value) const {
    const bool passes =
        is(value, Prim::abs) || is(value, Prim::negate) ||
        (is(value, Prim::cast) && is_float(code_[arg(value, 0)].type)) ||
        (is(value, Prim::sub) && std::ranges::count(purpose_.parameters, arg(value, 1)) > 0);
    return passes ? source_of(arg(value, 0)) : value;
  }

  /// Whether `term` is finite only where `value` is, as far as `depth` operations show.
  [[nodiscard]] bool spreads(int value, int term, int depth) const {
    if (term == value) return true;
    constexpr std::array spreading{Prim::cast, Prim::abs, Prim::negate,
                                   Prim::add,  Prim::sub, Prim::mul};
    const Instruction& step = code_[term];
    return depth > 0 && is_float(step.type) && std::ranges::count(spreading, step.prim) > 0 &&
           std::ranges::any_of(std::span(step.args).first(step.arity()),
                               [&](int operand) { return spreads(value, operand, depth - 1); });
  }

  /// A sum whose terms pass the test, or else a new one of `value`.
  template <class Test>
  int sum_where(const Test& test, bool of_one_operand, int value) {
    const auto found = std::ranges::find_if(purpose_.reductions, [&](const jit::Reduction& sum) {
      return (sum.kind == Kind::sum || sum.kind == Kind::compensated_sum) &&
             (!of_one_operand || sum.factor < 0 || sum.factor == sum.value) && test(sum.value);
    });
    return found == purpose_.reductions.end()
               ? reduce(Kind::sum, value)
               : static_cast<int>(found - purpose_.reductions.begin());
  }

  std::vector<Instruction>& code_;
  std::vector<int> results_;
  Purpose& purpose_;
};

}  // namespace

// A tile's rounding errors are below 2^-43 of its terms, which float32 data cannot show.
jit::Reduction modest_sum(const std::vector<Instruction>& code, int x, int y) {
  const auto [a, b, c] = code[x].args;
  if (y < 0 && code[x].prim == Prim::mul &&
      (a == b || (is_from_single(code, a) && is_from_single(code, b))))
    return modest_sum(code, a, b);
  return {is_short(code, x) && (y < 0 || is_short(code, y)) ? Kind::sum : Kind::compensated_sum, x,
          y};
}

FoldReductions::FoldReductions(detail::Pass& pass, const std::vector<int>& tested,
                               Purpose& purpose) {
  Writer writer(pass, purpose);
  for (std::size_t fold = 0; fold < pass.folds.size(); ++fold) {
    if (const auto recipe = writer.recipe(fold, pass.folds[fold])) recipes_.push_back(*recipe);
  }
  for (FoldRecipe& recipe : recipes_) {
    const int term = pass.folds[recipe.fold].value;
    if (is_extreme(recipe.kind) && is_float(recipe.type) &&
        (purpose.finite.empty() || !purpose.finite[term]))
      recipe.witness = writer.nan_witness(term);
  }
  for (const int value : tested) finite_.push_back(writer.finite_witness(value));
  for (const jit::Reduction& reduction : purpose.reductions)
    types_.push_back(pass.body.code[reduction.value].type);
  purpose.may_repeat = may_fail() || !finite_.empty() || !purpose.parameters.empty();
}

}  // namespace lanefold::cpu
