#include "npp/formulas.hpp"

#include <algorithm>

#include "lanefold/scan.hpp"
#include "lanefold/statistics.hpp"

namespace lanefold::npp {
namespace {

/// The limit of `lanefold::scale`. By then every result is 0 or saturated.
constexpr int largest_scale = 1000;

class Formula {
 public:
  Formula(const Function& function, const Call& call, const Operands& operands)
      : function_(function), call_(call), operands_(operands), a_(*operands.a) {}

  [[nodiscard]] std::vector<Assignment> assignments() const {
    switch (function_.family) {
      case Family::MinEvery: return {keep_where(Op::lt)};
      case Family::MaxEvery: return {keep_where(Op::gt)};
      case Family::Sum: return {out(statistic(Stat::sum))};
      case Family::Mean: return {out(statistic(Stat::mean))};
      case Family::StdDev: return {out(deviation())};
      case Family::MeanStdDev:
        if (!operands_.second) return {out(statistic(Stat::mean))};
        return {out(statistic(Stat::mean)), second(deviation())};
      case Family::Min: return {out(min(a_))};
      case Family::Max: return {out(max(a_))};
      case Family::MinIndx: return smallest(a_);
      case Family::MaxIndx: return largest(a_);
      case Family::MinMax: return {out(min(a_)), second(max(a_))};
      case Family::MinMaxIndx:
        return {out(min(a_)), index(argmin(a_)), second(max(a_)), second_index(argmax(a_))};
      // Without an index, saturating the winner gives what saturating each magnitude would.
      case Family::MinAbs: return {out(statistic(Stat::min_abs))};
      case Family::MaxAbs: return {out(statistic(Stat::max_abs))};
      case Family::MinAbsIndx: return smallest(saturated_magnitudes());
      case Family::MaxAbsIndx: return largest(saturated_magnitudes());
      case Family::Norm_Inf: return {out(statistic(Stat::norm_inf))};
      case Family::Norm_L1: return {out(statistic(Stat::norm_l1))};
      case Family::Norm_L2: return {out(statistic(Stat::norm_l2))};
      case Family::Norm_L2Sqr: return {out(statistic(Stat::norm_l2_squared))};
      case Family::NormDiff_Inf: return {out(statistic(Stat::norm_diff_inf))};
      case Family::NormDiff_L1: return {out(statistic(Stat::norm_diff_l1))};
      case Family::NormDiff_L2: return {out(statistic(Stat::norm_diff_l2))};
      case Family::NormDiff_L2Sqr: return {out(statistic(Stat::norm_diff_l2_squared))};
      case Family::DotProd: return {out(statistic(Stat::dot))};
      case Family::CountInRange:
        return {out(count_nonzero<Npp32s>(a_ > call_.lower && a_ < call_.upper))};
      case Family::ZeroCrossing:
        return {
            out(statistic(Stat::zero_crossings, {.mode = static_cast<CrossingMode>(call_.mode)}))};
      case Family::Integral: return {out(exclusive_scan<Npp32s>(a_, 0))};
      case Family::MaximumError: return {out(statistic(Stat::max_error))};
      case Family::AverageError: return {out(statistic(Stat::mean_error))};
      case Family::MaximumRelativeError: return {out(statistic(Stat::max_relative_error))};
      case Family::AverageRelativeError: return {out(statistic(Stat::mean_relative_error))};
    }
    __builtin_unreachable();
  }

 private:
  Assignment out(const AnyExpr& value) const { return {*operands_.out, value}; }
  /// A call is refused if its indices might not fit.
  Assignment index(const AnyExpr& value) const { return {*operands_.index, cast<int>(value)}; }
  Assignment second(const AnyExpr& value) const { return {*operands_.second, value}; }
  Assignment second_index(const AnyExpr& value) const {
    return {*operands_.second_index, cast<int>(value)};
  }

  /// Of the call's inputs, scaled and rounded to its result type.
  AnyExpr statistic(Stat stat, StatOptions options = {}) const {
    options.dtype = function_.result;
    if (call_.scale != 0) options.scale = std::clamp(call_.scale, -largest_scale, largest_scale);
    if (arity(stat) == 1) return lanefold::expression(stat, std::array<AnyExpr, 1>{a_}, options);
    return lanefold::expression(stat, std::array<AnyExpr, 2>{a_, *operands_.b}, options);
  }
  AnyExpr deviation() const { return statistic(Stat::stddev, {.ddof = 1}); }

  std::vector<Assignment> smallest(const AnyExpr& x) const {
    return {out(min(x)), index(argmin(x))};
  }
  std::vector<Assignment> largest(const AnyExpr& x) const {
    return {out(max(x)), index(argmax(x))};
  }

  /// The most negative integer ties with the largest.
  AnyExpr saturated_magnitudes() const {
    const std::int64_t highest = (std::int64_t{1} << (8 * itemsize(function_.a) - 1)) - 1;
    return abs(maximum(a_, -highest));
  }

  /// Replaces each element of `out` that does not beat `a`'s, so a NaN on either side gives `a`'s.
  Assignment keep_where(Op beats) const {
    const AnyArray& held = *operands_.out;
    return {held, where(lanefold::expression(beats, std::array<AnyExpr, 2>{held, a_}), held, a_)};
  }

  const Function& function_;
  const Call& call_;
  const Operands& operands_;
  const AnyArray& a_;
};

}  // namespace

Operands::Operands(const Function& function, const Call& call, const Device& device) {
  const auto borrow = [&device](auto* data, DType type, const Shape& shape) {
    return data == nullptr ? std::optional<AnyArray>()
                           : AnyArray::borrow(data, type, shape, {}, device);
  };
  const Shape signal{call.n};
  const Shape scalar{};
  const bool gives_signal = function.family == Family::MinEvery ||
                            function.family == Family::MaxEvery ||
                            function.family == Family::Integral;
  a = borrow(call.a, function.a, signal);
  b = borrow(call.b, function.b, signal);
  out = borrow(call.out, function.result, gives_signal ? signal : scalar);
  index = borrow(call.index, dtype_of<int>, scalar);
  if (!has_only_a_mean(function, call)) second = borrow(call.second, function.result, scalar);
  second_index = borrow(call.second_index, dtype_of<int>, scalar);
}

std::vector<Assignment> formula(const Function& function, const Call& call,
                                const Operands& operands) {
  return Formula(function, call, operands).assignments();
}

}  // namespace lanefold::npp
