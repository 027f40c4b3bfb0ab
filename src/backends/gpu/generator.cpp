#include "backends/gpu/generator.hpp"

#include <algorithm>
#include <set>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/epilogue_source.hpp"
#include "backends/gpu/fold_source.hpp"
#include "backends/gpu/groups/groups.hpp"
#include "backends/gpu/memory_source.hpp"
#include "backends/gpu/order/source.hpp"
#include "backends/gpu/preamble_source.hpp"
#include "backends/gpu/prefix_source.hpp"
#include "backends/gpu/sizing.hpp"
#include "backends/gpu/spelling.hpp"
#include "backends/gpu/table_source.hpp"
#include "backends/gpu/windows/windows.hpp"
#include "ir/fail.hpp"
#include "planner/axes.hpp"
#include "planner/checks.hpp"
#include "planner/finite.hpp"
#include "planner/rare.hpp"

namespace lanefold::gpu {
namespace {

using detail::Instruction;
using detail::join;
using detail::Prim;
using detail::Stage;

bool has_branch(const Stage& body) {
  return std::ranges::any_of(body.code, [](const Instruction& step) {
    return divides(step.prim) || is_math(step.prim) || step.prim == Prim::mostly;
  });
}

class Generator {
 public:
  Generator(const detail::Pass& pass, const Geometry& geometry, const Parameters& parameters,
            const Variant& variant, std::size_t table_words)
      : pass_(pass),
        body_(pass.body),
        geometry_(geometry),
        parameters_(parameters),
        variant_(variant),
        table_words_(table_words),
        phases_(pass),
        pairing_(pass, geometry),
        memory_(pass, geometry, parameters, variant, phases_),
        rare_(rare_values(body_, body_results(pass))),
        finite_(may_probe() ? detail::assume_finite(pass) : std::nullopt),
        // The compiler would compute a term that has a branch twice.
        probes_(finite_ || (may_probe() && (!pass.tables.empty() ||
                                            (scaled_folds(pass) > 0 && !has_branch(body_))))),
        values_(pass.phases) {}

  std::string run(const Dialect& dialect) {
    for (std::size_t value = 0; value < body_.code.size(); ++value) add_instruction(value);
    const FoldSource folds = fold_source(pass_, geometry_, pairing_, finite_,
                                         probes_ && (finite_ || !has_branch(body_)));
    const TableSource tables = table_source(pass_, geometry_, parameters_, probes_);
    const std::string probe = probes_ ? probe_function(folds.probe + tables.probe) : "";
    std::string element;
    for (int phase = 0; phase < pass_.phases; ++phase) {
      const bool is_last = phase + 1 == pass_.phases;
      element += values_[phase] + (is_last ? folds.element[phase]
                                           : join("  if (u->phase == ", phase, ") {\n",
                                                  folds.element[phase], "  return;\n  }\n"));
    }
    const SteppedSource stepped = stepped_source(dialect);
    element += tables.element + stepped.element;
    for (const detail::Store& store : body_.stores) element += memory_.add_store(store);

    PrefixSource prefix;
    if (pass_.prefix) prefix = prefix_source(pass_, geometry_, parameters_, variant_.aligned);
    if (has_rows()) uniforms_ += "  int phase;\n";
    uniforms_ += pairing_.uniforms();
    if (const std::string bounds = pairing_.begin(); !bounds.empty())
      begin_ += uniform_values_ + bounds;

    const std::string settings =
        skeleton_settings(pass_, geometry_, parameters_, phases_) +
        macros(
            {{"BRANCHES", has_branch(body_)}, {"PROBES", probes_}, {"TABLE_WORDS", table_words_}});
    std::string text = join(settings, embedded(dialect.prelude), dialect.math, library(pass_),
                            pairing_.library(), folds.files, tables.files);
    text += structure("lf_uniforms", uniforms_) + structure("lf_inputs", memory_.inputs()) +
            structure("lf_outputs", memory_.outputs() + prefix.outputs + stepped.outputs + kept_) +
            structure("lf_runs", folds.runs + tables.runs);
    text += join(
        "LF_FN void lf_begin(const lf_arguments* a, lf_uniforms* u, lf_runs* runs,\n"
        "                    lf_digits digits) {\n  lf_clear_digits(digits);\n",
        begin_, folds.begin, "}\n");
    text += memory_.functions();
    text += join(
        "LF_FN void lf_element(const lf_arguments* a, const lf_uniforms* u, const lf_inputs* in,\n"
        "                      lf_outputs* out, lf_runs* runs, int lane, int slot, bool finite) "
        "{\n",
        element, prefix.element, "}\n", probe);
    if (!pass_.tables.empty()) {
      text += join(
          "LF_FN void lf_begin_tables(const lf_arguments* a, const lf_uniforms* u, lf_runs* runs,\n"
          "                           LF_LOCAL u32* counters) {\n",
          uniform_values_, tables.begin, "}\n",
          "LF_FN void lf_end_tables(const lf_arguments* a, lf_runs* runs, LF_LOCAL u32* counters) "
          "{\n",
          tables.end, "}\n");
    }
    text += join("LF_FN void lf_flush(lf_runs* runs, i64 first", has_rows() ? ", int phase" : "",
                 ") {\n", folds.flush, "}\n");
    text += pairing_.trials();
    text += pass_.folds.empty() ? "typedef char lf_states;\n" : folds.states;
    const std::string epilogue = epilogue_source(pass_, geometry_, phases_, memory_);
    if (has_windows()) text += window_results(pass_) + epilogue;
    if (geometry_.is_stepped()) return text + stepped.kernel;
    if (!pass_.folds.empty()) text += embedded(dialect.merge);
    text += epilogue;
    if (table_words_ > 0) text += embedded("backends/gpu/kernels/batch.h");
    if (has_rows()) {
      return join(text, row_lists(pass_, phases_), embedded(dialect.row_merge),
                  embedded("backends/gpu/kernels/row_staging.h"),
                  embedded("backends/gpu/kernels/rows.h"));
    }
    if (geometry_.skeleton == Skeleton::tiles)
      return join(text, embedded("backends/gpu/kernels/tiles.h"));
    const std::string_view segments = embedded("backends/gpu/kernels/segments.h");
    if (!pass_.prefix && has_segments())
      return join(text, segments, embedded("backends/gpu/kernels/segment_folds.h"));
    if (!pass_.prefix) return join(text, embedded("backends/gpu/kernels/pass.h"));
    text += join(prefix.functions, embedded(dialect.subgroup_scan));
    if (!pass_.prefix->selects) {
      text += join("LF_FN lf_carry lf_init(const lf_arguments* a, const lf_uniforms* u) {\n",
                   uniform_values_, "  return lf_carry_of(v", pass_.prefix->init, ");\n}\n");
    }
    if (has_segments())
      return join(text, segments, embedded("backends/gpu/kernels/segment_scan.h"));
    for (const std::string_view file : dialect.prefix) text += file.empty() ? "" : embedded(file);
    return text;
  }

 private:
  [[nodiscard]] SteppedSource stepped_source(const Dialect& dialect) const {
    if (pass_.ordering) return order_source(pass_, geometry_, memory_, dialect);
    if (pass_.grouping) return group_source(pass_, geometry_, memory_);
    return has_windows() ? window_source(pass_, geometry_, memory_) : SteppedSource{};
  }

  [[nodiscard]] bool has_windows() const { return geometry_.skeleton == Skeleton::windows; }
  [[nodiscard]] bool has_segments() const { return pass_.segment_rank > 0; }
  [[nodiscard]] bool has_rows() const { return geometry_.skeleton == Skeleton::rows; }

  /// Never with an exact fold, whose batch stays in registers only if its loop is unrolled. Nor
  /// with a check, which the probe would make a second time.
  [[nodiscard]] bool may_probe() const {
    return geometry_.tile() > 1 && geometry_.skeleton == Skeleton::flat && !has_segments() &&
           !pass_.prefix && pass_.exact_folds() == 0 && !has_checks(body_);
  }
  /// It gives `probe` if the tested values of an element are finite and pass the `folds`' tests,
  /// and otherwise NaN. Products spare the units that compare, which such a pass keeps busy.
  [[nodiscard]] std::string probe_function(const std::string& folds) const {
    std::string text = join(
        "LF_FN f32 lf_probe(const lf_arguments* a, const lf_uniforms* u, const lf_inputs* in,\n"
        "                   const lf_runs* runs, int lane, f32 probe) {\n  const bool finite = "
        "false;\n",
        values_.front());
    for (const int value : finite_ ? finite_->tested : std::vector<int>()) {
      text += body_.code[value].type == DType::float32
                  ? join("  probe = LF_FMA(v", value, ", 0.0f, probe);\n")
                  : join("  probe = fabs(v", value, ") < LF_INFINITY ? probe : (f32)LF_NAN;\n");
    }
    return text + folds + "  return probe;\n}\n";
  }

  /// The distance between two arrays of bytes, four at a time; empty for any other instruction.
  std::string packed_distance(const Instruction& distance) {
    if (distance.prim != Prim::abs_diff || itemsize(distance.type) > 1 || geometry_.width < 4)
      return "";
    std::string call = "(u8)lf_byte_distance(";
    for (std::size_t i = 0; i < 2; ++i) {
      const Instruction& leaf = body_.code[distance.args[i]];
      if (leaf.prim != Prim::array || fixed_.contains(distance.args[i])) return "";
      const std::string words = memory_.packed(leaf);
      if (words.empty()) return "";
      call += join(words, ", ");
    }
    return join(call, int{detail::is_signed(body_.code[distance.args[0]].type)}, ", lane)");
  }

  /// A Prim::mostly, with the rare values that it needs inside a branch.
  [[nodiscard]] std::string branch(std::size_t value) const {
    const auto [test, usual, rare] = body_.code[value].args;
    std::set<int> needed;
    for (std::vector<int> pending{rare}; !pending.empty();) {
      const int next = pending.back();
      pending.pop_back();
      if (next < 0 || !rare_[next] || !needed.insert(next).second) continue;
      pending.insert(pending.end(), body_.code[next].args.begin(), body_.code[next].args.end());
    }
    std::string text = join("  ", type_name(body_.code[value].type), " v", value, " = v", usual,
                            ";\n  if (v", test, " == 0) {\n");
    for (const int each : needed) text += definition(body_, each, spell(body_, body_.code[each]));
    return join(text, "  v", value, " = v", rare, ";\n  }\n");
  }

  void add_instruction(std::size_t value) {
    const Instruction& instruction = body_.code[value];
    std::string expression = memory_.fixed_leaf(body_, instruction);
    const bool varies =
        expression.empty() && (instruction.prim == Prim::array || instruction.prim == Prim::iota);
    if (instruction.prim == Prim::segment_value) {
      uniforms_ += join("  ", type_name(instruction.type), " v", value, ";\n");
      expression = join("u->v", value);
    } else if (!expression.empty() && instruction.prim == Prim::array && has_many_uniforms(pass_)) {
      // It is loaded where it is used.
    } else if (!expression.empty()) {
      uniforms_ += join("  ", type_name(instruction.type), " v", value, ";\n");
      begin_ += join("  u->v", value, " = ", expression, ";\n");
      expression = join("u->v", value);
    } else if (varies) {
      expression = memory_.leaf(instruction);
    } else if (expression = packed_distance(instruction); expression.empty()) {
      expression = spell(body_, instruction);
    }
    if (const std::string test = pairing_.comparison(value); !test.empty())
      expression = join("runs->in_pairs ? ", test, " : ", expression);
    const Instruction& if_finite = finite_ ? finite_->pass.body.code[value] : instruction;
    const int phase = phases_.of_body[value];
    if (phases_.kept[value] && geometry_.holds_rows) {
      kept_ += join("  ", type_name(instruction.type), " v", value, "[LF_WIDTH];\n");
      values_[phase] +=
          join("  if (u->phase == ", phase, ") out->v", value, "[lane] = ", expression, ";\n",
               definition(body_, value, join("out->v", value, "[lane]")));
    } else if (!rare_[value]) {
      values_[phase] +=
          instruction.prim == Prim::mostly
              ? branch(value)
              : definition(body_, value,
                           if_finite.prim == instruction.prim
                               ? expression
                               : join("finite ? ", if_finite.immediate, " : ", expression));
    }
    values_[phase] += pairing_.definition(value);
    const auto is_fixed = [this](int arg) { return arg < 0 || fixed_.contains(arg); };
    if (!varies && std::all_of(instruction.args.begin(), instruction.args.end(), is_fixed)) {
      fixed_.insert(static_cast<int>(value));
      uniform_values_ += definition(body_, value, expression);
    }
  }

  const detail::Pass& pass_;
  const Stage& body_;
  const Geometry& geometry_;
  const Parameters& parameters_;
  const Variant& variant_;
  std::size_t table_words_;
  Phases phases_;
  Pairing pairing_;
  MemorySource memory_;
  std::vector<bool> rare_;
  std::optional<detail::FinitePass> finite_;
  bool probes_;  ///< whether batches that pass lf_probe take a shorter way

  std::vector<std::string> values_;  ///< the definitions in lf_element, for each phase
  std::set<int> fixed_;              ///< values that are the same at every element
  std::string uniform_values_;       ///< their definitions
  std::string uniforms_;             ///< members of lf_uniforms
  std::string kept_;                 ///< members of lf_outputs that pass from phase to phase
  std::string begin_;
};

}  // namespace

std::string generate(const detail::Pass& pass, const Geometry& geometry,
                     const Parameters& parameters, const Variant& variant, const Dialect& dialect,
                     std::size_t table_words) {
  return Generator(pass, geometry, parameters, variant, table_words).run(dialect);
}

}  // namespace lanefold::gpu
