#include "random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/access.hpp"
#include "stats/reports.hpp"

namespace lanefold::test {

using detail::is_float;
using detail::is_pair;
using detail::part_of;

RandomGraph::RandomGraph(std::uint64_t seed)
    : random_(seed),
      special_rarity_(pick(std::array<std::size_t, 4>{4, 50, 2000, ~std::size_t{0}})),
      has_odd_layouts_(one_in(3)) {
  const auto length =
      static_cast<std::int64_t>(1 + below(pick(std::array{70, 70, 400, 400, 5000})));
  shape_ = one_in(3) ? Shape{1 + static_cast<std::int64_t>(below(length > 400 ? 3 : 20)), length}
                     : Shape{length};
  if (shape_.rank() == 2 && one_in(2)) shape_ = {shape_[1], shape_[0]};
  for (std::size_t count = 1 + below(3); count > 0; --count)
    types_.push_back(one_in(3) ? pick(std::array{DType::float32, DType::float64})
                               : pick(all_dtypes));
  for (std::size_t count = 1 + below(one_in(8) ? 14 : 3); count > 0; --count) {
    inputs_.push_back(new_array(pick(types_), shape_, true));
    values_.push_back(inputs_.back().view);
  }
  if (one_in(4)) values_.push_back(new_array(pick(types_), {}, true).view);
  if (one_in(8)) values_.push_back(iota(shape_));
  for (std::size_t count = 1 + below(one_in(4) ? 40 : 8); count > 0; --count) add_operation();
  if (one_in(6)) add_many_live_values();
  if (one_in(4)) {
    // A lone statistic takes routes that stores and other statistics close.
    while (assignments.empty()) add_statistic();
    return;
  }
  // Any value may be stored, or else a late NaN would hide a fault in most of the others.
  add_store(values_.back());
  for (std::size_t count = below(5); count > 0; --count) add_store(pick(values_));
  for (std::size_t count = one_in(3) ? 0 : below(one_in(5) ? 16 : 4); count > 0; --count)
    add_statistic();
  if (one_in(5)) add_report();
}

Number RandomGraph::random_number(DType part) {
  if (part == DType::bool_) return one_in(2);
  const bool is_special = one_in(special_rarity_);
  if (is_float(part)) {
    using Limits = std::numeric_limits<double>;
    constexpr std::array edges{0.0,
                               0.5,
                               1.0,
                               2.5,
                               127.5,
                               255.0,
                               32768.0,
                               65504.0,
                               65520.0,
                               0x1p-24,
                               0x1p-140,
                               0x1p-600,
                               0x1p-1070,
                               0x1p31,
                               0x1p32,
                               0x1p63,
                               0x1p127,
                               0x1p600,
                               Limits::max(),
                               Limits::infinity(),
                               Limits::quiet_NaN()};
    const double size = is_special ? pick(edges) : static_cast<double>(random_()) * 0x1p-61;
    return one_in(2) ? size : -size;
  }
  // All sizes are as likely, so that shifts and casts meet small numbers too.
  const std::uint64_t sign = std::uint64_t{1} << (8 * itemsize(part) - 1);
  std::uint64_t bits = is_special
                           ? pick(std::array{sign, sign - 1, ~std::uint64_t{0}, std::uint64_t{0}})
                           : random_() >> (63 - below(8 * itemsize(part)));
  if (!is_special && one_in(4)) bits = -bits;
  return Number::load(part, &bits);
}

RandomGraph::Placed RandomGraph::new_array(DType type, const Shape& shape, bool is_input,
                                           bool may_turn) {
  if (shape.rank() == 2 && may_turn && has_odd_layouts_ && one_in(3)) {
    const Placed turned = new_array(type, {shape[1], shape[0]}, is_input, false);
    return {turned.whole, turned.view.transpose()};
  }
  const std::int64_t step = has_odd_layouts_ ? pick(std::array{1, 1, 1, 2, 3, -1}) : 1;
  const std::int64_t length = shape.rank() == 0 ? 1 : shape[shape.rank() - 1];
  const std::int64_t pitch = length * std::abs(step) + (has_odd_layouts_ && one_in(2) ? 5 : 0);
  const std::int64_t rows = shape.rank() == 2 ? shape[0] : 1;
  const auto lead = static_cast<std::int64_t>(below(9));
  const AnyArray whole(Device(), type, {lead + rows * pitch + (is_input ? 0 : 64)});
  auto* data = static_cast<char*>(whole.data());
  const std::size_t bytes = whole.size() * itemsize(type);
  std::memset(data, 0, bytes);
  for (std::size_t at = 0; is_input && at < bytes; at += itemsize(part_of(type)))
    random_number(part_of(type)).store(part_of(type), data + at);
  const AnyArray rest = whole.slice(0, lead, lead + rows * pitch).reshape({rows, pitch});
  const AnyArray view = rest.slice(1, std::nullopt, std::nullopt, step).slice(1, 0, length);
  return {whole, shape.rank() == 2 ? view : view.select(0, 0).reshape(shape)};
}

AnyExpr RandomGraph::recent_value() {
  return one_in(2) ? pick(values_)
                   : values_[values_.size() - 1 - below(std::min<std::size_t>(values_.size(), 3))];
}

void RandomGraph::add_operation() {
  for (;;) {
    try {
      const AnyExpr first = recent_value();
      if (one_in(5)) {
        const DType type = one_in(2) ? pick(types_) : pick(all_dtypes);
        return values_.push_back(one_in(4)
                                     ? saturate_cast(first, type, scale(static_cast<int>(below(9))))
                                     : cast(first, type));
      }
      const Op op = pick(all_ops);
      // Most operations are math functions, and most of those are the same kernel either way.
      if (detail::info(op).rule == detail::OpRule::math && !one_in(4)) continue;
      std::vector<AnyExpr> operands{first};
      while (std::ssize(operands) < arity(op)) {
        const DType part = part_of(first.dtype());
        operands.push_back(one_in(4) ? AnyExpr(random_number(part), part) : recent_value());
      }
      // Which of two NaNs an operation passes on is not defined, so no sign is taken from one.
      if (op == Op::signbit || op == Op::copysign)
        operands.back() = where(isnan(operands.back()), 1, operands.back());
      return values_.push_back(expression(op, operands));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::compilation) throw;
    }
  }
}

/// Each term is used on the way up and again on the way down, so all are alive in the middle.
void RandomGraph::add_many_live_values() {
  const AnyExpr x =
      cast(real(recent_value()),
           pick(std::array{DType::float32, DType::float64, DType::int16, DType::int64}));
  std::vector<AnyExpr> terms{x};
  for (int i = 0; i < 40; ++i) terms.push_back(i % 2 == 0 ? terms.back() + x : i - terms.back());
  AnyExpr all = terms.back();
  for (; !terms.empty(); terms.pop_back()) all = terms.back() - all;
  values_.push_back(all);
}

void RandomGraph::add_store(const AnyExpr& value) {
  const auto replaced = std::ranges::find(inputs_, value.dtype(),
                                          [](const Placed& input) { return input.view.dtype(); });
  const bool in_place = replaced != inputs_.end() && one_in(4);
  const Placed target = in_place ? *replaced : new_array(value.dtype(), shape_, false);
  if (in_place) inputs_.erase(replaced);
  assignments.push_back(into(target.view, value));
  outputs.push_back({target.whole, std::nullopt});
}

/// A report's fields make a pass that tests whether its values are finite.
void RandomGraph::add_report() {
  const auto whole = [this](const AnyExpr& x) { return detail::Access::node(full(shape_, x)); };
  const auto input = [this] { return one_in(4) ? recent_value() : values_[below(2)]; };
  const detail::Ref want = whole(input());
  const bool compares = one_in(2);
  const AnyExpr size = eval(norm_l1<double>(where(isfinite(AnyExpr(want)), AnyExpr(want), 0)));
  for (const detail::Ref& field :
       compares ? detail::comparison_parts(want, whole(input()), 0.5, one_in(2) ? 0 : 0.25)
                : detail::description_parts(want)) {
    const AnyExpr result(field);
    const AnyArray target(Device(), result.dtype(), {});
    assignments.push_back(into(target, result));
    outputs.push_back({target, std::nullopt});
    if (is_float(part_of(result.dtype())))
      outputs.back().scale = compares ? eval(cast(abs(result), DType::float64)) : size;
  }
}

void RandomGraph::add_statistic() {
  const Stat stat = pick(all_stats);
  std::vector<AnyExpr> operands;
  while (std::ssize(operands) < arity(stat)) operands.push_back(recent_value());
  StatOptions options;
  if (shape_.rank() == 2 && !one_in(3)) options.axis = Dims{static_cast<int>(below(2))};
  try {
    if (one_in(5)) options.mask = real(recent_value()) > 0;
    AnyExpr result = expression(stat, operands, options);
    std::optional<AnyExpr> scale;
    if (is_float(part_of(result.dtype()))) {
      if (detail::takes_result_type(stat))
        options.dtype = is_pair(result.dtype()) ? DType::complex128 : DType::float64;
      result = expression(stat, operands, options);
      AnyExpr size = abs(cast(operands[0], DType::complex128));
      if (stat == Stat::dot || stat == Stat::vdot)
        size = size * abs(cast(operands[1], DType::complex128));
      const bool cancels =
          stat == Stat::sum || stat == Stat::mean || stat == Stat::dot || stat == Stat::vdot;
      scale = cancels ? expression(stat == Stat::mean ? stat : Stat::sum, std::array{size},
                                   {.mask = options.mask, .axis = options.axis})
                      : abs(result);
      if (stat == Stat::logsumexp) scale = *scale + 16;  // the logarithm of the sum may cancel
      if (stat == Stat::cosine) scale = *scale + 1;
      scale = eval(cast(*scale, DType::float64));
    }
    const AnyArray target(Device(), result.dtype(), result.shape());
    assignments.push_back(into(target, result));
    outputs.push_back({target, scale});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::compilation) throw;
  }
}

}  // namespace lanefold::test
