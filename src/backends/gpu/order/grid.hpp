// The launches of an ordering.
#pragma once

#include <memory>

#include "backends/gpu/launches.hpp"

namespace lanefold::gpu {

std::unique_ptr<Launches> order_launches(const detail::Pass& pass, const Geometry& geometry,
                                         int multiprocessors);

}  // namespace lanefold::gpu
