// The short way through a tile, for a pass that tests its values and finds them all finite.
#pragma once

#include <vector>

#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/interpreter/tape.hpp"
#include "planner/finite.hpp"

namespace lanefold::cpu {

/// Its folder takes the states of the whole pass's.
struct FiniteTape {
  FiniteTape(detail::FinitePass given, const Pace& pace)
      : rest(std::move(given)),
        folder(rest.pass),
        tape(rest.pass, rest.pass.body, rest.pass.shape, readers(), pace) {
    for (const int value : rest.tested)
      tests.push_back(find_fold_kernels(Source::plain, rest.pass.body.code[value].type).all_finite);
  }
  FiniteTape(const FiniteTape&) = delete;
  FiniteTape& operator=(const FiniteTape&) = delete;

  /// Whether the assumption is true of the `n` elements that the tape has computed.
  [[nodiscard]] bool holds(const Input* values, std::size_t n) const {
    for (std::size_t i = 0; i < tests.size(); ++i) {
      if (!tests[i](values[rest.tested[i]], n)) return false;
    }
    return true;
  }

  detail::FinitePass rest;
  Folder folder;
  Tape tape;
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
