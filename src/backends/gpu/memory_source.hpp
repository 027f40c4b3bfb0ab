// The generated part of a kernel's loads and stores. See kernels/memory.h.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "backends/gpu/parameters.hpp"
#include "backends/gpu/phases.hpp"
#include "backends/gpu/variant.hpp"

namespace lanefold::gpu {

class MemorySource {
 public:
  MemorySource(const detail::Pass& pass, const Geometry& geometry, const Parameters& parameters,
               const Variant& variant, const Phases& phases);

  /// One part of the element at `place`, to read or to assign to.
  [[nodiscard]] std::string element(const detail::Operand& operand, std::size_t part) const;
  [[nodiscard]] std::string offset(const detail::Operand& operand,
                                   std::string_view suffix = "") const;

  /// The expression of a leaf that is the same for every element, or is the epilogue's; empty for
  /// any other instruction.
  [[nodiscard]] std::string fixed_leaf(const detail::Stage& stage,
                                       const detail::Instruction& leaf) const;
  /// The expression in lf_element of an array or an iota that varies.
  std::string leaf(const detail::Instruction& leaf);
  /// The words in lf_element that hold the lanes of such an array; empty if they are not packed.
  std::string packed(const detail::Instruction& leaf);
  /// Gives the statements of lf_element that put the store's values in lf_outputs.
  std::string add_store(const detail::Store& store);

  [[nodiscard]] const std::string& inputs() const { return inputs_; }    ///< of lf_inputs
  [[nodiscard]] const std::string& outputs() const { return outputs_; }  ///< of lf_outputs
  /// lf_store, and the functions that the pass's skeleton loads with.
  [[nodiscard]] std::string functions() const;

 private:
  [[nodiscard]] std::string address(const detail::Operand& operand) const;
  [[nodiscard]] std::string step(const detail::Operand& operand, int axis = -1) const;
  /// The arguments of lf_read and lf_write after the first.
  [[nodiscard]] std::string transfer(std::size_t index, bool before = false) const;
  /// Whether `place` is not the first of its segment.
  [[nodiscard]] std::string follows_an_element() const;
  [[nodiscard]] bool is_turned(const detail::Instruction& leaf) const;

  /// Whether rows move it through local memory.
  [[nodiscard]] bool is_staged(const detail::Operand& operand) const;
  /// Its word and the size of an element, as the arguments of a macro.
  [[nodiscard]] std::string listed(const detail::Operand& operand) const;
  [[nodiscard]] std::string narrowed_in_twos(const detail::Store& store, const std::string& name);

  /// Declares and loads a member of lf_inputs, the first time that it is asked for.
  std::string input(const detail::Instruction& leaf, bool before);
  void add_turned(std::size_t index, const std::string& name);

  const detail::Pass& pass_;
  const Geometry& geometry_;
  const Parameters& parameters_;
  const Variant& variant_;
  const Phases& phases_;

  std::set<std::string> loaded_;
  std::string ask_;
  std::string inputs_, outputs_;
  // Bodies of the functions.
  std::string load_, store_;
  std::string load_row_, load_column_;        // of tiles
  std::string load_streamed_, load_cached_;   // of rows
  std::string staged_loads_, staged_stores_;  ///< lists for macros of rows
};

}  // namespace lanefold::gpu
