// Indexing, and the methods that give views, for `Expr` and for `Array`.
#pragma once

#include "values.hpp"

namespace lanefold::python {

/// NumPy's basic indexing. An array gives an array.
AnyExpr indexed(const AnyExpr& x, nb::handle key);

/// Whether an item of the key is an array with axes. With `of_booleans`, only a mask counts.
bool has_array(nb::handle key, bool of_booleans);

void define_views(nb::class_<PyExpr>& type);
void define_views(nb::class_<PyArray, PyExpr>& type);

}  // namespace lanefold::python
