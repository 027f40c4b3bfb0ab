#include "stats/groups.hpp"

#include "ir/fail.hpp"
#include "ir/indexing.hpp"
#include "ir/lower.hpp"
#include "ir/views.hpp"

namespace lanefold::detail {
namespace {

/// As int32, with an error for any that is not -1 and not below `count`.
Ref checked_labels(const Ref& labels, std::int64_t count) {
  const bool is_narrow = itemsize(labels->type) < 4 || labels->type == DType::int32;
  const Ref value = convert(labels, is_narrow ? DType::int32 : DType::int64);
  if (!is_signed(labels->type))
    return convert(checked(value, count, Fault::unsigned_label), DType::int32);
  const Ref has_none = call(Op::eq, value, make_literal(-1, value->type));
  const Ref own =
      checked(call(Op::where, has_none, make_literal(0, value->type), value), count, Fault::label);
  return call(Op::where, has_none, make_literal(-1, DType::int32), convert(own, DType::int32));
}

void check_groups(std::string_view caller, const Ref& labels, std::int64_t count) {
  if (!is_integral(labels->type))
    fail(ErrorCode::type, caller, ": labels are integers, not ", labels->type);
  if (count < 1 || count > max_group_states)
    fail(ErrorCode::invalid_argument, caller, ": there must be 1 to ", max_group_states,
         " groups, not ", count);
}

}  // namespace

Domain by_group(std::string_view caller, const Domain& domain, const Ref& labels,
                std::int64_t count) {
  check_groups(caller, labels, count);
  Shape reduced;
  Shape spread;
  for (int axis = 0; axis < domain.shape().rank(); ++axis) {
    const bool is_reduced = !domain.along().numbers_segments(axis);
    if (is_reduced) reduced.push_back(domain.shape()[axis]);
    spread.push_back(is_reduced ? domain.shape()[axis] : 1);
  }
  if (reduced.rank() == 0) fail(ErrorCode::shape, caller, ": groups need an axis to reduce");
  if (broadcast(reduced, labels->shape) != reduced) {
    fail(ErrorCode::shape, caller, ": the labels have shape ", labels->shape,
         ", and the axes that are reduced have ", reduced);
  }
  const std::int64_t lines = element_count(domain.along().results(domain.shape()));
  if (lines > max_group_states / count) {
    fail(ErrorCode::invalid_argument, caller, ": ", count, " groups of ", lines,
         " lines are more than the limit of ", max_group_states, " results");
  }
  return domain.with_groups(
      checked_labels(reshape(broadcast_to(labels, reduced), spread), count),
      make_shaped(Prim::grouping, labels->type, {count}, labels, make_iota({count})));
}

}  // namespace lanefold::detail
