// The generated part of a kernel with a scan or with selections. See cuda/chain.cuh and
// opencl/chain.cl.
#pragma once

#include <string>

#include "gpu/geometry.hpp"
#include "gpu/parameters.hpp"

namespace lanefold::gpu {

struct ChainSource {
  std::string outputs;  ///< members of lf_outputs
  std::string element;  ///< the end of lf_element
  std::string functions;
};

ChainSource chain_source(const detail::Pass& pass, const Geometry& geometry,
                         const Parameters& parameters, const Alignment& aligned);

}  // namespace lanefold::gpu
