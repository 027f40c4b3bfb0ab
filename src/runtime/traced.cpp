#include "lanefold/algorithm/traced.hpp"

#include <algorithm>
#include <array>

#include "ir/fail.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

/// Whether two graphs do the same to the same leaves. `model` is shallow, which bounds the descent.
bool same_graph(const Node* model, const Node* other) {
  if (model == other) return true;
  if (model->prim != other->prim || model->type != other->type || model->arity != other->arity) {
    return false;
  }
  if (model->prim == Prim::literal) return as_scalar(*model).bits == as_scalar(*other).bits;
  return model->arity > 0 && std::equal(model->args.begin(), model->args.begin() + model->arity,
                                        other->args.begin(), same_graph);
}

}  // namespace

Op recognise_operator(const AnyExpr& result, const AnyExpr& a, const AnyExpr& b) {
  for (const Op op : {Op::add, Op::mul, Op::minimum, Op::maximum}) {
    if (!result_type(op, a.dtype())) continue;
    for (const auto& operands : {std::array{a, b}, std::array{b, a}}) {
      const AnyExpr model = expression(op, operands);
      if (same_graph(Access::node(model).get(), Access::node(result).get())) return op;
    }
  }
  fail(ErrorCode::invalid_argument,
       "under on(stream), the operator of a reduction or a scan must be a + b, a * b, "
       "minimum(a, b) or maximum(a, b) in ",
       a.dtype(), "; par and cuda::on take any other");
}

}  // namespace lanefold::detail
