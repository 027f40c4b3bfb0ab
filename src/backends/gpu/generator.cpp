#include "backends/gpu/generator.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/fold_source.hpp"
#include "backends/gpu/prefix_source.hpp"
#include "backends/gpu/spelling.hpp"
#include "backends/gpu/table_source.hpp"
#include "ir/fail.hpp"
#include "planner/axes.hpp"
#include "planner/finite.hpp"
#include "planner/rare.hpp"

namespace lanefold::gpu {
namespace {

using detail::Instruction;
using detail::join;
using detail::Operand;
using detail::Prim;
using detail::Stage;

class Generator {
 public:
  Generator(const detail::Pass& pass, const Geometry& geometry, const Parameters& parameters,
            const Alignment& aligned)
      : pass_(pass),
        body_(pass.body),
        geometry_(geometry),
        parameters_(parameters),
        aligned_(aligned),
        rare_(rare_values(body_, body_results(pass))),
        finite_(may_probe() ? detail::assume_finite(pass) : std::nullopt),
        // The compiler would compute a term that has a branch twice.
        probes_(finite_ || (may_probe() &&
                            (!pass.tables.empty() || (scaled_folds(pass) > 0 && !has_branch())))) {}

  std::string run(const Dialect& dialect) {
    for (std::size_t value = 0; value < body_.code.size(); ++value) add_instruction(value);
    const FoldSource folds =
        fold_source(pass_, geometry_, finite_, probes_ && (finite_ || !has_branch()));
    const TableSource tables = table_source(pass_, geometry_, parameters_, probes_);
    const std::string probe = probes_ ? probe_function(folds.probe + tables.probe) : "";
    element_ += folds.element + tables.element;
    for (const detail::Store& store : body_.stores) add_store(store);

    PrefixSource prefix;
    if (pass_.prefix) prefix = prefix_source(pass_, geometry_, parameters_, aligned_);
    outputs_ += prefix.outputs;

    element_ += prefix.element;

    std::string text = join(settings(), embedded(dialect.prelude), dialect.math, library(),
                            folds.files, tables.files);
    text += structure("lf_uniforms", uniforms_) + structure("lf_inputs", inputs_) +
            structure("lf_outputs", outputs_) + structure("lf_runs", folds.runs + tables.runs);
    text += join(
        "LF_FN void lf_begin(const lf_arguments* a, lf_uniforms* u, lf_runs* runs,\n"
        "                    lf_digits digits) {\n  lf_clear_digits(digits);\n",
        begin_, folds.begin, "}\n");
    text += join(
        "LF_FN void lf_load(const lf_arguments* a, lf_inputs* in, lf_place place, int lanes) {\n"
        "  const lf_place place_before = lf_locate(a, place.flat - (",
        follows_an_element(), "));\n", load_, "}\n");
    text += join(
        "LF_FN void lf_element(const lf_arguments* a, const lf_uniforms* u, const lf_inputs* in,\n"
        "                      lf_outputs* out, lf_runs* runs, int lane, int slot, bool finite) "
        "{\n",
        element_, "}\n", probe);
    text += join(
        "LF_FN void lf_store(const lf_arguments* a, const lf_outputs* out, lf_place place,\n"
        "                    int lanes) {\n",
        store_, "}\n");
    if (!pass_.tables.empty()) {
      text += join(
          "LF_FN void lf_begin_tables(const lf_arguments* a, const lf_uniforms* u, lf_runs* runs,\n"
          "                           LF_LOCAL u32* counters) {\n",
          uniform_values_, tables.begin, "}\n",
          "LF_FN void lf_end_tables(const lf_arguments* a, lf_runs* runs, LF_LOCAL u32* counters) "
          "{\n",
          tables.end, "}\n");
    }
    text += join("LF_FN void lf_flush(lf_runs* runs, i64 first) {\n", folds.flush, "}\n");
    text += pass_.folds.empty() ? "typedef char lf_states;\n"
                                : join(folds.states, embedded(dialect.merge));
    text += epilogue();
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
  [[nodiscard]] bool has_segments() const { return pass_.segment_rank > 0; }

  /// Never with an exact fold, whose batch stays in registers only if its loop is unrolled.
  [[nodiscard]] bool may_probe() const {
    return geometry_.tile() > 1 && !has_segments() && !pass_.prefix && exact_folds(pass_) == 0;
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
        element_);
    for (const int value : finite_ ? finite_->tested : std::vector<int>()) {
      text += body_.code[value].type == DType::float32
                  ? join("  probe = LF_FMA(v", value, ", 0.0f, probe);\n")
                  : join("  probe = fabs(v", value, ") < LF_INFINITY ? probe : (f32)LF_NAN;\n");
    }
    return text + folds + "  return probe;\n}\n";
  }

  /// Whether `place` is not the first of its segment.
  [[nodiscard]] std::string follows_an_element() const {
    if (!has_segments()) return "place.flat > 0";
    std::string position = "0";
    for (int axis = pass_.segment_rank; axis < pass_.shape.rank(); ++axis)
      position += join(" | place.along[", axis, "]");
    return join("(", position, ") != 0");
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
        {"EXACT_FOLDS", exact_folds(pass_)},
        {"DIGIT_COPIES", geometry_.copies},
        {"TABLES", static_cast<int>(pass_.tables.size())},
        {"TABLE_COUNTERS", geometry_.table_counters},
        {"WORDS", static_cast<int>(parameters_.size())},
        {"COUNT_WORD", Parameters::count_word},
        {"SCRATCH_WORD", Parameters::scratch_word},
        {"TICKET_WORD", Parameters::ticket_word},
        {"PREFIX_WORD", Parameters::prefix_word},
        {"AXES_WORD", Parameters::axes_word},
    };
    std::string text;
    for (const auto& [name, value] : values) text += join("#define LF_", name, " ", value, "\n");
    if (has_segments()) text += join("#define LF_LAUNCH_WORD ", parameters_.launch_word(), "\n");
    return text;
  }

  /// The shared code that the pass's types need.
  [[nodiscard]] std::string library() const {
    std::map<std::string, DType> types;
    bool halves = false;
    // A selection counts in these.
    if (pass_.prefix) types.emplace("i64", DType::int64);
    for (const Stage* stage : {&body_, &pass_.epilogue}) {
      for (const Instruction& instruction : stage->code) {
        const DType type = instruction.type == DType::bool_ ? DType::uint8 : instruction.type;
        halves = halves || detail::is_half(type);
        if (!detail::is_half(type)) types.emplace(type_name(type), type);
      }
    }
    std::string text =
        join(embedded("backends/gpu/kernels/memory.h"), embedded("backends/gpu/kernels/places.h"),
             embedded("backends/gpu/kernels/shortcuts.h"));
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
    return text;
  }

  [[nodiscard]] std::string address(const Operand& operand) const {
    return join("LF_ADDRESS(", parameters_.word_of(operand), ")");
  }
  /// One part of an element, to read or to assign to.
  [[nodiscard]] std::string element(const Operand& operand, std::size_t part) const {
    const std::string at =
        is_uniform(operand) ? "" : join("(i64)", offset(operand), " * ", parts(operand), " + ");
    return join("((LF_GLOBAL ", type_name(detail::part_of(operand.type)), "*)", address(operand),
                ")[", at, part, "]");
  }
  [[nodiscard]] std::string offset(const Operand& operand, std::string_view suffix = "") const {
    if (is_uniform(operand)) return "0";
    if (follows_flat_index(pass_, operand)) return join("place", suffix, ".flat");
    return join("lf_offset(a, place", suffix, ", ", parameters_.word_of(operand) + 1, ")");
  }
  [[nodiscard]] std::string step(const Operand& operand) const {
    const int last = pass_.shape.rank() - 1;
    if (operand.strides[last] == 0 || operand.strides[last] == 1)
      return join(operand.strides[last]);
    return join("(i64)a->word[", parameters_.word_of(operand) + 1 + last, "]");
  }
  static std::size_t parts(const Operand& operand) { return detail::is_pair(operand.type) ? 2 : 1; }
  static std::size_t part_bytes(const Operand& operand) {
    return itemsize(detail::part_of(operand.type));
  }
  static std::string words(std::string_view name, const Operand& operand, int lanes) {
    return join("  u32 ", name, "[", (itemsize(operand.type) * lanes + 3) / 4, "];\n");
  }
  /// The arguments of lf_read and lf_write after the first.
  [[nodiscard]] std::string transfer(std::size_t index, bool before = false) const {
    const Operand& operand = body_.operands[index];
    const bool whole = aligned_[index] && !before;
    return join(address(operand), ", ", offset(operand, before ? "_before" : ""), ", ",
                step(operand), ", ", part_bytes(operand), ", ", parts(operand),
                before ? ", 1, " : ", lanes, ", whole ? "true" : "false");
  }

  /// The expression of a leaf that is the same for every element, or is the epilogue's; empty for
  /// any other instruction.
  [[nodiscard]] std::string fixed_leaf(const Stage& stage, const Instruction& leaf) const {
    if (leaf.prim == Prim::constant) {
      return from_bits(leaf.type,
                       join("a->word[", parameters_.word_of_scalar(leaf.immediate), "]"));
    }
    if (leaf.prim == Prim::address)
      return join("a->word[", parameters_.word_of(stage.operands[leaf.immediate]), "]");
    if (leaf.prim != Prim::array && leaf.prim != Prim::iota) return "";
    const Operand& operand = stage.operands[leaf.immediate];
    if (!is_uniform(operand) && &stage == &body_) return "";
    return leaf.prim == Prim::iota ? offset(operand) : element(operand, leaf.part);
  }

  /// Declares and loads a member of lf_inputs, the first time that it is asked for.
  std::string input(const Instruction& leaf, bool before) {
    const std::size_t index = leaf.immediate;
    const Operand& operand = body_.operands[index];
    const std::string name = join(before ? "before" : "x", index);
    if (!loaded_.insert(name).second) return "in->" + name;
    if (leaf.prim == Prim::iota) {
      inputs_ += join("  i64 ", name, ";\n");
      load_ += join("  in->", name, " = ", offset(operand, before ? "_before" : ""), ";\n");
    } else if (leaf.type == detail::wide_type) {
      inputs_ += join("  wide ", name, ";\n");
      load_ += join("  in->", name, " = ", element(operand, 0), ";\n");
    } else {
      inputs_ += words(name, operand, before ? 1 : geometry_.width);
      load_ += join("  lf_read(in->", name, ", ", transfer(index, before), ");\n");
    }
    return "in->" + name;
  }

  std::string varying_leaf(const Instruction& leaf) {
    const Operand& operand = body_.operands[leaf.immediate];
    const auto at = [&](bool before, std::string_view lane) {
      std::string source = input(leaf, before);
      if (leaf.type == detail::wide_type) return source;
      if (leaf.prim == Prim::iota) return join(source, " + ", lane, " * ", step(operand));
      return from_bits(leaf.type, join("lf_unpack(", source, ", ", part_bytes(operand), ", ", lane,
                                       " * ", parts(operand), " + ", leaf.part, ")"));
    };
    if (!leaf.lagging) return at(false, "lane");
    const std::string first = at(true, "0");
    return join("lane == 0 ? ", first, " : ", at(false, "(lane - 1)"));
  }

  /// The distance between two arrays of bytes, four at a time; empty for any other instruction.
  std::string packed_distance(const Instruction& distance) {
    if (distance.prim != Prim::abs_diff || itemsize(distance.type) > 1 || geometry_.width < 4)
      return "";
    std::string call = "(u8)lf_byte_distance(";
    for (std::size_t i = 0; i < 2; ++i) {
      const Instruction& leaf = body_.code[distance.args[i]];
      if (leaf.prim != Prim::array || leaf.lagging || fixed_.contains(distance.args[i])) return "";
      call += join(input(leaf, false), ", ");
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
    if (!expression.empty()) {
      uniforms_ += join("  ", type_name(instruction.type), " v", value, ";\n");
      begin_ += join("  u->v", value, " = ", expression, ";\n");
      expression = join("u->v", value);
    } else if (varies) {
      expression = varying_leaf(instruction);
    } else if (expression = packed_distance(instruction); expression.empty()) {
      expression = spell(body_, instruction);
    }
    const Instruction& if_finite = finite_ ? finite_->pass.body.code[value] : instruction;
    if (!rare_[value]) {
      element_ += instruction.prim == Prim::mostly
                      ? branch(value)
                      : definition(body_, value,
                                   if_finite.prim == instruction.prim
                                       ? expression
                                       : join("finite ? ", if_finite.immediate, " : ", expression));
    }
    const auto is_fixed = [this](int arg) { return arg < 0 || fixed_.contains(arg); };
    if (!varies && std::all_of(instruction.args.begin(), instruction.args.end(), is_fixed)) {
      fixed_.insert(static_cast<int>(value));
      uniform_values_ += definition(body_, value, expression);
    }
  }

  void add_store(const detail::Store& store) {
    const Operand& operand = body_.operands[store.operand];
    const std::string name = join("y", store.operand);
    // With a wide operand, a vector has one element.
    if (operand.type == detail::wide_type) {
      outputs_ += join("  wide ", name, ";\n");
      element_ += join("  out->", name, " = v", store.values[0], ";\n");
      store_ += join("  ", element(operand, 0), " = out->", name, ";\n");
      return;
    }
    outputs_ += words(name, operand, geometry_.width);
    for (std::size_t part = 0; part < parts(operand); ++part) {
      element_ +=
          join("  lf_pack(out->", name, ", ", part_bytes(operand), ", lane * ", parts(operand),
               " + ", part, ", ",
               to_bits(detail::part_of(operand.type), join("v", store.values[part])), ");\n");
    }
    store_ += join("  lf_write(out->", name, ", ", transfer(store.operand), ");\n");
  }

  [[nodiscard]] std::string epilogue() const {
    const Stage& stage = pass_.epilogue;
    std::string text = join(
        "LF_FN void lf_epilogue(const lf_arguments* a, const lf_states* s, "
        "lf_digits digits",
        has_segments() ? ", lf_place place" : "", ") {\n");
    for (std::size_t i = 0; i < pass_.folds.size(); ++i) {
      const int row = pass_.folds[i].digits;
      text += settle(pass_, i, row < 0 ? "0" : "&" + element(stage.operands[row], 0));
    }
    for (std::size_t value = 0; value < stage.code.size(); ++value) {
      const Instruction& instruction = stage.code[value];
      const std::string leaf = fixed_leaf(stage, instruction);
      text += definition(stage, value,
                         !leaf.empty()                      ? leaf
                         : is_fold_result(instruction.prim) ? fold_result(pass_, instruction)
                                                            : spell(stage, instruction));
    }
    for (const detail::Store& store : stage.stores) {
      const Operand& operand = stage.operands[store.operand];
      for (std::size_t part = 0; part < parts(operand); ++part) {
        text += join("  ", element(operand, part), " = v", store.values[part], ";\n");
      }
    }
    return text + "}\n";
  }

  const detail::Pass& pass_;
  const Stage& body_;
  const Geometry& geometry_;
  const Parameters& parameters_;
  const Alignment& aligned_;
  std::vector<bool> rare_;
  std::optional<detail::FinitePass> finite_;
  bool probes_;  ///< whether batches that pass lf_probe take a shorter way

  std::set<std::string> loaded_;
  std::set<int> fixed_;                         ///< values that are the same at every element
  std::string uniform_values_;                  ///< their definitions
  std::string uniforms_, inputs_, outputs_;     // members of the structures
  std::string begin_, load_, element_, store_;  // bodies of the functions
};

}  // namespace

std::string generate(const detail::Pass& pass, const Geometry& geometry,
                     const Parameters& parameters, const Alignment& aligned,
                     const Dialect& dialect) {
  return Generator(pass, geometry, parameters, aligned).run(dialect);
}

}  // namespace lanefold::gpu
