#include "ir/fail.hpp"
#include "planner/pass.hpp"
#include "planner/sliding.hpp"

namespace lanefold::detail {
namespace {

std::string describe(const Operand& operand) {
  std::string place =
      operand.is_temporary ? join("scratch+", operand.index) : join("array ", operand.index);
  if (operand.offset != 0) place += join(" from element ", operand.offset);
  return operand.strides.rank() == 0 ? place : join(place, " strides ", operand.strides);
}

std::string describe(const Stage& stage, const Instruction& instruction, char prefix) {
  const std::uint64_t immediate = instruction.immediate;
  const char* lag = instruction.lagging ? "previous " : "";
  const Prim prim = instruction.prim;
  if (prim == Prim::array) {
    const Operand& operand = stage.operands[immediate];
    const char* part = !is_pair(operand.type) ? "" : instruction.part == 0 ? "real " : "imag ";
    return join("load ", lag, part, describe(operand));
  }
  if (prim == Prim::iota) return join(lag, "iota strides ", stage.operands[immediate].strides);
  if (prim == Prim::address) {
    Operand operand = stage.operands[immediate];
    operand.strides = {};
    return "address of " + describe(operand);
  }
  if (prim == Prim::constant) return join("scalar ", immediate);
  if (prim == Prim::length) return join(immediate);
  if (prim == Prim::segment_value) return join("s", immediate, " of its segment");
  if (prim == Prim::literal) return to_string(Number::load(instruction.type, &immediate));
  std::string text(prim_name(instruction.prim));
  if (is_fold_result(instruction.prim) && instruction.prim != Prim::kept)
    text += join(" f", immediate);
  for (std::size_t i = 0; i < instruction.arity(); ++i) {
    text += join(" ", std::string(1, prefix), instruction.args[i]);
  }
  return text;
}

std::string describe(const Stage& stage, char prefix) {
  const std::string value(1, prefix);
  std::string text;
  for (std::size_t i = 0; i < stage.code.size(); ++i) {
    text += join("  ", value, i, ": ", stage.code[i].type, " = ",
                 describe(stage, stage.code[i], prefix), "\n");
  }
  for (const Store& store : stage.stores) {
    text += join("  store ", value, store.values[0]);
    if (store.values[1] >= 0) text += join(", ", value, store.values[1]);
    text += join(" to ", describe(stage.operands[store.operand]), "\n");
  }
  return text;
}

std::string describe(const Prefix& prefix) {
  std::string text;
  for (const Target& target : prefix.targets) {
    text += prefix.selects ? join("  select v", target.values[0], " where v", prefix.term)
                           : join(prefix.exclusive ? "  exclusive" : "  inclusive", " scan by ",
                                  name(prefix.op), " of v", prefix.term, " from v", prefix.init);
    text += join(" to ", describe(target.operand), "\n");
  }
  return text;
}

std::string describe(const Ordering& ordering, const Stage& epilogue) {
  std::string text =
      join(ordering.levels >= 0 ? join("  neighbours of ", ordering.length, " levels in")
                                : join("  first ", ordering.length,
                                       ordering.descending ? " in descending" : " in", " order of"),
           " v", ordering.value, ordering.mask >= 0 ? join(" where v", ordering.mask) : "", "\n");
  const auto add = [&](const char* what, const ListTarget& target) {
    if (target.operand >= 0)
      text += join("  store ", what, " to ", describe(epilogue.operands[target.operand]), "\n");
  };
  add("values", ordering.values);
  add(ordering.levels >= 0 ? "counts" : "indices", ordering.indices);
  return text;
}

}  // namespace

std::string explain(const Schedule& schedule, std::span<const std::string> methods) {
  std::string text;
  std::vector<std::span<const Pass>> batches = schedule.batches();
  for (std::size_t index = 0; index < batches.size(); ++index) {
    const Pass& pass = batches[index].front();
    text += join("pass ", index + 1, " of ", batches.size(), ", over ", pass.shape,
                 pass.segment_rank > 0 ? join(" in ", pass.segments(), " segments") : "",
                 pass.grouping ? join(" by ", pass.grouping->count, " groups",
                                      pass.grouping->label < 0 ? " with sorted labels"
                                                               : join(" v", pass.grouping->label))
                               : "",
                 sliding_of(pass) ? " that slide" : "", pass.gather ? " in the selected rows" : "",
                 pass.phases > 1 ? join(" and ", pass.phases, " phases") : "",
                 pass.batch > 1 ? join(" and ", pass.batch - 1, " more sets of arrays") : "",
                 methods.empty() ? "" : join(", ", methods[index]), "\n");
    text += describe(pass.body, 'v');
    for (std::size_t i = 0; i < pass.folds.size(); ++i) {
      const Fold& fold = pass.folds[i];
      constexpr std::array joined_by{"",         " times v",         " minus v", " plus i times v",
                                     " where v", " times 4 to the v"};
      const Other other = is_described(fold.kind) ? fold_info(fold.kind).other : Other::factor;
      text += join(
          "  f", i, " = ", prim_name(fold.kind), " v", fold.value,
          fold.second >= 0 ? join(joined_by[static_cast<std::size_t>(other)], fold.second) : "",
          fold.indexed ? " with index" : "",
          pass.phases > 1 ? join(" in phase ", fold.phase + 1) : "", "\n");
      if (fold.digits >= 0)
        text += join("  store digits f", i, " to ", describe(pass.epilogue.operands[fold.digits]),
                     "\n");
    }
    for (const Table& table : pass.tables) {
      text += join("  ", prim_name(table.kind), " v", table.value, " in ", table.slots, " bins to ",
                   describe(pass.body.operands[table.target]), "\n");
    }
    if (pass.prefix) text += describe(*pass.prefix);
    if (pass.ordering) text += describe(*pass.ordering, pass.epilogue);
    text += describe(pass.epilogue, 's');
  }
  return text;
}

}  // namespace lanefold::detail
