#include "backends/gpu/generator.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/fold_source.hpp"
#include "backends/gpu/groups/groups.hpp"
#include "backends/gpu/memory_source.hpp"
#include "backends/gpu/order/source.hpp"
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
using detail::Operand;
using detail::Prim;
using detail::Stage;

/// Whether it is a float64 division by a value that is made of scalars alone.
bool divides_by_scalar(const Stage& stage, const Instruction& step) {
  if (step.prim != Prim::div || step.type != DType::float64) return false;
  std::vector<bool> is_scalar;
  for (const Instruction& each : std::span(stage.code).first(step.args[1] + 1)) {
    is_scalar.push_back(
        each.arity() == 0
            ? each.prim == Prim::constant || each.prim == Prim::literal
            : std::ranges::all_of(each.args, [&](int arg) { return arg < 0 || is_scalar[arg]; }));
  }
  return is_scalar.back();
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
        probes_(finite_ || (may_probe() &&
                            (!pass.tables.empty() || (scaled_folds(pass) > 0 && !has_branch())))),
        values_(pass.phases) {}

  std::string run(const Dialect& dialect) {
    for (std::size_t value = 0; value < body_.code.size(); ++value) add_instruction(value);
    const FoldSource folds =
        fold_source(pass_, geometry_, pairing_, finite_, probes_ && (finite_ || !has_branch()));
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

    std::string text = join(settings(), embedded(dialect.prelude), dialect.math, library(),
                            folds.files, tables.files);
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
    if (has_windows()) text += window_results(pass_) + epilogue();
    if (geometry_.is_stepped()) return text + stepped.kernel;
    if (!pass_.folds.empty()) text += embedded(dialect.merge);
    text += epilogue();
    if (table_words_ > 0) text += embedded("backends/gpu/kernels/batch.h");
    if (has_rows()) {
      return join(text, row_lists(), embedded(dialect.row_merge),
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
           !pass_.prefix && exact_folds(pass_) == 0 && !has_checks(body_);
  }
  [[nodiscard]] bool has_branch() const {
    return std::ranges::any_of(body_.code, [](const Instruction& step) {
      return divides(step.prim) || is_math(step.prim) || step.prim == Prim::mostly;
    });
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

  /// The phases, and the values that a row's threads share, as kernels/rows.h takes them.
  [[nodiscard]] std::string row_lists() const {
    std::string text = "#define LF_EACH_PHASE(X)";
    for (int phase = 0; phase < pass_.phases; ++phase) text += join(" X(", phase, ")");
    text += "\n#define LF_EACH_SEGMENT_VALUE(X)";
    for (std::size_t value = 0; value < body_.code.size(); ++value) {
      const Instruction& step = body_.code[value];
      if (step.prim == Prim::segment_value)
        text += join(" X(", type_name(step.type), ", v", value, ", ",
                     phases_.of_epilogue[step.immediate], ")");
    }
    return text + "\n";
  }

  [[nodiscard]] std::string settings() const {
    const std::initializer_list<std::pair<std::string_view, int>> values{
        {"THREADS", geometry_.threads},
        {"RESIDENT_GROUPS", geometry_.resident},
        {"WIDTH", geometry_.width},
        {"DEPTH", geometry_.depth},
        {"ROWS_PER_THREAD", geometry_.rows_per_thread},
        {"LOADS", geometry_.loads},
        {"SEGMENT_RUN", geometry_.run},
        {"RANK", pass_.shape.rank()},
        {"SEGMENT_RANK", pass_.segment_rank},
        {"SHORT_OFFSETS", has_short_offsets(pass_) ? 1 : 0},
        {"HAS_FOLDS", pass_.folds.empty() ? 0 : 1},
        {"BRANCHES", has_branch() ? 1 : 0},
        {"PROBES", probes_ ? 1 : 0},
        {"PAIRS", geometry_.pairs ? 1 : 0},
        {"EXACT_FOLDS", exact_folds(pass_)},
        {"DIGIT_COPIES", geometry_.copies},
        {"TABLES", static_cast<int>(pass_.tables.size())},
        {"TABLE_COUNTERS", geometry_.table_counters},
        {"TABLE_WORDS", static_cast<int>(table_words_)},
        {"CLUSTER", geometry_.cluster},
        {"WORDS", static_cast<int>(parameters_.size())},
        {"COUNT_WORD", Parameters::count_word},
        {"SCRATCH_WORD", Parameters::scratch_word},
        {"TICKET_WORD", Parameters::ticket_word},
        {"PREFIX_WORD", Parameters::prefix_word},
        {"AXES_WORD", Parameters::axes_word},
    };
    std::string text;
    const auto define = [&text](std::initializer_list<std::pair<std::string_view, int>> macros) {
      for (const auto& [name, value] : macros) text += join("#define LF_", name, " ", value, "\n");
    };
    define(values);
    if (pass_.gather) {
      const auto word = [this](int operand) {
        return static_cast<int>(parameters_.word_of(body_.operands[operand]));
      };
      define({{"GATHERED_ROWS_WORD", word(pass_.gather->rows)},
              {"GATHERED_COUNT_WORD", word(pass_.gather->count)}});
    }
    if (has_windows()) define({{"SLIDING_AXIS", geometry_.row_axis}});
    if (has_rows()) {
      define({{"SUBGROUP", geometry_.subgroup},
              {"STAGED_BYTES", geometry_.staged_bytes},
              {"PEELS", geometry_.peels ? 1 : 0},
              {"HELD", geometry_.holds_rows ? 1 : 0},
              {"PHASES", pass_.phases},
              {"FOLD_PHASES", phases_.with_folds}});
    } else if (geometry_.skeleton == Skeleton::tiles) {
      define({{"COLUMNS", geometry_.columns},
              {"WARP_COLUMNS", geometry_.warp_columns},
              {"ROW_AXIS", geometry_.row_axis},
              {"DEPTH_AXIS", geometry_.depth_axis},
              {"TILES_WORD", static_cast<int>(parameters_.tiles_word())},
              {"INDEXED", std::ranges::any_of(pass_.folds, &detail::Fold::indexed) ? 1 : 0}});
    }
    // A paired extreme joins its float64 run at the end.
    if (geometry_.skeleton == Skeleton::tiles || geometry_.pairs) define({{"UNORDERED", 1}});
    if (has_segments() || geometry_.is_stepped())
      text += join("#define LF_LAUNCH_WORD ", parameters_.launch_word(), "\n");
    return text;
  }

  /// The shared code that the pass's types need.
  [[nodiscard]] std::string library() const {
    std::map<std::string, DType> types;
    bool halves = false;
    bool indexes = false;
    // A selection counts in these.
    if (pass_.prefix) types.emplace("i64", DType::int64);
    for (const Stage* stage : {&body_, &pass_.epilogue}) {
      for (const Instruction& instruction : stage->code) {
        const DType type = instruction.type == DType::bool_ ? DType::uint8 : instruction.type;
        if (type == DType::int16) types.emplace("i32", DType::int32);  // see lf_opaque
        indexes = indexes || category(instruction.prim) == detail::Category::memory;
        halves = halves || detail::is_narrow_float(type);
        if (!detail::is_narrow_float(type)) types.emplace(type_name(type), type);
      }
    }
    std::string text =
        join(embedded("backends/gpu/kernels/memory.h"), embedded("backends/gpu/kernels/places.h"),
             embedded("backends/gpu/kernels/shortcuts.h"));
    if (indexes) text += embedded("backends/gpu/kernels/indexed.h");
    if (halves) text += embedded("portable/scalar/half.h");
    const bool exact = exact_folds(pass_) > 0;
    const bool has_wide = types.erase("wide") > 0 || exact;
    const bool has_sinks = has_wide || !pass_.folds.empty() || !pass_.tables.empty();
    if (has_sinks)
      text += join(embedded("portable/scalar/wide.h"), embedded("portable/carries.h"),
                   embedded("portable/states.h"));
    if (has_wide) text += embedded("portable/finish.h");
    if (exact) text += embedded("portable/exact.h");
    text += embedded("backends/gpu/kernels/digits.h");
    for (const auto& [name, type] : types) {
      text += for_type(type, join(embedded(detail::is_float(type) ? "portable/scalar/real.h"
                                                                  : "portable/scalar/integer.h"),
                                  embedded("portable/scalar/ordered.h")));
    }
    return text + pairing_.library();
  }

  /// The expression of a leaf that is the same for every element, or is the epilogue's; empty for
  /// any other instruction.
  [[nodiscard]] std::string fixed_leaf(const Stage& stage, const Instruction& leaf) const {
    if (leaf.prim == Prim::constant) {
      return from_bits(leaf.type,
                       join("a->word[", parameters_.word_of_scalar(leaf.immediate), "]"));
    }
    if (leaf.prim == Prim::length) return join("(i64)a->word[", parameters_.word_of(leaf), "]");
    if (leaf.prim == Prim::address)
      return join("a->word[", parameters_.word_of(stage.operands[leaf.immediate]), "]");
    if (leaf.prim != Prim::array && leaf.prim != Prim::iota) return "";
    const Operand& operand = stage.operands[leaf.immediate];
    if (!is_uniform(operand) && &stage == &body_) return "";
    return leaf.prim == Prim::iota ? memory_.offset(operand) : memory_.element(operand, leaf.part);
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

  static std::string definition(const Stage& stage, std::size_t value,
                                const std::string& expression) {
    return join("  const ", type_name(stage.code[value].type), " v", value, " = ", expression,
                ";\n");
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
    std::string expression = fixed_leaf(body_, instruction);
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

  /// That of rows goes as far as `u->phase` allows, and sets the values of later phases.
  [[nodiscard]] std::string epilogue() const {
    const Stage& stage = pass_.epilogue;
    std::string text =
        join("LF_FN void lf_epilogue(const lf_arguments* a, const lf_states* s, lf_digits digits",
             has_segments() ? ", lf_place place" : "",
             has_rows()      ? ", lf_uniforms* u, bool stores"
             : has_windows() ? ", lf_results* results"
                             : "",
             ") {\n");
    for (std::size_t i = 0; i < pass_.folds.size(); ++i) {
      const int row = pass_.folds[i].digits;
      text += settle(pass_, i, row < 0 ? "0" : "&" + memory_.element(stage.operands[row], 0));
    }
    for (int phase = 0; phase < std::max(phases_.with_folds, 1); ++phase) {
      if (phase > 0) text += join("  if (u->phase < ", phase, ") return;\n");
      text += epilogue_values(phase);
    }
    if (has_rows()) text += "  if (!stores) return;\n";
    for (const detail::Store& store : stage.stores) {
      for (std::size_t part = 0; part < 2 && store.values[part] >= 0; ++part) {
        text += join("  ",
                     has_windows() ? join("results->y", store.operand, "_", part)
                                   : memory_.element(stage.operands[store.operand], part),
                     " = v", store.values[part], ";\n");
      }
    }
    return text + "}\n";
  }

  [[nodiscard]] std::string epilogue_values(int phase) const {
    const Stage& stage = pass_.epilogue;
    std::string text;
    for (std::size_t value = 0; value < stage.code.size(); ++value) {
      if (phases_.of_epilogue[value] != phase) continue;
      const Instruction& instruction = stage.code[value];
      const std::string leaf =
          has_windows() && divides_by_scalar(stage, instruction)
              ? join("lf_divide_often(v", instruction.args[0], ", v", instruction.args[1], ")")
              : fixed_leaf(stage, instruction);
      text += definition(stage, value,
                         !leaf.empty()                      ? leaf
                         : is_fold_result(instruction.prim) ? fold_result(pass_, instruction)
                                                            : spell(stage, instruction));
    }
    for (std::size_t value = 0; value < body_.code.size(); ++value) {
      const Instruction& step = body_.code[value];
      if (step.prim == Prim::segment_value && phases_.of_epilogue[step.immediate] == phase)
        text += join("  if (u->phase == ", phase, ") u->v", value, " = v", step.immediate, ";\n");
    }
    return text;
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
