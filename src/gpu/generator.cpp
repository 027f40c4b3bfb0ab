#include "gpu/generator.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "gpu/chain_source.hpp"
#include "gpu/embedded.hpp"
#include "gpu/spelling.hpp"
#include "plan/axes.hpp"

namespace lanefold::gpu {
namespace {

using detail::Fold;
using detail::Instruction;
using detail::join;
using detail::Operand;
using detail::Prim;
using detail::Stage;

/// "sum" for lf_sum, and so on.
std::string_view state_name(const Fold& fold) {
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

std::string structure(std::string_view name, const std::string& members) {
  return join("typedef struct {\n", members.empty() ? "  char none;\n" : members, "} ", name,
              ";\n");
}

class Generator {
 public:
  Generator(const detail::Pass& pass, const Geometry& geometry, const Parameters& parameters,
            const Alignment& aligned)
      : pass_(pass),
        body_(pass.body),
        geometry_(geometry),
        parameters_(parameters),
        aligned_(aligned) {}

  std::string run(const Dialect& dialect) {
    for (std::size_t value = 0; value < body_.code.size(); ++value) add_instruction(value);
    for (std::size_t fold = 0; fold < pass_.folds.size(); ++fold) add_fold(fold);
    for (const detail::Store& store : body_.stores) add_store(store);

    ChainSource chain;
    if (pass_.chain) chain = chain_source(pass_, geometry_, parameters_, aligned_);
    outputs_ += chain.outputs;

    element_ += chain.element;

    std::string text =
        join(settings(), embedded(dialect.prelude), dialect.math, library(), fold_files_);
    text += structure("lf_uniforms", uniforms_) + structure("lf_inputs", inputs_) +
            structure("lf_outputs", outputs_) + structure("lf_runs", runs_);
    text += join("LF_FN void lf_begin(const lf_arguments* a, lf_uniforms* u, lf_runs* runs) {\n",
                 begin_, "}\n");
    text += join(
        "LF_FN void lf_load(const lf_arguments* a, lf_inputs* in, lf_place place, int lanes) {\n"
        "  const lf_place place_before = lf_locate(a, place.flat - (",
        follows_an_element(), "));\n", load_, "}\n");
    text += join(
        "LF_FN void lf_element(const lf_arguments* a, const lf_uniforms* u, const lf_inputs* in,\n"
        "                      lf_outputs* out, lf_runs* runs, int lane, int slot) {\n",
        element_, "}\n");
    text += join(
        "LF_FN void lf_store(const lf_arguments* a, const lf_outputs* out, lf_place place,\n"
        "                    int lanes) {\n",
        store_, "}\n");
    text += join("LF_FN void lf_flush(lf_runs* runs, i64 first) {\n", flush_, "}\n");
    text +=
        pass_.folds.empty() ? "typedef char lf_states;\n" : join(states(), embedded(dialect.merge));
    text += epilogue();
    const std::string_view lines = embedded("gpu/kernels/lines.h");
    if (!pass_.chain && has_lines()) return join(text, lines, embedded("gpu/kernels/line_folds.h"));
    if (!pass_.chain) return join(text, embedded("gpu/kernels/pass.h"));
    if (!pass_.chain->selects) {
      text += join("LF_FN ", type_name(body_.code[pass_.chain->init].type),
                   " lf_init(const lf_arguments* a, const lf_uniforms* u) {\n", uniform_values_,
                   "  return v", pass_.chain->init, ";\n}\n");
    }
    text += join(chain.functions, embedded(dialect.team_scan));
    if (has_lines()) return join(text, lines, embedded("gpu/kernels/line_scan.h"));
    for (const std::string_view file : dialect.chain) text += file.empty() ? "" : embedded(file);
    return text;
  }

 private:
  [[nodiscard]] bool has_lines() const { return pass_.line_rank > 0; }

  /// Whether `place` is not the first of its line.
  [[nodiscard]] std::string follows_an_element() const {
    if (!has_lines()) return "place.flat > 0";
    std::string position = "0";
    for (int axis = pass_.line_rank; axis < pass_.shape.rank(); ++axis)
      position += join(" | place.along[", axis, "]");
    return join("(", position, ") != 0");
  }

  [[nodiscard]] std::string settings() const {
    const std::initializer_list<std::pair<std::string_view, int>> values{
        {"THREADS", geometry_.threads},
        {"RESIDENT_GROUPS", geometry_.resident},
        {"WIDTH", geometry_.width},
        {"DEPTH", geometry_.depth},
        {"BUNCH", geometry_.bunch},
        {"LOADS", geometry_.loads},
        {"LINE_RUN", geometry_.run},
        {"RANK", pass_.shape.rank()},
        {"LINE_RANK", pass_.line_rank},
        {"SHORT_OFFSETS", has_short_offsets(pass_) ? 1 : 0},
        {"HAS_FOLDS", pass_.folds.empty() ? 0 : 1},
        {"WORDS", static_cast<int>(parameters_.size())},
        {"COUNT_WORD", Parameters::count_word},
        {"SCRATCH_WORD", Parameters::scratch_word},
        {"TICKET_WORD", Parameters::ticket_word},
        {"CHAIN_WORD", Parameters::chain_word},
        {"AXES_WORD", Parameters::axes_word},
    };
    std::string text;
    for (const auto& [name, value] : values) text += join("#define LF_", name, " ", value, "\n");
    if (has_lines()) text += join("#define LF_LAUNCH_WORD ", parameters_.launch_word(), "\n");
    return text;
  }

  /// The shared code that the pass's types need.
  [[nodiscard]] std::string library() const {
    std::map<std::string, DType> types;
    bool halves = false;
    // A selection counts in these.
    if (pass_.chain) types.emplace("i64", DType::int64);
    for (const Stage* stage : {&body_, &pass_.epilogue}) {
      for (const Instruction& instruction : stage->code) {
        const DType type = instruction.type == DType::bool_ ? DType::uint8 : instruction.type;
        halves = halves || detail::is_half(type);
        if (!detail::is_half(type)) types.emplace(type_name(type), type);
      }
    }
    std::string text = join(embedded("gpu/kernels/memory.h"), embedded("gpu/kernels/places.h"));
    if (halves) text += embedded("core/scalar/half.h");
    if (types.erase("wide") > 0)
      text += join(embedded("core/scalar/wide.h"), embedded("fold/finish.h"));
    if (!pass_.folds.empty()) text += embedded("fold/states.h");
    for (const auto& [name, type] : types) {
      text += for_type(type, join(embedded(detail::is_float(type) ? "core/scalar/real.h"
                                                                  : "core/scalar/integer.h"),
                                  embedded("core/scalar/ordered.h")));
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

  static std::string definition(const Stage& stage, std::size_t value,
                                const std::string& expression) {
    return join("  const ", type_name(stage.code[value].type), " v", value, " = ", expression,
                ";\n");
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
    } else {
      expression = spell(body_, instruction);
    }
    element_ += definition(body_, value, expression);
    const auto is_fixed = [this](int arg) { return arg < 0 || fixed_.contains(arg); };
    if (!varies && std::all_of(instruction.args.begin(), instruction.args.end(), is_fixed)) {
      fixed_.insert(static_cast<int>(value));
      uniform_values_ += definition(body_, value, expression);
    }
  }

  void add_fold(std::size_t index) {
    const Fold& fold = pass_.folds[index];
    const Instruction& term = body_.code[fold.value];
    const std::string name = join("f", index);
    const bool filters = is_largest_ratio(pass_, fold);
    const std::string file = join("gpu/kernels/fold_",
                                  filters        ? "ratio"
                                  : fold.indexed ? "indexed"
                                                 : state_name(fold),
                                  ".h");
    fold_files_ +=
        join("#define LF_FOLD(name) ", name, "_##name\n#define LF_LARGEST ",
             int{fold.kind == Prim::fold_max}, "\n#define LF_MASKED ", int{fold.mask >= 0}, "\n",
             for_type(term.type == DType::bool_ ? DType::uint8 : term.type, embedded(file)),
             "#undef LF_FOLD\n#undef LF_LARGEST\n#undef LF_MASKED\n");
    std::string args = join("v", fold.value);
    if (filters || (fold.kind == Prim::fold_sum && may_contract(body_, term))) {
      args = join("v", term.args[0], ", v", term.args[1]);
    } else if (fold.kind == Prim::fold_sum) {
      args += ", 1";
    } else if (fold.kind == Prim::fold_moments) {
      args += fold.mask >= 0 ? join(", v", fold.mask) : ", 1";
    }
    runs_ += join("  ", name, "_run ", name, ";\n");
    begin_ += join("  ", name, "_start(&runs->", name, ");\n");
    element_ += join("  ", name, "_add(&runs->", name, ", slot, ", args, ");\n");
    flush_ += join("  ", name, "_flush(&runs->", name, ", first);\n");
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

  [[nodiscard]] std::string states() const {
    std::string members;
    std::array<std::string, 4> lines;
    for (std::size_t i = 0; i < pass_.folds.size(); ++i) {
      const std::string type = join("lf_", state_name(pass_.folds[i]));
      members += join("  ", type, " f", i, ";\n");
      lines[0] += join("  s.f", i, " = ", type, "_start();\n");
      lines[1] += join("  s.f", i, " = f", i, "_state(&runs->f", i, ");\n");
      lines[2] += join("  s.f", i, " = ", type, "_merge(a.f", i, ", b.f", i, ");\n");
      if (!pass_.folds[i].indexed) continue;
      lines[3] += join("  if (s.f", i, ".index >= 0) s.f", i, ".index = first + s.f", i,
                       ".index * step;\n");
    }
    const auto function = [](std::string_view head, const std::string& assignments) {
      return join("LF_FN lf_states ", head, " {\n  lf_states s;\n", assignments,
                  "  return s;\n}\n");
    };
    return structure("lf_states", members) + function("lf_start(void)", lines[0]) +
           function("lf_states_of(const lf_runs* runs)", lines[1]) +
           function("lf_merge(lf_states a, lf_states b)", lines[2]) +
           (has_lines() ? function("lf_spread_positions(lf_states own, i64 first, i64 step)",
                                   "  s = own;\n" + lines[3])
                        : "");
  }

  [[nodiscard]] std::string fold_result(const Instruction& result) const {
    if (result.prim == Prim::kept) return "((volatile LF_GLOBAL i64*)LF_ADDRESS(LF_CHAIN_WORD))[1]";
    const Fold& fold = pass_.folds[result.immediate];
    const std::string state = join("s->f", result.immediate);
    if (result.prim == Prim::position) return state + ".index";
    if (result.prim >= Prim::count) return join(state, ".", prim_name(result.prim));
    if (fold.kind == Prim::fold_total) return join("lf_wide(", state, ".low, ", state, ".high)");
    if (!is_extreme(fold.kind))
      return join("lf_", state_name(fold), "_", prim_name(result.prim), "(", state, ")");
    return join("lf_from_key_", type_name(result.type), "(", state, ".key, ",
                int{fold.kind == Prim::fold_max}, ")");
  }

  [[nodiscard]] std::string epilogue() const {
    const Stage& stage = pass_.epilogue;
    std::string text = join("LF_FN void lf_epilogue(const lf_arguments* a, const lf_states* s",
                            has_lines() ? ", lf_place place" : "", ") {\n");
    for (std::size_t value = 0; value < stage.code.size(); ++value) {
      const Instruction& instruction = stage.code[value];
      const std::string leaf = fixed_leaf(stage, instruction);
      text += definition(stage, value,
                         !leaf.empty()                      ? leaf
                         : is_fold_result(instruction.prim) ? fold_result(instruction)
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

  std::set<std::string> loaded_;
  std::set<int> fixed_;         ///< values that are the same at every element
  std::string uniform_values_;  ///< their definitions
  std::string fold_files_;
  std::string uniforms_, inputs_, outputs_, runs_;      // members of the structures
  std::string begin_, load_, element_, store_, flush_;  // bodies of the functions
};

}  // namespace

std::string generate(const detail::Pass& pass, const Geometry& geometry,
                     const Parameters& parameters, const Alignment& aligned,
                     const Dialect& dialect) {
  return Generator(pass, geometry, parameters, aligned).run(dialect);
}

}  // namespace lanefold::gpu
