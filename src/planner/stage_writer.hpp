// Adds instructions and operands to a stage, unless it has them already.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "planner/pass.hpp"

namespace lanefold::detail {

/// Whether the instruction's immediate is an operand.
inline bool has_operand(const Instruction& step) {
  return step.prim == Prim::array || step.prim == Prim::iota || step.prim == Prim::address;
}

/// The index of `item` in `all`, where it is added if it is new.
template <class T>
int index_of(std::vector<T>& all, const T& item) {
  const auto index = std::ranges::find(all, item) - all.begin();
  if (index == std::ssize(all)) all.push_back(item);
  return static_cast<int>(index);
}

/// Puts the value `replace(step)` in the place of each step, whose operands are new values.
/// Gives those values.
template <class Replace>
std::vector<int> rewrite(Stage& stage, const Replace& replace) {
  std::vector<int> values;
  const auto renumber = [&values](int& value) { value = value < 0 ? value : values[value]; };
  for (Instruction step : std::exchange(stage.code, {})) {
    std::ranges::for_each(step.args, renumber);
    values.push_back(replace(step));
  }
  for (Store& store : stage.stores) std::ranges::for_each(store.values, renumber);
  return values;
}

class StageWriter {
 public:
  /// `stage` outlives it.
  explicit StageWriter(Stage& stage) : stage_(stage) {}

  [[nodiscard]] Instruction operator[](int value) const { return stage_.code[value]; }
  [[nodiscard]] std::size_t size() const { return stage_.code.size(); }
  [[nodiscard]] DType type_of(int value) const { return stage_.code[value].type; }

  int add(const Instruction& step) { return index_of(stage_.code, step); }
  int add(const Operand& operand) { return index_of(stage_.operands, operand); }

  int make(Prim prim, DType type, int a, int b = -1, int c = -1) {
    return add({.prim = prim, .type = type, .args = {a, b, c}});
  }
  /// With the type of its last operand.
  int apply(Prim prim, int a, int b = -1, int c = -1) {
    return make(prim, type_of(c >= 0 ? c : b >= 0 ? b : a), a, b, c);
  }
  int test(Prim prim, int a, int b) { return make(prim, DType::bool_, a, b); }
  int cast(int value, DType type) {
    return type_of(value) == type ? value : make(Prim::cast, type, value);
  }
  /// `type` is float32, float64, or an integer that holds the value.
  int literal(double value, DType type = DType::float64) {
    return add({.prim = Prim::literal,
                .type = type,
                .immediate = type == DType::float64 ? std::bit_cast<std::uint64_t>(value)
                             : type == DType::float32
                                 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                 : static_cast<std::uint64_t>(value)});
  }
  int load(const Operand& operand) {
    return add({.prim = Prim::array,
                .type = operand.type,
                .immediate = static_cast<std::uint64_t>(add(operand))});
  }
  void store(const Operand& operand, std::array<int, 2> values) {
    stage_.stores.push_back({add(operand), values});
  }

  /// Copies a value of another stage, with all that it needs; -1 gives -1. `copies` has the values
  /// that are here already, and -1 for the others. `stand_in(value)` may give one to take a value's
  /// place, and `adapt(operand)` gives an operand as this stage is to have it.
  template <class StandIn, class Adapt>
  int copy(const Stage& from, int root, std::span<int> copies, const StandIn& stand_in,
           const Adapt& adapt) {
    if (root < 0) return root;
    // Chains can be too long for recursion.
    for (std::vector waiting{root}; !waiting.empty();) {
      const int value = waiting.back();
      Instruction step = from.code[value];
      if (copies[value] < 0) copies[value] = stand_in(value);
      const std::span args = std::span(step.args).first(copies[value] < 0 ? step.arity() : 0);
      const auto missing = std::ranges::find_if(args, [=](int arg) { return copies[arg] < 0; });
      if (missing != args.end()) {
        waiting.push_back(*missing);
        continue;
      }
      waiting.pop_back();
      if (copies[value] >= 0) continue;
      for (int& arg : args) arg = copies[arg];
      if (has_operand(step)) step.immediate = add(adapt(from.operands[step.immediate]));
      copies[value] = add(step);
    }
    return copies[root];
  }

 private:
  Stage& stage_;
};

}  // namespace lanefold::detail
