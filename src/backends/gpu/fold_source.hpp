// The generated part of a kernel's folds. See portable/sinks/README.md.
#pragma once

#include <string>
#include <vector>

#include "backends/gpu/geometry.hpp"
#include "backends/gpu/pairs/pairs.hpp"
#include "planner/finite.hpp"

namespace lanefold::gpu {

struct FoldSource {
  std::string probe;                 ///< statements of lf_probe
  std::string files;                 ///< each fold's own functions
  std::string runs;                  ///< members of lf_runs
  std::string begin;                 ///< the end of lf_begin
  std::vector<std::string> element;  ///< part of lf_element, for each phase
  std::string flush;                 ///< the body of lf_flush
  std::string states;                ///< lf_states and its functions
};

/// If it `probes`, a batch that passes lf_probe has only usual terms for the scaled folds.
FoldSource fold_source(const detail::Pass& pass, const Geometry& geometry, const Pairing& pairing,
                       const std::optional<detail::FinitePass>& finite, bool probes);

/// What the epilogue starts with, if the fold is exact. `row` is the address for its digits, or 0.
std::string settle(const detail::Pass& pass, std::size_t fold, std::string_view row);

/// The epilogue's expression for what an instruction reads from a fold or a selection.
std::string fold_result(const detail::Pass& pass, const detail::Instruction& result);

}  // namespace lanefold::gpu
