// What Python and the command line change, so that a name of NumPy's gives NumPy's answer or an
// error that says what to write.
#include <algorithm>

#include "ir/fail.hpp"
#include "lanefold/elementwise.hpp"
#include "registry/functions.hpp"

namespace lanefold::registry {
namespace {

using detail::fail;
using Operands = Function::Operands;

Result in_c(const Function& self, Operands x, const Options& given) {
  return find_function(Dialect::c, self.name)->build(self, x, given);
}

/// An operation that goes by the name of another. Its errors name the function that was called.
Result renamed_operation(const Function& self, Operands x, const Options& /*given*/) try {
  return expression(*self.op, x);
} catch (const Error& error) {
  const std::string_view message = error.what();
  if (!message.starts_with(name(*self.op))) throw;
  fail(error.code(), self.name, message.substr(name(*self.op).size()));
}

/// Whether NumPy's dot or vdot is the sum of the broadcast product.
bool is_numpys_product(Stat stat, const AnyExpr& a, const AnyExpr& b) {
  if (stat == Stat::dot) return a.shape() == b.shape() && a.rank() <= 1;
  // Shapes that broadcast pair their elements in row-major order if they agree from the last axis.
  bool agrees = a.size() == b.size();
  for (int back = 1; back <= std::min(a.rank(), b.rank()); ++back)
    agrees = agrees && a.shape()[a.rank() - back] == b.shape()[b.rank() - back];
  return agrees;
}

Result product(const Function& self, Operands x, const Options& given) {
  const bool has_axis = given.axis || given.none.contains(Option::axis);
  if (!has_axis && !is_numpys_product(*self.stat, x[0], x[1])) {
    fail(ErrorCode::shape, self.name, " of shapes ", x[0].shape(), " and ", x[1].shape(),
         " sums the broadcast product, unlike NumPy's; give axis=, or axis=None for all axes");
  }
  return in_c(self, x, given);
}

Result unambiguous_copy_if(const Function& self, Operands x, const Options& given) {
  if (x[1].rank() > 1 && x[1].rank() < x[0].rank()) {
    fail(ErrorCode::shape, "copy_if: a mask of shape ", x[1].shape(),
         " could mean the first or the last axes of shape ", x[0].shape(),
         "; give it one axis, or as many as x has");
  }
  return in_c(self, x, given);
}

Result nonzero_of_one_axis(const Function& self, Operands x, const Options& given) {
  if (x[0].rank() > 1) {
    fail(ErrorCode::shape, "nonzero takes one axis, not shape ", x[0].shape(),
         "; flatnonzero gives flat indices");
  }
  return in_c(self, x, given);
}

void follow_numpy(Function& function) {
  if (function.op && detail::numpy_meaning(*function.op) != function.op) {
    function.op = detail::numpy_meaning(*function.op);
    function.summary = summary(*function.op);
    function.build = renamed_operation;
  } else if (function.stat == Stat::dot || function.stat == Stat::vdot) {
    Parameter& axis = *std::ranges::find(function.parameters, Option::axis, &Parameter::option);
    axis.fallback = unstated;
    axis.summary =
        "the axis or axes to reduce, or None for all. It must be given wherever NumPy's function "
        "of this name is not the sum of the broadcast product";
    function.build = product;
  } else if (function.name == "copy_if") {
    function.restriction = "a mask with several axes must have as many as x";
    function.build = unambiguous_copy_if;
  } else if (function.name == "nonzero") {
    function.restriction = "the mask must have one axis; flatnonzero takes any number";
    function.build = nonzero_of_one_axis;
  }
}

}  // namespace

std::vector<Function> numpy_functions() {
  std::vector<Function> all = c_functions();
  std::ranges::for_each(all, follow_numpy);
  return all;
}

}  // namespace lanefold::registry
