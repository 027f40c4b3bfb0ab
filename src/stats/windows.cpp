#include "stats/windows.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "ir/indexing.hpp"
#include "ir/lower.hpp"
#include "ir/views.hpp"

namespace lanefold::detail {
namespace {

/// The operands, and then the mask.
using Inputs = std::array<Ref, 4>;

template <class Change>
Inputs changed(Inputs inputs, const Change& change) {
  for (Ref& each : inputs) {
    if (each && each->shape.rank() > 0) each = change(each);
  }
  return inputs;
}

Ref whole_number(std::int64_t value) { return make_constant(value, DType::int64); }

class Windows {
 public:
  Windows(Stat stat, int axis, std::int64_t width, std::int64_t step, const BuildStatistic& build)
      : stat_(stat), axis_(axis), width_(width), step_(step), build_(build) {}

  /// Of those that lie within `shape`.
  [[nodiscard]] Ref whole(const Inputs& inputs, const Shape& shape) const {
    const Shape slid = Layout::row_major(shape).windows(axis_, width_, step_).shape;
    check_shape(name(stat_), slid);
    const Inputs views = changed(inputs, [&](const Ref& x) {
      return windows(broadcast_to(x, shape), axis_, width_, step_);
    });
    const ReductionAxes along{static_cast<std::uint8_t>((1U << shape.rank()) - 1),
                              ReductionAxes::Rest::slid};
    return build_({views[0], views[1], views[2]}, Domain(slid, views[3], false, along));
  }

  /// Of those that end at every step from the first element on.
  [[nodiscard]] Ref partial(const Inputs& inputs, const Shape& shape) const {
    const std::int64_t count = (width_ - 2 + step_) / step_;
    if (count == 0) return whole(inputs, shape);
    const std::int64_t start = std::min(count * step_ - (width_ - 1), shape[axis_]);
    Shape rest = shape;
    rest[axis_] -= start;
    const auto from_start = [&](const Ref& x) {
      return slice(broadcast_to(x, shape), axis_, start, std::nullopt, 1);
    };
    const std::array parts{short_ones(inputs, shape, count),
                           whole(changed(inputs, from_start), rest)};
    Shape both = parts[0]->shape;
    both[axis_] += parts[1]->shape[axis_];
    return concat(parts, axis_, both);
  }

 private:
  /// 0, 1, 2 and so on along the axis, for arrays of this rank.
  [[nodiscard]] Ref counting(int rank, std::int64_t count) const {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(axis == axis_ ? count : 1);
    return make_iota(shape);
  }

  /// They are whole windows over elements that have masked ones in front.
  [[nodiscard]] Ref short_ones(const Inputs& inputs, Shape shape, std::int64_t count) const {
    const Shape given = shape;
    shape[axis_] = (count - 1) * step_ + width_;
    Shape front = shape;
    front[axis_] = width_ - 1;
    Inputs padded = changed(inputs, [&](const Ref& x) {
      const auto first = [&](std::int64_t length) {
        return slice(broadcast_to(x, given), axis_, 0, length, 1);
      };
      return concat(std::array{broadcast_to(first(1), front), first(shape[axis_] - front[axis_])},
                    axis_, shape);
    });
    const Ref exists =
        call(Op::gte, counting(shape.rank(), shape[axis_]), whole_number(width_ - 1));
    padded[3] = padded[3] ? call(Op::logical_and, padded[3], exists) : exists;
    Ref result = whole(padded, shape);
    const StatRule rule = info(stat_).rule;
    if (rule != StatRule::position && rule != StatRule::magnitude_position) return result;
    const Ref ends = call(Op::mul, counting(shape.rank(), count), whole_number(step_));
    return call(Op::where, call(Op::signbit, result), result,
                call(Op::sub, call(Op::add, result, ends), whole_number(width_ - 1)));
  }

  Stat stat_;
  int axis_;
  std::int64_t width_;
  std::int64_t step_;
  const BuildStatistic& build_;
};

}  // namespace

Ref over_windows(Stat stat, const std::array<Ref, 3>& operands, const Ref& keep, const Shape& shape,
                 const Choices& choices, const BuildStatistic& build) {
  const auto refuse = [stat](const auto&... parts) {
    fail(ErrorCode::invalid_argument, name(stat), ": ", parts...);
  };
  const std::int64_t step = choices.step.value_or(1);
  if (*choices.window < 1) refuse("the window must be at least 1, not ", *choices.window);
  if (step < 1) refuse("the step must be at least 1, not ", step);
  if (choices.axis && choices.axis->rank() != 1)
    refuse("a window moves along one axis, not ", *choices.axis);
  if (shape.rank() == max_rank) refuse("a window takes at most ", max_rank - 1, " axes");
  const int axis = resolve_axis(name(stat), choices.axis ? (*choices.axis)[0] : -1, shape.rank());

  const Inputs inputs{operands[0], operands[1], operands[2], keep};
  if (!choices.partial || shape[axis] == 0)
    return Windows(stat, axis, *choices.window, step, build).whole(inputs, shape);
  const std::int64_t width = std::min<std::int64_t>(*choices.window, shape[axis]);
  return Windows(stat, axis, width, step, build).partial(inputs, shape);
}

}  // namespace lanefold::detail
