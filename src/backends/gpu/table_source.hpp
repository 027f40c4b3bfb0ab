// The parts of a kernel that its tables need.
#pragma once

#include <string>

#include "backends/gpu/geometry.hpp"
#include "backends/gpu/parameters.hpp"

namespace lanefold::gpu {

struct TableSource {
  std::string files;    ///< each table's own functions
  std::string runs;     ///< members of lf_runs
  std::string begin;    ///< the end of lf_begin_tables, after the uniform values
  std::string probe;    ///< statements of lf_probe
  std::string element;  ///< part of lf_element
  std::string end;      ///< the body of lf_end_tables
};

/// If it `probes`, a batch that passes lf_probe has usual rules.
TableSource table_source(const detail::Pass& pass, const Geometry& geometry,
                         const Parameters& parameters, bool probes);

}  // namespace lanefold::gpu
