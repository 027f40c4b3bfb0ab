#include "gpu/fold_source.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gpu/embedded.hpp"
#include "gpu/spelling.hpp"

namespace lanefold::gpu {
namespace {

using detail::Fold;
using detail::Instruction;
using detail::join;
using detail::Prim;
using detail::Stage;

/// "sum" for lf_sum, and so on.
std::string_view state_name(const Fold& fold) {
  if (fold.kind == Prim::fold_exact) return "flags";
  if (fold.kind == Prim::fold_distances) return "scaled_sum";
  return is_extreme(fold.kind) ? "extreme" : prim_name(fold.kind).substr(sizeof "fold");
}

/// Whether the fold is the largest of a ratio of magnitudes that no other fold needs.
bool is_largest_ratio(const detail::Pass& pass, const Fold& fold) {
  const auto same_term = [&fold](const Fold& other) { return other.value == fold.value; };
  return fold.kind == Prim::fold_max && !fold.indexed &&
         pass.body.code[fold.value].prim == Prim::ratio &&
         std::count_if(pass.folds.begin(), pass.folds.end(), same_term) == 1;
}

/// Whether a sum may take the term's factors: their product is exact, or a square, which cannot
/// cancel.
bool may_contract(const Stage& body, const Instruction& term) {
  const auto widened = [&body](int value) {
    const Instruction& factor = body.code[value];
    return factor.prim == Prim::cast && body.code[factor.args[0]].type == DType::float32;
  };
  return term.prim == Prim::mul &&
         (term.args[0] == term.args[1] || (widened(term.args[0]) && widened(term.args[1])));
}

/// The fold's file, with its functions named after `name`.
std::string file(const detail::Pass& pass, const Fold& fold, const std::string& name) {
  const std::string_view kind = is_largest_ratio(pass, fold)    ? "ratio"
                                : fold.indexed                  ? "indexed"
                                : fold.kind == Prim::fold_exact ? "exact"
                                : is_moments(fold.kind)         ? "moments"
                                                                : state_name(fold);
  const DType term = pass.body.code[fold.value].type;
  const std::initializer_list<std::pair<std::string_view, bool>> switches{
      {"LF_LARGEST", fold.kind == Prim::fold_max},
      {"LF_MASKED", fold.mask >= 0},
      {"LF_PRODUCT", fold.second >= 0},
      {"LF_DISTANCE", fold.kind == Prim::fold_distances},
      {"LF_SCALED", is_scaled(fold.kind)},
  };
  std::string before = join("#define LF_FOLD(name) ", name, "_##name\n");
  std::string after = "#undef LF_FOLD\n";
  for (const auto& [macro, value] : switches) {
    before += join("#define ", macro, " ", int{value}, "\n");
    after += join("#undef ", macro, "\n");
  }
  return join(before,
              for_type(term == DType::bool_ ? DType::uint8 : term,
                       embedded(join("gpu/kernels/fold_", kind, ".h"))),
              after);
}

/// What the fold's `add` takes of an element. `finite` is whether a finite pass's term is.
std::string terms(const detail::Pass& pass, const Fold& fold, bool finite) {
  const Instruction& term = pass.body.code[fold.value];
  if (is_largest_ratio(pass, fold) ||
      (fold.kind == Prim::fold_sum && may_contract(pass.body, term)))
    return join("v", term.args[0], ", v", term.args[1]);
  if (is_extreme(fold.kind)) return join("v", fold.value, finite ? ", finite" : ", false");
  if (fold.kind == Prim::fold_total) return join("v", fold.value);
  const int second = std::max(fold.mask, fold.second);
  return join("v", fold.value,
              second >= 0                       ? join(", v", second)
              : fold.kind == Prim::fold_squares ? ", 0"
                                                : ", 1");
}

std::string states(const detail::Pass& pass) {
  std::string members;
  std::string list = "#define LF_EACH_STATE(X)";
  std::array<std::string, 4> lines;
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    const std::string type = join("lf_", state_name(pass.folds[i]));
    members += join("  ", type, " f", i, ";\n");
    lines[0] += join("  s.f", i, " = ", type, "_start();\n");
    lines[1] += join("  s.f", i, " = f", i, "_state(&runs->f", i, ");\n");
    lines[2] += join("  s.f", i, " = ", type, "_merge(a.f", i, ", b.f", i, ");\n");
    list += join(" X(", type, ", f", i, ")");
    if (!pass.folds[i].indexed) continue;
    lines[3] +=
        join("  if (s.f", i, ".index >= 0) s.f", i, ".index = first + s.f", i, ".index * step;\n");
  }
  const auto function = [](std::string_view head, const std::string& assignments) {
    return join("LF_FN lf_states ", head, " {\n  lf_states s;\n", assignments, "  return s;\n}\n");
  };
  return list + "\n" + structure("lf_states", members) + function("lf_start(void)", lines[0]) +
         function("lf_states_of(const lf_runs* runs)", lines[1]) +
         function("lf_merge(lf_states a, lf_states b)", lines[2]) +
         function("lf_spread_positions(lf_states own, i64 first, i64 step)",
                  "  s = own;\n" + lines[3]);
}

std::string digits_of(const detail::Pass& pass, std::size_t fold) {
  const auto earlier = std::span(pass.folds).first(fold);
  return join("lf_digits_of(digits, ", std::ranges::count(earlier, Prim::fold_exact, &Fold::kind),
              ")");
}

}  // namespace

FoldSource fold_source(const detail::Pass& pass, const std::optional<detail::FinitePass>& finite,
                       bool probes) {
  FoldSource source;
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    const Fold& fold = pass.folds[i];
    const std::string name = join("f", i);
    const std::string digits = fold.kind == Prim::fold_exact ? ", " + digits_of(pass, i) : "";
    source.files += file(pass, fold, name);
    source.runs += join("  ", name, "_run ", name, ";\n");
    source.begin += join("  ", name, "_start(&runs->", name, digits, ");\n");
    std::string given = terms(pass, fold, finite && finite->finite[finite->pass.folds[i].value]);
    const bool is_probed = probes && is_scaled(fold.kind);
    if (is_probed)
      source.probe += join("  if (!", name, "_is_ordinary(&runs->", name, ", ", given,
                           ")) probe = (f32)LF_NAN;\n");
    if (is_scaled(fold.kind) || is_moments(fold.kind)) given += is_probed ? ", finite" : ", false";
    source.element += join("  ", name, "_add(&runs->", name, ", slot, ", given, ");\n");
    source.flush += join("  ", name, "_flush(&runs->", name, ", first);\n");
  }
  source.states = states(pass);
  return source;
}

std::string settle(const detail::Pass& pass, std::size_t fold, std::string_view row) {
  if (pass.folds[fold].kind != Prim::fold_exact) return "";
  return join("  const lf_settled e", fold, " = lf_settle(", digits_of(pass, fold), ", s->f", fold,
              ", ", row, ");\n");
}

std::string fold_result(const detail::Pass& pass, const Instruction& result) {
  if (result.prim == Prim::kept) return "((volatile LF_GLOBAL i64*)LF_ADDRESS(LF_CHAIN_WORD))[1]";
  const Fold& fold = pass.folds[result.immediate];
  const std::string_view asked = prim_name(result.prim);
  if (fold.kind == Prim::fold_exact) return join("e", result.immediate, ".", asked);
  const std::string state = join("s->f", result.immediate);
  if (result.prim == Prim::position) return state + ".index";
  if (result.prim == Prim::count || result.prim == Prim::centre || result.prim == Prim::first)
    return join(state, is_scaled(fold.kind) ? ".moments." : ".", asked);
  if (fold.kind == Prim::fold_total) return join("lf_wide(", state, ".low, ", state, ".high)");
  if (!is_extreme(fold.kind)) return join("lf_", state_name(fold), "_", asked, "(", state, ")");
  return join("lf_from_key_", type_name(result.type), "(", state, ".key, ",
              int{fold.kind == Prim::fold_max}, ")");
}

}  // namespace lanefold::gpu
