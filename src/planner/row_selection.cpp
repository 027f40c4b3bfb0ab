#include "planner/row_selection.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "planner/stage_writer.hpp"

namespace lanefold::detail {
namespace {

/// What the `roots` need of the stage, with no stores. They get their new numbers.
Stage needed_for(const Stage& stage, const std::vector<int*>& roots) {
  Stage part;
  std::vector<int> copies(stage.code.size(), -1);
  for (int* root : roots)
    *root = StageWriter(part).copy(
        stage, *root, copies, [](int /*value*/) { return -1; }, std::identity());
  return part;
}

bool splits(const Pass& pass) {
  if (row_axes(pass) != 1 || pass.body.lags()) return false;
  const std::int64_t room = element_count(pass.prefix->targets.front().shape);
  std::size_t bytes = 0;
  for (const Target& target : pass.prefix->targets) {
    if (target.shape != Shape(room) || target.operand.strides[0] != 1) return false;
    bytes += itemsize(target.operand.type);
  }
  return room % (pass.count() / pass.shape[0]) == 0 && mask_deserves_pass(pass.shape, bytes, false);
}

/// How many rows' numbers the gather can use. It is at least 1, so that they have an address.
std::int64_t numbered_rows(const Pass& given) {
  const std::int64_t room = given.prefix->targets.front().shape[0];
  return std::clamp<std::int64_t>(room / (given.count() / given.shape[0]), 1, given.shape[0]);
}

/// It has the selection's epilogue, and also stores how many elements the gather is to write.
Pass numbering(const Pass& given, std::size_t rows, std::size_t count) {
  Pass pass;
  pass.shape = {given.shape[0]};
  Prefix& prefix = pass.prefix.emplace(Prefix{.selects = true, .term = given.prefix->term});
  pass.body = needed_for(given.body, {&prefix.term});
  for (Operand& operand : pass.body.operands) operand.strides = {operand.strides[0]};
  StageWriter body(pass.body);
  const Operand numbers{true, rows, DType::int64, {1}};
  const auto iota = static_cast<std::uint64_t>(body.add(numbers));
  const int number = body.add({.prim = Prim::iota, .type = DType::int64, .immediate = iota});
  prefix.targets.push_back({numbers, {numbered_rows(given)}, {number, -1}});

  StageWriter epilogue(pass.epilogue);
  const auto length = [&epilogue](std::int64_t value) {
    return epilogue.add({.prim = Prim::length,
                         .type = DType::int64,
                         .immediate = static_cast<std::uint64_t>(value)});
  };
  const int kept_rows = epilogue.make(Prim::kept, DType::int64, -1);
  const int kept = epilogue.apply(Prim::mul, kept_rows, length(given.count() / given.shape[0]));
  const int written =
      epilogue.apply(Prim::minimum, kept, length(given.prefix->targets.front().shape[0]));
  const auto stand_in = [&](int value) {
    return given.epilogue.code[value].prim == Prim::kept ? kept : -1;
  };
  std::vector<int> copies(given.epilogue.code.size(), -1);
  for (Store store : given.epilogue.stores) {
    for (int& value : store.values)
      value = epilogue.copy(given.epilogue, value, copies, stand_in, std::identity());
    epilogue.store(given.epilogue.operands[store.operand], store.values);
  }
  epilogue.store({true, count, DType::int64, {}}, {written, -1});
  return pass;
}

Pass gathering(const Pass& given, std::size_t rows, std::size_t count) {
  std::vector<Target> targets = given.prefix->targets;
  std::vector<int*> values;
  for (Target& target : targets)
    values.insert(values.end(), {&target.values[0], &target.values[1]});
  Pass pass;
  pass.shape = given.shape;
  pass.body = needed_for(given.body, values);
  StageWriter body(pass.body);
  for (Target& target : targets) {
    target.operand.strides = Layout::row_major(pass.shape).strides;
    body.store(target.operand, target.values);
  }
  const Strides none = Layout{}.broadcast_to(pass.shape).strides;
  pass.gather = {body.add(Operand{true, rows, DType::int64, none}),
                 body.add(Operand{true, count, DType::int64, none})};
  return pass;
}

}  // namespace

int row_axes(const Pass& pass) {
  if (!pass.prefix || !pass.prefix->selects || !pass.folds.empty() || !pass.body.stores.empty() ||
      pass.count() == 0)
    return 0;
  std::vector<int> ranks;
  for (const Instruction& step : pass.body.code) {
    int rank = step.lagging ? pass.shape.rank() : 1;
    for (std::size_t i = 0; i < step.arity(); ++i) rank = std::max(rank, ranks[step.args[i]]);
    for (int axis = rank; has_operand(step) && axis < pass.shape.rank(); ++axis) {
      if (pass.body.operands[step.immediate].strides[axis] != 0) rank = axis + 1;
    }
    ranks.push_back(rank);
  }
  return ranks[pass.prefix->term] < pass.shape.rank() ? ranks[pass.prefix->term] : 0;
}

bool mask_deserves_pass(const Shape& shape, std::size_t element_bytes, bool on_host) {
  // On a CPU, shorter rows share their cache lines. A GPU selects far more slowly than it gathers:
  // with rows of 3 floats, an H200 gains 50% if 2% are kept, and loses 15% if nearly all are.
  const std::size_t shortest_row_bytes = on_host ? 64 : 12;
  // A smaller pass is over before another could start.
  constexpr std::int64_t fewest_elements = 1 << 15;
  const std::int64_t count = element_count(shape);
  return shape.rank() > 1 && count >= fewest_elements &&
         static_cast<std::size_t>(count / shape[0]) * element_bytes >= shortest_row_bytes;
}

void split_row_selections(std::vector<Pass>& passes, std::vector<Temporary>& temporaries) {
  if (std::ranges::none_of(passes, splits)) return;
  for (Pass& pass : std::exchange(passes, {})) {
    if (!splits(pass)) {
      passes.push_back(std::move(pass));
      continue;
    }
    const std::size_t rows = temporaries.size();
    temporaries.push_back({DType::int64, Layout::row_major({numbered_rows(pass)})});
    temporaries.push_back({DType::int64, {}});
    passes.push_back(numbering(pass, rows, rows + 1));
    passes.push_back(gathering(pass, rows, rows + 1));
  }
}

}  // namespace lanefold::detail
