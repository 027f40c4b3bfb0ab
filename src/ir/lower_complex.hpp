// The math functions of complex floats, as functions of their parts. Infinities, NaN and the signs
// of zeros are as in C, except in `pow`, which follows NumPy.
#pragma once

#include "ir/convert.hpp"
#include "ir/graph.hpp"

namespace lanefold::detail {

Parts complex_exp(const Parts& z);
Parts complex_log(const Parts& z);
Parts complex_sqrt(const Parts& z);
/// Of two numbers of one type. `given` is the exponent before it was converted to that.
Ref complex_pow(const Ref& base, const Ref& exponent, const Ref& given);

}  // namespace lanefold::detail
