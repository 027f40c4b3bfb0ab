// The short way through a tile, for a pass that tests its values and finds them all finite.
#pragma once

#include <vector>

#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/run/tile_program.hpp"
#include "planner/finite.hpp"

namespace lanefold::cpu {

/// Its folder takes the states of the whole pass's.
struct FiniteTileProgram {
  FiniteTileProgram(detail::FinitePass given, const Tiling& tiling)
      : rest(std::move(given)),
        folder(rest.pass),
        tile_program(rest.pass, rest.pass.body, rest.pass.shape, readers(), tiling) {
    for (const int value : rest.tested)
      tests.push_back(find_fold_kernels(Source::plain, rest.pass.body.code[value].type).all_finite);
  }
  FiniteTileProgram(const FiniteTileProgram&) = delete;
  FiniteTileProgram& operator=(const FiniteTileProgram&) = delete;

  /// Whether the assumption is true of the `n` elements that the tile program has computed.
  [[nodiscard]] bool holds(const Input* values, std::size_t n) const {
    for (std::size_t i = 0; i < tests.size(); ++i) {
      if (!tests[i](values[rest.tested[i]], n)) return false;
    }
    return true;
  }

  detail::FinitePass rest;
  Folder folder;
  TileProgram tile_program;
  std::vector<FiniteKernel> tests;

 private:
  [[nodiscard]] Readers readers() const {
    Readers all = folder.readers();
    all.values.insert(all.values.end(), rest.tested.begin(), rest.tested.end());
    ++all.kernels;
    return all;
  }
};

}  // namespace lanefold::cpu
