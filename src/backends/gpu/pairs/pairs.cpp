#include "backends/gpu/pairs/pairs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/sizing.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"
#include "planner/checks.hpp"
#include "planner/rare.hpp"

namespace lanefold::gpu {
namespace {

using detail::Instruction;
using detail::join;
using detail::Prim;

constexpr std::size_t most_products = 2;
/// With fewer elements in a thread's batch, the spill at the end costs more than the pairs save.
constexpr int shortest_batch = 4;

std::string pair_name(int value) { return join("p", value); }

bool fits_float32(DType type) {
  return type == DType::float32 || (!detail::is_narrow_float(type) && itemsize(type) <= 2);
}

bool is_zero(const Instruction& step) { return step.prim == Prim::literal && step.immediate == 0; }

}  // namespace

bool Pairing::Value::is_squares() const {
  return form == Form::products &&
         std::ranges::all_of(operands, [](const auto& each) { return each[0] == each[1]; });
}

Pairing::Pairing(const detail::Pass& pass, const Geometry& geometry)
    : pass_(pass),
      geometry_(geometry),
      values_(pass.body.code.size()),
      adds_(pass.folds.size()),
      kinds_(pass.folds.size()) {
  if (!geometry.pairs) return;
  const std::vector<bool> rare = rare_values(pass.body, body_results(pass));
  for (int value = 0; value < static_cast<int>(values_.size()); ++value) {
    const Instruction& step = pass.body.code[value];
    if (rare[value]) continue;
    if (step.type == DType::float64) values_[value] = value_of(value);
    values_[value].is_uniform =
        step.prim == Prim::constant || step.prim == Prim::literal ||
        (step.arity() > 0 && category(step.prim) != detail::Category::memory &&
         std::ranges::all_of(step.args,
                             [this](int arg) { return arg < 0 || values_[arg].is_uniform; }));
    if (step.type == DType::float64) values_[value].estimate = estimate_of(value);
    // A later phase would not know what an earlier one had doubts of.
    if (step.prim == Prim::lt && pass.phases == 1 && !values_[value].is_uniform) compare(value);
  }
  for (std::size_t fold = 0; fold < pass.folds.size(); ++fold) pair_fold(fold);
}

Pairing::Value Pairing::value_of(int value) const {
  const std::vector<Instruction>& code = pass_.body.code;
  const Instruction& step = code[value];
  const auto [a, b, c] = step.args;
  Value result;
  for (const int arg : step.args) {
    if (arg < 0) continue;
    for (const int sum : values_[arg].roundings) {
      if (std::ranges::count(result.roundings, sum) == 0) result.roundings.push_back(sum);
    }
  }
  const auto exact = [&result](Form form, const auto&... text) {
    result.form = form;
    result.exact = join(text...);
    return result;
  };
  const auto is_exact = [this](int arg) { return values_[arg].is_exact(); };
  const auto is_single = [this](int arg) { return values_[arg].form == Form::single; };

  if (step.prim == Prim::cast && fits_float32(code[a].type))
    return exact(Form::single, "lf_single((f32)v", a, ")");
  if (const auto number = std::bit_cast<double>(step.immediate);
      step.prim == Prim::literal && (number == 0 || std::isinf(number)))
    return exact(Form::single, "lf_single((f32)v", value, ")");
  if ((step.prim == Prim::abs || step.prim == Prim::negate) && is_exact(a))
    return exact(values_[a].form, "lf_pair_", prim_name(step.prim), "(p", a, ")");
  if ((step.prim == Prim::add || step.prim == Prim::sub) && is_single(a) && is_single(b)) {
    result.roundings.push_back(value);
    return exact(Form::pair, "lf_two_sum(p", a, ".high, ", step.prim == Prim::sub ? "-p" : "p", b,
                 ".high)");
  }
  if (step.prim == Prim::where && is_exact(b) && is_exact(c)) {
    return exact(std::max(values_[b].form, values_[c].form), "lf_pair_where(v", a, ", p", b, ", p",
                 c, ")");
  }
  if (step.prim == Prim::where && values_[b].form != Form::none && is_zero(code[c])) {
    result = values_[b];
    for (auto& [x, y] : result.operands) {
      x = join("lf_pair_kept(v", a, ", ", x, ")");
      if (result.form == Form::products) y = join("lf_pair_kept(v", a, ", ", y, ")");
    }
  } else if ((step.prim == Prim::mul && is_exact(a) && is_exact(b)) ||
             (step.prim == Prim::ratio && is_exact(a) && is_single(b))) {
    result.form = step.prim == Prim::mul ? Form::products : Form::fraction;
    result.operands = {{pair_name(a), pair_name(b)}};
  } else if (step.prim == Prim::add && values_[a].is_squares() && values_[b].is_squares() &&
             values_[a].operands.size() + values_[b].operands.size() <= most_products) {
    // Other products could cancel within the term.
    result = values_[a];
    std::ranges::copy(values_[b].operands, std::back_inserter(result.operands));
  } else if (step.prim == Prim::mostly && values_[b].is_squares() && code[a].prim == Prim::eq &&
             code[a].args[0] == b && code[a].args[1] == b) {
    // Its other form is for NaN, which raises a doubt anyway.
    result = values_[b];
  }
  return result;
}

/// Of a uniform, of its product with a magnitude, or of the sum of a uniform and such a product.
std::string Pairing::estimate_of(int value) const {
  const std::vector<Instruction>& code = pass_.body.code;
  const Instruction& step = code[value];
  if (values_[value].is_uniform) return join("u->estimate", value);
  if (step.prim != Prim::add && step.prim != Prim::mul) return "";
  const bool is_first = values_[step.args[0]].is_uniform;
  const Value& uniform = values_[step.args[is_first ? 0 : 1]];
  const int other = step.args[is_first ? 1 : 0];
  if (!uniform.is_uniform) return "";
  if (step.prim == Prim::add) {
    return code[other].prim != Prim::mul || values_[other].estimate.empty()
               ? ""
               : join(uniform.estimate, " + ", values_[other].estimate);
  }
  const bool is_magnitude = values_[other].form == Form::single && code[other].prim == Prim::cast &&
                            code[code[other].args[0]].prim == Prim::abs &&
                            code[code[other].args[0]].type == DType::float32;
  return is_magnitude ? join(uniform.estimate, " * p", other, ".high") : "";
}

/// Pairs `bound < size`, as a test of closeness has it.
void Pairing::compare(int value) {
  const auto [bound, size, none] = pass_.body.code[value].args;
  if (!values_[size].is_exact() || values_[bound].estimate.empty()) return;
  if (values_[bound].is_uniform) {
    values_[value].test = join("lf_pair_above(p", size, ", u->bound", bound, ")");
  } else if (pass_.body.code[size].prim == Prim::abs) {
    const std::string& estimate = values_[bound].estimate;
    values_[value].test = join("p", size, ".high > ", estimate);
    doubts_ += join("  runs->doubt |= lf_is_close_call(p", size, ".high, ", estimate, ");\n");
  } else {
    return;
  }
  doubts_ += doubt_of_rounding(values_[size]);
}

std::string Pairing::doubt_of_rounding(const Value& value) const {
  std::string text;
  for (const int sum : value.roundings) {
    const auto [a, b, none] = pass_.body.code[sum].args;
    text += join("  runs->doubt |= lf_may_round(p", a, ".high, p", b, ".high, p", sum, ");\n");
  }
  return text;
}

void Pairing::pair_fold(std::size_t index) {
  const detail::Fold& fold = pass_.folds[index];
  // These skeletons store as they go, so they could not drop a trial.
  if (pass_.segment_rank > 0 && fold.phase + 1 == pass_.phases && !pass_.body.stores.empty())
    return;
  const Value& term = values_[fold.value];
  const std::string pairs = join("(&runs->f", index, "_pairs, ");
  const std::string own = join("  f", index, "_pairs_add", pairs);
  const std::string fraction =
      term.form == Form::fraction
          ? join("lf_fraction_of(", term.operands[0][0], ", ", term.operands[0][1], ".high)")
          : "";
  std::string& text = adds_[index];
  if (fold.kind == Prim::fold_moments && term.form == Form::single) {
    kinds_[index] = Kind::moments;
    text = join(own, "lf_index_of(slot), p", fold.value, ".high, ",
                fold.second >= 0 ? join("v", fold.second) : "1", ");\n");
  } else if (is_extreme(fold.kind) && term.is_exact()) {
    kinds_[index] = Kind::extreme;
    text = join(doubt_of_rounding(term), own, "slot, p", fold.value, ");\n");
  } else if (fold.kind == Prim::fold_max && !fold.indexed && !fraction.empty()) {
    kinds_[index] = Kind::largest_error;
    text = join(doubt_of_rounding(term), own, fraction, ");\n");
  } else if (fold.kind == Prim::fold_sum && term.form == Form::products) {
    const auto terms = static_cast<int>(term.operands.size());
    most_terms_ = std::max(most_terms_, terms);
    for (int k = 0; k < terms; ++k) {
      const auto& [x, y] = term.operands[k];
      text +=
          join("  lf_pair_sum_add_", term.is_squares() ? "square" : "product", pairs, terms,
               " * lf_index_of(slot) + ", k, ", ", x, term.is_squares() ? "" : ", " + y, ");\n");
    }
  } else if (fold.kind == Prim::fold_sum && term.form != Form::none) {
    text =
        join("  lf_pair_sum_add", pairs, "lf_index_of(slot), ",
             fraction.empty() ? pair_name(fold.value) : join("lf_fraction_value(", fraction, ")"),
             ");\n");
  }
}

int Pairing::count() const {
  return static_cast<int>(adds_.size() - std::ranges::count(adds_, std::string()));
}

std::string Pairing::definition(std::size_t value) const {
  const Value& own = values_[value];
  return own.is_exact() ? join("  const lf_pair p", value, " = ", own.exact, ";\n") : "";
}

std::string Pairing::uniforms() const {
  std::string text;
  for (std::size_t value = 0; value < values_.size(); ++value) {
    if (values_[value].is_bound())
      text += join("  lf_pair bound", value, ";\n  f32 estimate", value, ";\n");
  }
  return text;
}

std::string Pairing::begin() const {
  std::string text;
  for (std::size_t value = 0; value < values_.size(); ++value) {
    if (!values_[value].is_bound()) continue;
    text += join("  u->bound", value, " = lf_pair_bound(v", value, ");\n  u->estimate", value,
                 " = lf_estimate(v", value, ");\n");
  }
  return text;
}

std::string Pairing::library() const {
  if (is_empty()) return "";
  const int pitch =
      (geometry_.skeleton == Skeleton::flat ? geometry_.threads : 1) * geometry_.width;
  return join("#define lf_index_of(slot) ((slot) / ", pitch, " * LF_WIDTH + (slot) % ", pitch,
              ")\n", embedded("backends/gpu/pairs/arithmetic.h"));
}

std::string Pairing::fold_file(std::size_t fold) const {
  if (!pairs(fold)) return "";
  const auto number = [](Kind kind) { return join(static_cast<int>(kind)); };
  return with_macros({{"LF_PAIRING", number(kinds_[fold])},
                      {"LF_PAIRED_SUM", number(Kind::sum)},
                      {"LF_PAIRED_MOMENTS", number(Kind::moments)},
                      {"LF_PAIRED_EXTREME", number(Kind::extreme)}},
                     embedded("backends/gpu/pairs/folds.h"));
}

std::string Pairing::trials() const {
  if (is_empty()) return "#define lf_end_pairs(runs, phase)\n";
  std::string list = "#define LF_EACH_PAIRED(X)";
  for (std::size_t i = 0; i < adds_.size(); ++i) {
    if (pairs(i)) list += join(" X(f", i, ", ", pass_.folds[i].phase, ")");
  }
  // With an index, each row of a tile is a batch of its own.
  const bool by_rows = geometry_.skeleton == Skeleton::tiles &&
                       std::ranges::any_of(pass_.folds, &detail::Fold::indexed);
  const int rows = by_rows ? geometry_.depth : 1;
  return join(list, "\n",
              macros({{"BATCH_ROWS", rows},
                      {"ROW_TERMS", most_terms_ * geometry_.width * geometry_.depth / rows}}),
              embedded("backends/gpu/pairs/trials.h"));
}

int pairable_folds(const detail::Pass& pass, Geometry geometry) {
  // A trial that is dropped must leave no trace, as a count in a table or a check's report would.
  if (geometry.is_stepped() || pass.prefix || !pass.tables.empty() || pass.exact_folds() > 0 ||
      has_checks(pass.body) || geometry.width * geometry.depth < shortest_batch)
    return 0;
  geometry.pairs = true;
  return Pairing(pass, geometry).count();
}

}  // namespace lanefold::gpu
