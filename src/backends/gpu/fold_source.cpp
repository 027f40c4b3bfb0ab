#include "backends/gpu/fold_source.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"

namespace lanefold::gpu {
namespace {

using detail::Fold;
using detail::Instruction;
using detail::join;
using detail::Prim;
using detail::Stage;

std::string state_of(const Fold& fold) {
  return fold.kind == Prim::fold_exact ? "lf_flags" : state_type(fold.kind);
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
  const auto widened = [&body](int value) { return is_widened(body.code, value); };
  return term.prim == Prim::mul &&
         (term.args[0] == term.args[1] || (widened(term.args[0]) && widened(term.args[1])));
}

/// The fold as a kernel adds to it. Some take the two operands of their term's last operation.
Fold as_added(const detail::Pass& pass, Fold fold) {
  const Instruction& term = pass.body.code[fold.value];
  const bool is_ratio = is_largest_ratio(pass, fold);
  fold.kind = is_ratio ? Prim::fold_max_ratio : fold.form();
  if (!is_ratio && !(fold.kind == Prim::fold_sum && may_contract(pass.body, term))) return fold;
  fold.value = term.args[0];
  fold.second = term.args[1];
  return fold;
}

/// The fold's description, and then its `paired` run, with their functions named after `name`.
std::string file(const detail::Pass& pass, const Geometry& geometry, const Fold& fold,
                 const std::string& name, const std::string& paired) {
  const DType term = pass.body.code[fold.value].type;
  const auto named = [&](const std::string& prefix, std::string_view text) {
    return with_macros(
        {{"LF_FOLD(name)", prefix + "_##name"}, {"LF_PAIRED", join(int{fold.second >= 0})}},
        for_type(term == DType::bool_ ? DType::uint8 : term, text));
  };
  if (fold.kind == Prim::fold_exact)
    return named(name, embedded("backends/gpu/kernels/fold_exact.h"));
  const detail::FoldInfo& row = fold_info(fold.kind);
  const bool has_parts = geometry.skeleton == Skeleton::windows;
  const bool pairwise =
      geometry.threads == 1 && !has_parts && (row.traits & detail::FoldInfo::drifts) != 0;
  std::string text =
      named(pairwise ? name + "_inner" : name,
            join(description(row.file), has_parts ? embedded("portable/parts.h") : "", paired));
  if (pairwise) {
    text += with_macros({{"LF_INNER(name)", name + "_inner_##name"},
                         {"LF_OTHER", takes_mask(fold.kind) ? "u8" : "T"}},
                        named(name, embedded("backends/gpu/kernels/pairwise.h")));
  }
  return with_macros(
      {{"LF_VARIANT", join(row.variant)}, {"LF_STATE(suffix)", state_type(fold.kind) + "##suffix"}},
      text);
}

/// What the fold's `add` takes of an element.
std::string operands(const Fold& fold) {
  const int neutral = is_described(fold.kind) ? detail::neutral(fold_info(fold.kind).other) : 1;
  return join("v", fold.value, ", ", fold.second >= 0 ? join("v", fold.second) : join(neutral));
}

/// The states that instructions take or give as wide values, and the functions for that.
std::string packed_states(const detail::Pass& pass) {
  std::map<std::string, std::string_view> files;
  std::set<Prim> single;
  for (const Stage* stage : {&pass.body, &pass.epilogue}) {
    for (const Instruction& step : stage->code) {
      const bool reads = gives_state(step.prim);
      if (!reads && !takes_states(step.prim)) continue;
      const Prim kind = reads ? pass.folds[step.immediate].kind : fold_of(*stage, step);
      files.emplace(state_type(kind), fold_info(kind).file);
      if (step.prim == Prim::state_of) single.insert(kind);
    }
  }
  for (std::size_t i = 0; pass.grouping && i < pass.folds.size(); ++i)
    files.emplace(state_type(pass.folds[i].kind), fold_info(pass.folds[i].kind).file);
  std::string text;
  for (const auto& [state, file] : files)
    text += join(description(file), "LF_DEFINE_PACKING(", state, ")\n");
  for (const Prim kind : single) {
    const std::string name = join("lf_one_", prim_name(kind));
    text +=
        with_macros({{"LF_FOLD(name)", name + "_##name"},
                     {"LF_ONE", name},
                     {"LF_PAIRED", "1"},
                     {"LF_VARIANT", join(fold_info(kind).variant)},
                     {"LF_STATE(suffix)", state_type(kind) + "##suffix"}},
                    for_type(DType::float64, join(description(fold_info(kind).file),
                                                  embedded("backends/gpu/kernels/one_element.h"))));
  }
  return text;
}

std::string states(const detail::Pass& pass) {
  std::string members;
  std::string list = "#define LF_EACH_STATE(X)";
  std::string moves;
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    members += join("  ", state_of(pass.folds[i]), " f", i, ";\n");
    list += join(" X(", state_of(pass.folds[i]), ", f", i, ")");
    if (pass.folds[i].indexed)
      moves += join("  s.f", i, " = lf_extreme_moved(s.f", i, ", first, step);\n");
  }
  return join(list, "\n", structure("lf_states", members),
              embedded("backends/gpu/kernels/states.h"),
              "LF_FN lf_states lf_spread_positions(lf_states s, i64 first, i64 step) {\n", moves,
              "  return s;\n}\n");
}

/// lf_parts, and its members as windows/windows.h takes them.
std::string parts(const detail::Pass& pass) {
  std::string members;
  std::string all = "#define LF_EACH_PART(X)";
  std::string indexed = "\n#define LF_EACH_INDEXED_PART(X)";
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    members += join("  f", i, "_part f", i, ";\n");
    all += join(" X(f", i, ")");
    if (pass.folds[i].indexed) indexed += join(" X(f", i, ")");
  }
  return join(all, indexed, "\n", structure("lf_parts", members));
}

/// What kernels/rows.h needs to know of each fold.
std::string row_macros(const detail::Pass& pass, const Pairing& pairing) {
  std::string text;
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    text += join(
        "#define f", i, "_phase ", pass.folds[i].phase, "\n#define f", i, "_paired ",
        int{pairing.pairs(i)}, "\n#define f", i, "_placed",
        pass.folds[i].indexed ? " lf_extreme_placed\n" : "(state, first, width, pitch) state\n");
  }
  return text;
}

std::string digits_of(const detail::Pass& pass, std::size_t fold) {
  const auto earlier = std::span(pass.folds).first(fold);
  return join("lf_digits_of(digits, ", std::ranges::count(earlier, Prim::fold_exact, &Fold::kind),
              ")");
}

}  // namespace

FoldSource fold_source(const detail::Pass& pass, const Geometry& geometry, const Pairing& pairing,
                       const std::optional<detail::FinitePass>& finite, bool probes) {
  FoldSource source;
  source.files = packed_states(pass);
  source.element.resize(pass.phases);
  if (!pairing.is_empty()) {
    source.runs = "  u32 batches;\n  bool in_pairs;\n  bool doubt;\n";
    source.begin = "  runs->batches = 0;\n  runs->in_pairs = runs->doubt = false;\n";
    source.element.front() = join("  if (runs->in_pairs) {\n", pairing.doubts(), "  }\n");
  }
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    const Fold fold = as_added(pass, pass.folds[i]);
    const std::string name = join("f", i);
    const std::string run = join("(&runs->", name);
    source.files += file(pass, geometry, fold, name, pairing.fold_file(i));
    source.runs += join("  ", name, "_run ", name, ";\n");
    source.begin += join("  ", name, "_start", run,
                         fold.kind == Prim::fold_exact ? ", " + digits_of(pass, i) : "", ");\n");
    const bool is_probed = probes && is_in_units(fold.kind);
    if (is_probed)
      source.probe += join("  if (!", name, "_is_usual", run, ", ", operands(fold),
                           ")) probe = (f32)LF_NAN;\n");
    const bool is_usual =
        is_in_units(fold.kind) ? is_probed : finite && finite->finite[finite->pass.folds[i].value];
    if (geometry.skeleton == Skeleton::atomic_groups) continue;
    if (pairing.pairs(i)) {
      source.runs += join("  ", name, "_pairs ", name, "_pairs;\n");
      source.begin += join("  ", name, "_pairs_start", run, "_pairs);\n");
      source.element[fold.phase] += join("  if (runs->in_pairs) {\n", pairing.add(i), "  } else\n");
    }
    source.element[fold.phase] +=
        geometry.skeleton == Skeleton::windows
            ? join("  out->parts.", name, " = ", name, "_part_of(", operands(fold), ", 0);\n")
            : join("  ", name, "_add", run, ", slot, ", operands(fold),
                   is_usual ? ", finite" : ", false", ");\n");
    if (pass.phases > 1) source.flush += join("  if (phase == ", fold.phase, ")");
    const std::string flush = join(name, "_flush", run, ", first);\n");
    source.flush += pairing.pairs(i)
                        ? join(" { if (runs->in_pairs) runs->doubt |= ", name, "_pairs_cut", run,
                               "_pairs, first); else ", flush, "  }\n")
                        : "  " + flush;
  }
  if (geometry.skeleton == Skeleton::windows) source.files += parts(pass);
  source.states = states(pass);
  if (geometry.skeleton == Skeleton::rows) source.states += row_macros(pass, pairing);
  return source;
}

std::string settle(const detail::Pass& pass, std::size_t fold, std::string_view row) {
  if (pass.folds[fold].kind != Prim::fold_exact) return "";
  return join("  const lf_settled e", fold, " = lf_settle(", digits_of(pass, fold), ", s->f", fold,
              ", ", row, ");\n");
}

std::string fold_result(const detail::Pass& pass, const Instruction& result) {
  if (result.prim == Prim::kept) return "((volatile LF_GLOBAL i64*)LF_ADDRESS(LF_PREFIX_WORD))[1]";
  const Fold& fold = pass.folds[result.immediate];
  const std::string_view asked = prim_name(result.prim);
  if (fold.kind == Prim::fold_exact) return join("e", result.immediate, ".", asked);
  const bool packs = gives_state(result.prim);
  return join(state_type(fold.kind), "_", packs ? "packed" : asked, "(s->f", result.immediate, ")");
}

}  // namespace lanefold::gpu
