#include "stats/statistics.hpp"

#include <algorithm>
#include <limits>

#include "ir/fail.hpp"
#include "ir/indexing.hpp"
#include "ir/lower.hpp"
#include "ir/views.hpp"
#include "lanefold/base/options.hpp"
#include "stats/crossings.hpp"
#include "stats/groups.hpp"
#include "stats/signal.hpp"
#include "stats/similarity.hpp"
#include "stats/softmax.hpp"
#include "stats/weights.hpp"
#include "stats/windows.hpp"

namespace lanefold::detail {
namespace {

/// One member function per row of statistics.def.
class Builder {
 public:
  Builder(Stat stat, const std::array<Ref, 3>& operands, const Domain& domain, DType type,
          DType grid, const Choices& choices)
      : stat_(stat), raw_(operands), domain_(domain), type_(type), grid_(grid), choices_(choices) {}

  Ref build() const {
    switch (stat_) {
#define LANEFOLD_STATISTIC(name, arity, rule, summary) \
  case Stat::name:                                     \
    return name();
#include "lanefold/base/statistics.def"
#undef LANEFOLD_STATISTIC
    }
    __builtin_unreachable();
  }

  Ref sum() const {
    return each_part([this](const Ref& part) { return sum_of(part); });
  }
  Ref mean() const {
    if (choices_.weights) {
      return each_part([this](const Ref& part) { return weighted_mean(domain_, part, b()); });
    }
    return each_part([this](const Ref& part) { return sum_of(part).over(domain_.count()); });
  }
  Ref var() const { return give(variance()); }
  Ref stddev() const { return give(variance().root()); }
  Ref rms() const { return give(Signal(a()).root_energy(domain_, domain_.count())); }
  Ref any() const { return domain_.largest(truth(a())); }
  Ref all() const {
    return call(Op::logical_not, domain_.largest(domain_.zeroed(call(Op::logical_not, raw_[0]))));
  }
  Ref count_nonzero() const { return give(count(truth(raw_[0]))); }
  Ref count_in_range() const {
    return give(count(
        call(Op::logical_and, call(Op::lte, raw_[1], raw_[0]), call(Op::lt, raw_[0], raw_[2]))));
  }

  Ref min() const { return extreme(Prim::fold_min, Signal(raw_[0]).re()).value; }
  Ref max() const { return extreme(Prim::fold_max, Signal(raw_[0]).re()).value; }
  Ref argmin() const { return extreme(Prim::fold_min, Signal(raw_[0]).re()).position; }
  Ref argmax() const { return extreme(Prim::fold_max, Signal(raw_[0]).re()).position; }
  Ref min_abs() const { return give(Unrounded(extreme_magnitude(Prim::fold_min).value)); }
  Ref max_abs() const { return give(Unrounded(extreme_magnitude(Prim::fold_max).value)); }
  Ref argmin_abs() const { return extreme_magnitude(Prim::fold_min).position; }
  Ref argmax_abs() const { return extreme_magnitude(Prim::fold_max).position; }

  Ref norm_inf() const { return give(signal().largest(domain_)); }
  Ref norm_l1() const {
    const Signal x = signal();
    return give(is_exact(x) ? exact_sum(x.magnitudes()) : x.magnitude_sum(domain_));
  }
  Ref norm_l2() const {
    const Signal x = signal();
    return give(is_exact(x) ? exact_sum(x.re(), x.re()).root() : x.root_energy(domain_));
  }
  Ref norm_l2_squared() const {
    const Signal x = signal();
    return give(is_exact(x) ? exact_sum(x.re(), x.re()) : x.energy(domain_));
  }
  Ref norm_diff_inf() const { return norm_inf(); }
  Ref norm_diff_l1() const { return norm_l1(); }
  Ref norm_diff_l2() const { return norm_l2(); }
  Ref norm_diff_l2_squared() const { return norm_l2_squared(); }

  Ref dot() const {
    const Signal x(a());
    const Signal y(b());
    if (!is_exact(x) && !is_exact(y)) return product(false);
    const DType both = promote_real(x.re()->type, y.re()->type);
    return give(exact_sum(convert(x.re(), both), convert(y.re(), both)));
  }
  Ref vdot() const { return product(true); }

  Ref max_error() const { return norm_inf(); }
  Ref mean_error() const { return give(signal().magnitude_sum(domain_).over(domain_.count())); }
  Ref max_relative_error() const {
    const Magnitude error = relative_error(a(), b());
    return give(Unrounded(error.of(domain_.largest(error.key))));
  }
  Ref mean_relative_error() const {
    const Magnitude error = relative_error(a(), b());
    return give(domain_.modest_sum(error.of(error.key)).over(domain_.count()));
  }

  Ref zero_crossings() const {
    const Neighbours neighbours(domain_, Signal(raw_[0]).re());
    const auto pairs = [&neighbours](Note rule) { return Unrounded(neighbours.total(rule)); };
    switch (choices_.mode.value_or(CrossingMode::opposite)) {
      case CrossingMode::opposite: return give(pairs(Note::opposite_signs));
      case CrossingMode::negative: return give(pairs(Note::negative_changes));
      case CrossingMode::steps:
        return give((pairs(Note::negative_changes) + pairs(Note::positive_changes))
                        .over(make_literal(2, DType::int64)));
    }
    fail(ErrorCode::invalid_argument, "zero_crossings: there is no mode ",
         static_cast<int>(*choices_.mode));
  }

  Ref prod() const {
    const Signal x(raw_[0]);
    const Ref re = domain_.keep()
                       ? call(Op::where, domain_.keep(), x.re(), make_literal(1, x.re()->type))
                       : x.re();
    if (x.im()) {
      const Ref fold = domain_.fold(Prim::fold_complex_product, float64_of(re),
                                    float64_of(domain_.zeroed(x.im())));
      return give(Unrounded::of_fold(fold), Unrounded(make(Prim::imaginary, DType::float64, fold)));
    }
    Ref rounded = give(Unrounded::of_fold(domain_.fold(Prim::fold_product, float64_of(re))));
    if (!x.is_integer()) return rounded;
    const Ref whole = convert(re, integer_of(is_signed(re->type), 8));
    const Unrounded product(
        make(Prim::value, wide_type, domain_.fold(Prim::fold_whole_product, whole)));
    if (!is_float(part_of(type_)) && choices_.scale.value_or(0) <= 0) return give(product);
    // Past 2^64, which only a float or a scale can show, it is a product of floats.
    const Ref is_past = call(Op::gte, call(Op::abs, product.as(DType::float64)),
                             make_literal(0x1p64, DType::float64));
    return call(Op::where, is_past, rounded, give(product));
  }

  Ref logsumexp() const {
    const auto is_single = [](DType type) { return is_float(type) && itemsize(type) <= 4; };
    const bool single = is_single(raw_[0]->type) && is_single(part_of(type_));
    const Ref x = convert(raw_[0], single ? DType::float32 : DType::float64);
    if (domain_.has_groups() || domain_.along().rest == ReductionAxes::Rest::slid)
      return give(Unrounded(log_sum_exp_in_one_fold(domain_, x)));
    // The reshape comes last, so that the rounding is done with the segment's other steps.
    return reshape(give(Unrounded(log_sum_exp(domain_, x))),
                   domain_.along().results(domain_.shape()));
  }

  Ref cosine() const { return give(Unrounded(cosine_of(domain_, a(), b()))); }
  Ref max_ulp_error() const {
    const Ref steps = largest_steps(domain_, a(), b(), grid_);
    if (!is_float(part_of(a()->type)) && !is_float(part_of(b()->type)))
      return give(Unrounded(steps));
    // A pair that is not finite has the error that it has in `max_error`.
    const Ref finite = call(Op::logical_and, call(Op::isfinite, a()), call(Op::isfinite, b()));
    const Ref others = Domain(domain_.shape(), call(Op::logical_not, finite))
                           .zeroed(float64_of(signal().magnitudes()));
    const Ref beyond = domain_.largest(others);
    return give(Unrounded(call(Op::where, truth(beyond), beyond, steps)));
  }

 private:
  // The operands, with 0 where the mask keeps nothing: that adds nothing to any sum, norm or error.
  Ref a() const { return domain_.zeroed(raw_[0]); }
  Ref b() const { return domain_.zeroed(raw_[1]); }
  Signal signal() const { return raw_[1] ? Signal::difference(a(), b()) : Signal(a()); }

  Ref finish(const Unrounded& unrounded) const {
    Ref result = unrounded.as(part_of(type_), choices_.scale.value_or(0));
    if (!choices_.exact || !is_float(result->type)) return result;
    // Processors differ in the NaNs that they make.
    const Ref nan = make_literal(std::numeric_limits<double>::quiet_NaN(), result->type);
    return call(Op::where, call(Op::isnan, result), nan, result);
  }
  Ref give(const Unrounded& unrounded) const { return convert(finish(unrounded), type_); }
  Ref give(const Unrounded& re, const Unrounded& im) const {
    return pair(type_, finish(re), finish(im));
  }

  template <class Function>
  Ref each_part(const Function& of) const {
    const Signal x(a());
    return x.im() ? give(of(x.re()), of(x.im())) : give(of(x.re()));
  }

  /// Whether it needs the exact fold, which integers do not.
  bool is_exact(const Signal& x) const { return choices_.exact && !x.is_integer(); }
  Unrounded exact_sum(const Ref& x, const Ref& factor = {}) const {
    return Unrounded::of_fold(domain_.fold(Prim::fold_exact, x, factor));
  }

  Unrounded sum_of(const Ref& part) const {
    if (is_integral(part->type)) return Unrounded(domain_.total(part));
    return choices_.exact ? exact_sum(part) : domain_.sum(part);
  }
  Unrounded count(const Ref& test) const { return Unrounded(domain_.total(domain_.zeroed(test))); }

  Unrounded variance() const {
    if (choices_.weights)
      return weighted_variance(domain_, Signal(a()), b(), choices_.ddof.value_or(0));
    const Signal x(a());
    const Ref n = domain_.count();
    // For integers, n times the squared deviations.
    const auto spread = [&](const Ref& part) {
      if (!x.is_integer()) return domain_.deviations(part);
      const Ref first = domain_.total(part);
      return Unrounded(wide(Prim::sub, wide(Prim::mul, widen(n), domain_.total(part, part)),
                            wide(Prim::mul, first, first)));
    };
    const Unrounded both = x.im() ? spread(x.re()) + spread(x.im()) : spread(x.re());
    const Ref free = call(Op::maximum, call(Op::sub, n, make_weak(choices_.ddof.value_or(0))),
                          make_literal(0, DType::int64));
    return (x.is_integer() ? both.over(n) : both).over(free);
  }

  Extreme extreme(Prim kind, const Ref& x) const {
    Extreme found = domain_.extreme(kind, x);
    if (!domain_.is_empty() || domain_.has_groups()) return found;
    // The error waits for a verb, since an accumulator takes an empty block.
    const Note note = domain_.along().is_flat() ? Note::no_elements : Note::empty_segments;
    const Ref refusal = with_origin(
        with_note(make_literal(false, DType::bool_), note, make_iota(domain_.shape())), stat_);
    for (Ref* each : {&found.value, &found.position})
      *each = make(Prim::where, (*each)->type, refusal, *each, *each);
    return found;
  }
  Extreme extreme_magnitude(Prim kind) const {
    const Magnitude size = Signal(raw_[0]).magnitude();
    const Extreme found = extreme(kind, size.key);
    return {size.of(found.value), found.position};
  }

  Ref product(bool conjugate) const {
    const Signal x(a());
    const Signal y(b());
    const bool integers = x.is_integer() && y.is_integer();
    const auto of = [&](const Ref& p, const Ref& q) {
      return integers ? Unrounded(domain_.total(p, q)) : domain_.sum(p, q);
    };
    // The sum of p q, and of r s with a sign. A part that is null is 0.
    const auto both = [&](const Ref& p, const Ref& q, bool subtract, const Ref& r, const Ref& s) {
      if (!r || !s) return of(p, q);
      if (!p || !q) {
        if (!subtract) return of(r, s);
        return Unrounded(integers ? wide_literal(0) : make_literal(0, DType::float64)) - of(r, s);
      }
      if (integers || !is_modest(p) || !is_modest(q))
        return subtract ? of(p, q) - of(r, s) : of(p, q) + of(r, s);
      // Products that cannot overflow are joined first, which saves a fold.
      return domain_.modest_sum(call(subtract ? Op::sub : Op::add,
                                     call(Op::mul, float64_of(p), float64_of(q)),
                                     call(Op::mul, float64_of(r), float64_of(s))));
    };
    const Unrounded re = both(x.re(), y.re(), !conjugate, x.im(), y.im());
    if (!x.im() && !y.im()) return give(re);
    return give(re, both(x.re(), y.im(), conjugate, x.im(), y.re()));
  }

  Stat stat_;
  const std::array<Ref, 3>& raw_;
  const Domain& domain_;
  DType type_;
  DType grid_;  ///< the narrowest type among the operands that are not plain numbers
  const Choices& choices_;
};

void check_choices(Stat stat, const Choices& choices, DType natural, bool integers) {
  const auto refuse = [stat](bool refused, std::string_view what) {
    if (refused) fail(ErrorCode::invalid_argument, name(stat), " takes no ", what);
  };
  refuse(choices.dtype && !takes(stat, Option::dtype), "result type");
  refuse(choices.scale && !takes(stat, Option::scale), "scale");
  refuse(choices.scale && !integers, "scale on floats");
  refuse(choices.ddof && !takes(stat, Option::ddof), "ddof");
  refuse(choices.ddof.value_or(0) < 0, "negative ddof");
  refuse(choices.mode && !takes(stat, Option::mode), "mode");
  refuse(choices.exact && !takes(stat, Option::exact),
         "exact; sum, mean, dot, norm_l1, norm_l2_squared and norm_l2 do");
  refuse((choices.labels || choices.window) && !takes(stat, Option::by), "groups and no window");
  refuse(choices.weights && !takes(stat, Option::weights), "weights; mean, var and stddev do");
  refuse(choices.weights && (choices.exact || choices.scale), "exact and no scale with weights");
  refuse(choices.labels && choices.window, "groups together with a window");
  refuse((choices.labels || choices.window) && choices.keepdims,
         "keepdims with groups or a window");
  refuse(choices.labels && choices.exact && !integers, "exact with groups");
  refuse(!choices.window && (choices.step.value_or(1) != 1 || choices.partial),
         "step or partial without a window");
  check_scale(name(stat), choices.scale.value_or(0));
  if (choices.dtype &&
      (choices.dtype == DType::bool_ || (is_pair(natural) && !is_pair(*choices.dtype)))) {
    fail(ErrorCode::type, name(stat), ": ", *choices.dtype, " cannot hold a result like ", natural);
  }
}

void check_exact(Stat stat, std::span<const Ref> operands) {
  const bool floats = std::ranges::any_of(operands, [](const Ref& x) { return is_float(x->type); });
  for (const Ref& x : operands) {
    if (is_pair(x->type))
      fail(ErrorCode::type, name(stat), ": exact takes real data, not ", x->type);
    if (floats && is_integral(x->type) && itemsize(x->type) == 8) {
      fail(ErrorCode::type, name(stat), ": exact does not take ", x->type,
           " with floats, which cannot hold it; cast it if it may be rounded");
    }
  }
}

}  // namespace

Ref statistic(Stat stat, std::span<const Ref> operands, const Choices& choices) {
  const std::size_t count = operands.size();
  std::array<OperandType, 3> types{};
  std::transform(operands.begin(), operands.end(), types.begin(), operand_type);
  const DType common = common_type(Op::add, std::span(types).first(count));
  const std::optional<DType> natural = result_type(stat, std::span(types).first(count));
  if (!natural) fail(ErrorCode::type, name(stat), " does not take ", common);
  check_choices(stat, choices, *natural,
                std::none_of(operands.begin(), operands.end(),
                             [](const Ref& x) { return is_float(part_of(x->type)); }));

  const Shape shape = check_together(name(stat), operands);
  std::array<Ref, 3> x;
  for (std::size_t i = 0; i < count; ++i) {
    const Ref given =
        count == 2 && !choices.exact ? with_all_digits(operands[i], operands[1 - i]) : operands[i];
    const bool plain = given->weak && stat != Stat::count_in_range;
    const bool real = !is_pair(operands[i]->type);
    try {
      x[i] = plain ? convert(operands[i], real ? part_of(common) : common) : given;
    } catch (const Error& error) {
      fail(error.code(), name(stat), ": ", error.what());
    }
    if (choices.mask) check_together(name(stat), std::array{x[i], choices.mask});
  }
  if (choices.weights) {
    check_weights(name(stat), choices.weights, x[0]);
    x[1] = choices.weights;
  }
  if (choices.exact) check_exact(stat, std::span(x).first(count));
  if (choices.mask) check_mask(name(stat), choices.mask, shape);

  const Ref keep = choices.mask ? truth(choices.mask) : Ref{};
  const DType fallback = choices.mode == CrossingMode::steps ? DType::float64 : *natural;
  const auto own_type = [&](std::size_t i) {
    return types[types[i].weak ? count - 1 - i : i].type;
  };
  const DType grid = narrower_of(own_type(0), own_type(count - 1));
  const auto build = [&](const std::array<Ref, 3>& of, const Domain& domain) {
    return with_origin(
        Builder(stat, of, domain, choices.dtype.value_or(fallback), grid, choices).build(), stat);
  };
  if (choices.window) return over_windows(stat, x, keep, shape, choices, build);
  const ReductionAxes along = ReductionAxes::of(
      name(stat), choices.axis, shape.rank(),
      choices.keepdims ? ReductionAxes::Rest::kept : ReductionAxes::Rest::dropped);
  const Domain domain(shape, keep, false, along);
  Ref result = build(
      x, choices.labels ? by_group(name(stat), domain, choices.labels, choices.groups) : domain);
  if (!choices.keepdims || !along.is_flat()) return result;
  return expand(result, ReductionAxes{0, ReductionAxes::Rest::kept}.results(shape));
}

}  // namespace lanefold::detail
