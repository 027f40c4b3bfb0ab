#include "backends/cpu/fold/row_stack.hpp"

#include <algorithm>
#include <numeric>

#include "backends/cpu/fold/fold_reductions.hpp"
#include "backends/cpu/run/own_addresses.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/stage_writer.hpp"

namespace lanefold::cpu {
namespace {

using detail::Fold;
using detail::Instruction;
using detail::Prim;

static_assert(tuning::stacked_rows < 128, "the rows' total must fit twice the bits of a term");

/// The product of this many float32 is a normal float64, unless one is 0 or not finite.
constexpr std::int64_t most_factors = 6;

bool combines(const Fold& fold, const std::vector<Instruction>& code) {
  if (fold.kind == Prim::fold_total) return itemsize(code[fold.value].type) < 8;
  if (fold.kind == Prim::fold_product) return is_from_single(code, fold.value);
  return fold.kind == Prim::fold_sum || (is_extreme(fold.kind) && !fold.indexed);
}

}  // namespace

std::int64_t RowStack::rows_for(const detail::Pass& pass, std::int64_t available) {
  const std::vector<Instruction>& code = pass.body.code;
  const auto knows_position = [&pass](const Instruction& step) {
    return step.lagging ||
           (step.prim == Prim::iota && pass.body.operands[step.immediate].strides[0] != 0);
  };
  const auto is_combined = [&](const Fold& fold) { return combines(fold, code); };
  if (pass.shape.rank() != pass.segment_rank + 1 || pass.prefix || !pass.tables.empty() ||
      !pass.body.stores.empty() || pass.folds.empty() ||
      std::ranges::any_of(code, knows_position) || !std::ranges::all_of(pass.folds, is_combined))
    return 1;
  const std::int64_t fitting = tuning::stacked_instructions / std::ssize(code);
  const bool multiplies = std::ranges::count(pass.folds, Prim::fold_product, &Fold::kind) > 0;
  return std::clamp<std::int64_t>(std::min(available, fitting), 1,
                                  multiplies ? most_factors : tuning::stacked_rows);
}

RowStack::RowStack(const detail::Pass& pass, std::int64_t rows, std::int64_t distance)
    : pass_(pass), stacked_(pass) {
  for (Fold& fold : stacked_.folds) fold.value = fold.second = -1;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::vector<int> values = add_row(row * distance);
    for (std::size_t i = 0; i < pass.folds.size(); ++i)
      stacked_.folds[i].value = add_term(pass.folds[i], values, stacked_.folds[i].value);
  }
  own_addresses::renumber(stacked_.body);
}

std::vector<int> RowStack::add_row(std::int64_t steps) {
  std::vector<std::size_t> operands(pass_.body.operands.size());
  std::iota(operands.begin(), operands.end(), 0);
  for (std::size_t& operand : operands) {
    const detail::Operand& own = pass_.body.operands[operand];
    const auto bytes = steps * own.strides[0] * static_cast<std::int64_t>(itemsize(own.type));
    if (bytes == 0) continue;
    shifted_.push_back({operand, bytes});
    operand = stacked_.body.operands.size();
    stacked_.body.operands.push_back(own);
  }
  std::vector<int> values;
  for (Instruction step : pass_.body.code) {
    if (step.prim == Prim::array) step.immediate = operands[step.immediate];
    for (std::size_t i = 0; i < step.arity(); ++i) step.args[i] = values[step.args[i]];
    values.push_back(detail::index_of(stacked_.body.code, step));
  }
  return values;
}

int RowStack::add_term(const Fold& fold, const std::vector<int>& row, int earlier) {
  DType type = pass_.body.code[fold.value].type;
  const auto apply = [&](Prim prim, int a, int b = -1) {
    return detail::StageWriter(stacked_.body).make(prim, type, a, b);
  };
  int term = row[fold.value];
  if (fold.kind == Prim::fold_total) {
    type = type == DType::bool_ ? DType::uint8 : detail::integer_of(true, 2 * itemsize(type));
    term = apply(Prim::cast, term);
  }
  if (earlier < 0) return term;
  if (fold.kind == Prim::fold_product) return apply(Prim::mul, earlier, term);
  if (!is_extreme(fold.kind)) return apply(Prim::add, earlier, term);
  const bool largest = fold.kind == Prim::fold_max;
  if (type == DType::bool_)
    return apply(largest ? Prim::bitwise_or : Prim::bitwise_and, earlier, term);
  return apply(largest ? Prim::maximum : Prim::minimum, earlier, term);
}

std::size_t RowStack::memory_bytes() const {
  return own_addresses::memory_bytes(stacked_.body.operands.size());
}

const detail::Arguments& RowStack::begin(std::byte* memory,
                                         const detail::Arguments& arguments) const {
  const detail::Arguments& own = own_addresses::begin(memory, pass_.body.operands, arguments);
  std::byte** addresses = own_addresses::in(memory);
  std::ranges::transform(shifted_, addresses + pass_.body.operands.size(),
                         [=](const Shifted& each) { return addresses[each.operand] + each.bytes; });
  return own;
}

}  // namespace lanefold::cpu
