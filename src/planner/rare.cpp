#include "planner/rare.hpp"

namespace lanefold::detail {

std::vector<int> body_results(const Pass& pass) {
  std::vector<int> values;
  const auto add = [&values](const auto& more) {
    values.insert(values.end(), more.begin(), more.end());
  };
  for (const Store& store : pass.body.stores) add(store.values);
  for (const Fold& fold : pass.folds) add(std::array{fold.value, fold.second});
  for (const Table& table : pass.tables)
    add(std::array{table.value, table.parameters[0], table.parameters[1], table.row});
  if (pass.grouping) values.push_back(pass.grouping->label);
  if (pass.ordering) add(std::array{pass.ordering->value, pass.ordering->mask});
  if (!pass.prefix) return values;
  add(std::array{pass.prefix->term, pass.prefix->init});
  for (const Target& target : pass.prefix->targets) add(target.values);
  return values;
}

std::vector<bool> rare_values(const Stage& stage, std::span<const int> results) {
  std::vector<bool> rare(stage.code.size(), true);
  for (const int value : results) {
    if (value >= 0) rare[value] = false;
  }
  for (std::size_t value = stage.code.size(); value-- > 0;) {
    const Instruction& step = stage.code[value];
    if (step.arity() == 0) rare[value] = false;
    const std::size_t needed = step.prim == Prim::mostly ? 2 : step.arity();
    for (std::size_t i = 0; !rare[value] && i < needed; ++i) rare[step.args[i]] = false;
  }
  return rare;
}

}  // namespace lanefold::detail
