#include "backends/gpu/epilogue_source.hpp"

#include <algorithm>

#include "backends/gpu/fold_source.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"

namespace lanefold::gpu {
namespace {

using detail::Instruction;
using detail::join;
using detail::Pass;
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

std::string values_of(const Pass& pass, const Phases& phases, const MemorySource& memory,
                      bool has_windows, int phase) {
  const Stage& stage = pass.epilogue;
  std::string text;
  for (std::size_t value = 0; value < stage.code.size(); ++value) {
    if (phases.of_epilogue[value] != phase) continue;
    const Instruction& instruction = stage.code[value];
    const std::string leaf =
        has_windows && divides_by_scalar(stage, instruction)
            ? join("lf_divide_often(v", instruction.args[0], ", v", instruction.args[1], ")")
            : memory.fixed_leaf(stage, instruction);
    text += definition(stage, value,
                       !leaf.empty()                      ? leaf
                       : is_fold_result(instruction.prim) ? fold_result(pass, instruction)
                                                          : spell(stage, instruction));
  }
  for (std::size_t value = 0; value < pass.body.code.size(); ++value) {
    const Instruction& step = pass.body.code[value];
    if (step.prim == Prim::segment_value && phases.of_epilogue[step.immediate] == phase)
      text += join("  if (u->phase == ", phase, ") u->v", value, " = v", step.immediate, ";\n");
  }
  return text;
}

}  // namespace

std::string epilogue_source(const Pass& pass, const Geometry& geometry, const Phases& phases,
                            const MemorySource& memory) {
  const bool has_windows = geometry.skeleton == Skeleton::windows;
  const bool has_rows = geometry.skeleton == Skeleton::rows;
  const Stage& stage = pass.epilogue;
  std::string text =
      join("LF_FN void lf_epilogue(const lf_arguments* a, const lf_states* s, lf_digits digits",
           pass.segment_rank > 0 ? ", lf_place place" : "",
           has_rows      ? ", lf_uniforms* u, bool stores"
           : has_windows ? ", lf_results* results"
                         : "",
           ") {\n");
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    const int row = pass.folds[i].digits;
    text += settle(pass, i, row < 0 ? "0" : "&" + memory.element(stage.operands[row], 0));
  }
  for (int phase = 0; phase < std::max(phases.with_folds, 1); ++phase) {
    if (phase > 0) text += join("  if (u->phase < ", phase, ") return;\n");
    text += values_of(pass, phases, memory, has_windows, phase);
  }
  if (has_rows) text += "  if (!stores) return;\n";
  for (const detail::Store& store : stage.stores) {
    for (std::size_t part = 0; part < 2 && store.values[part] >= 0; ++part) {
      text += join("  ",
                   has_windows ? join("results->y", store.operand, "_", part)
                               : memory.element(stage.operands[store.operand], part),
                   " = v", store.values[part], ";\n");
    }
  }
  return text + "}\n";
}

}  // namespace lanefold::gpu
