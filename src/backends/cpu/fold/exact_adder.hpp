// An exact fold, tile by tile: in vectors where the terms' range allows, and else one at a time.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/fold/exact_kernels.hpp"
#include "backends/cpu/fold/exact_singles.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

struct ExactState {
  void start();
  void merge(const ExactState& other);

  scalar::lf_exact total;
  std::int64_t uncarried;  ///< at least the terms that `total` has taken since it was carried
  // What suited the last tile, and is tried first on the next. It affects only the speed.
  std::size_t kernel;
  int top;  ///< the terms are taken to be below 2^top
};

class ExactAdder {
 public:
  ExactAdder(const detail::Stage& body, const detail::Fold& fold);

  /// `values` has a tile for each instruction.
  void add(ExactState& state, const Input* values, std::size_t n) const;

 private:
  /// `n` is a multiple of `tile_padding`.
  void add_whole(ExactState& state, const Input* in, std::size_t n) const;
  void extract(const ExactState& state, const Input* in, std::size_t n, Extraction& out) const;
  void deposit(ExactState& state, const Extraction& found) const;
  [[nodiscard]] int parts() const { return terms_ == ExactTerms::float64_products ? 2 : 1; }

  std::array<int, 2> operands_;
  ExactTerms terms_;
  std::span<const ExactKernel> kernels_;
  ExactSingles singles_;
};

}  // namespace lanefold::cpu
