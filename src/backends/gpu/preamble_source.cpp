#include "backends/gpu/preamble_source.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"

namespace lanefold::gpu {

using detail::Instruction;
using detail::join;
using detail::Pass;
using detail::Prim;
using detail::Stage;

std::string skeleton_settings(const Pass& pass, const Geometry& geometry,
                              const Parameters& parameters, const Phases& phases) {
  std::string text = macros({
      {"THREADS", geometry.threads},
      {"RESIDENT_GROUPS", geometry.resident},
      {"WIDTH", geometry.width},
      {"DEPTH", geometry.depth},
      {"ROWS_PER_THREAD", geometry.rows_per_thread},
      {"LOADS", geometry.loads},
      {"SEGMENT_RUN", geometry.run},
      {"RANK", pass.shape.rank()},
      {"SEGMENT_RANK", pass.segment_rank},
      {"SHORT_OFFSETS", has_short_offsets(pass) ? 1 : 0},
      {"HAS_FOLDS", pass.folds.empty() ? 0 : 1},
      {"PAIRS", geometry.pairs ? 1 : 0},
      {"EXACT_FOLDS", pass.exact_folds()},
      {"DIGIT_COPIES", geometry.copies},
      {"TABLES", static_cast<int>(pass.tables.size())},
      {"TABLE_COUNTERS", geometry.table_counters},
      {"CLUSTER", geometry.cluster},
      {"TAKES_TURNS", geometry.takes_turns ? 1 : 0},
      {"WORDS", static_cast<int>(parameters.size())},
      {"COUNT_WORD", Parameters::count_word},
      {"SCRATCH_WORD", Parameters::scratch_word},
      {"TICKET_WORD", Parameters::ticket_word},
      {"PREFIX_WORD", Parameters::prefix_word},
      {"AXES_WORD", Parameters::axes_word},
  });
  if (pass.gather) {
    const auto word = [&](int operand) {
      return static_cast<int>(parameters.word_of(pass.body.operands[operand]));
    };
    text += macros({{"GATHERED_ROWS_WORD", word(pass.gather->rows)},
                    {"GATHERED_COUNT_WORD", word(pass.gather->count)}});
  }
  if (geometry.fixed_length > 0) {
    text += macros({{"FIXED_LENGTH", geometry.fixed_length},
                    {"SUBGROUP_BITS", std::countr_zero<unsigned>(geometry.subgroup)}});
  }
  if (geometry.skeleton == Skeleton::windows) text += macros({{"SLIDING_AXIS", geometry.row_axis}});
  if (geometry.skeleton == Skeleton::rows) {
    text += macros({{"SUBGROUP", geometry.subgroup},
                    {"STAGED_BYTES", geometry.staged_bytes},
                    {"PEELS", geometry.peels ? 1 : 0},
                    {"HELD", geometry.holds_rows ? 1 : 0},
                    {"PHASES", pass.phases},
                    {"FOLD_PHASES", phases.with_folds}});
  } else if (geometry.skeleton == Skeleton::tiles) {
    text += macros({{"COLUMNS", geometry.columns},
                    {"WARP_COLUMNS", geometry.warp_columns},
                    {"ROW_AXIS", geometry.row_axis},
                    {"DEPTH_AXIS", geometry.depth_axis},
                    {"TILES_WORD", static_cast<int>(parameters.tiles_word())},
                    {"INDEXED", std::ranges::any_of(pass.folds, &detail::Fold::indexed) ? 1 : 0}});
  }
  // A paired extreme joins its float64 run at the end.
  if (geometry.skeleton == Skeleton::tiles || geometry.pairs) text += macros({{"UNORDERED", 1}});
  if (pass.segment_rank > 0 || geometry.is_stepped())
    text += macros({{"LAUNCH_WORD", static_cast<int>(parameters.launch_word())}});
  return text;
}

std::string row_lists(const Pass& pass, const Phases& phases) {
  std::string text = "#define LF_EACH_PHASE(X)";
  for (int phase = 0; phase < pass.phases; ++phase) text += join(" X(", phase, ")");
  text += "\n#define LF_EACH_SEGMENT_VALUE(X)";
  for (std::size_t value = 0; value < pass.body.code.size(); ++value) {
    const Instruction& step = pass.body.code[value];
    if (step.prim == Prim::segment_value)
      text += join(" X(", type_name(step.type), ", v", value, ", ",
                   phases.of_epilogue[step.immediate], ")");
  }
  return text + "\n";
}

std::string library(const Pass& pass) {
  std::map<std::string, DType> types;
  bool halves = false;
  bool indexes = false;
  // A selection counts in these.
  if (pass.prefix) types.emplace("i64", DType::int64);
  for (const Stage* stage : {&pass.body, &pass.epilogue}) {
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
  const bool exact = pass.exact_folds() > 0;
  const bool has_wide = types.erase("wide") > 0 || exact;
  const bool has_sinks = has_wide || !pass.folds.empty() || !pass.tables.empty();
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

}  // namespace lanefold::gpu
