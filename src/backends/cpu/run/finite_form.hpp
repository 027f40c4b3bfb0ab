#pragma once

#include "planner/finite.hpp"

namespace lanefold::cpu {

/// `assume_finite`, less the work that this leaves idle: trips through 16 bits, scaling against
/// overflow, and second widenings. Its values have other numbers, and the same bits.
std::optional<detail::FinitePass> finite_form(const detail::Pass& pass);

}  // namespace lanefold::cpu
