// The digits of exact sums (portable/exact.h) as an int64 array with a row for each segment. It is
// far too long for an epilogue, so adding and reading such arrays are small passes of their own.
//
// The digits are nearly carried: each is within 2^31 + 1 of 0. That is enough for the highest one
// to outweigh all the others, and unlike a full carry it takes no loop.
#pragma once

#include "ir/graph.hpp"

namespace lanefold::detail {

/// Of a Prim::fold_exact.
Ref digits_of(const Ref& fold);

Ref add_digits(const Ref& a, const Ref& b);

/// What serves as Prim::value and Prim::scale, in the shape of the fold's results.
Ref value_of_digits(const Ref& digits, const Shape& results);
Ref scale_of_digits(const Ref& digits, const Shape& results);

}  // namespace lanefold::detail
