// Folds that give each element of a tile to a state of its own. They leave the padding out.
#pragma once

#include <cstdint>

#include "cpu/kernel.hpp"
#include "plan/pass.hpp"

namespace lanefold::cpu {

/// Many states of fold/states.h, with an array for each of their 8-byte members.
struct Words {
  std::uint64_t* first;
  std::size_t pitch;

  template <class T>
  [[nodiscard]] T* at(std::size_t word) const {
    return reinterpret_cast<T*>(first + word * pitch);
  }
};

struct ColumnKernels {
  std::size_t words;
  /// `in` has the terms, and the mask or the second operand. A line's positions come in order, with
  /// no gap.
  void (*add)(Words states, const Input* in, std::size_t n, std::int64_t position);
  void (*value)(Words states, std::size_t n, void* out);
  void (*residue)(Words states, std::size_t n, void* out) = nullptr;
  void (*factor)(Words states, std::size_t n, void* out) = nullptr;
};

ColumnKernels find_column_kernels(const detail::Fold& fold, DType term);

}  // namespace lanefold::cpu
