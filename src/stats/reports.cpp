#include "stats/reports.hpp"

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "core/lower.hpp"
#include "stats/signal.hpp"
#include "stats/statistics.hpp"

namespace lanefold::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Gathers scalars, and where each goes, for one evaluation.
class Questions {
 public:
  template <class T>
  void ask(T& answer, const Ref& scalar) {
    scalars_.push_back(scalar);
    sinks_.emplace_back([&answer](const Number& value) { answer = static_cast<T>(value); });
  }

  /// A float64, or every bit of a wide total.
  void ask_exactly(Number& answer, const Ref& scalar) {
    if (scalar->type != wide_type) return ask(answer, scalar);
    ask(answer, make(Prim::limb, DType::uint64, scalar, make_literal(0, DType::int32)));
    scalars_.push_back(make(Prim::limb, DType::int64, scalar, make_literal(1, DType::int32)));
    sinks_.emplace_back([&answer](const Number& high) {
      answer = Number::from_limbs(high.as<std::int64_t>(), answer.as<std::uint64_t>());
    });
  }

  void answer(const Evaluator& evaluate) const {
    const std::vector<Number> values = evaluate(scalars_);
    for (std::size_t i = 0; i < values.size(); ++i) sinks_[i](values[i]);
  }

 private:
  std::vector<Ref> scalars_;
  std::vector<std::function<void(const Number&)>> sinks_;
};

bool has_floats(const Ref& x) { return is_float(part_of(x->type)); }

/// Whether abs(got - want) > atol + rtol abs(want).
Ref exceeds(const Ref& want, const Ref& got, double atol, double rtol) {
  Ref bound = make_constant(atol, DType::float64);
  if (rtol == 0) return Signal::difference(want, got).exceeds(bound);
  const Rescaled safe(want, got);
  if (safe.factor) bound = call(Op::mul, bound, safe.factor);
  const Ref size = float64_of(Signal(safe.a).magnitudes());
  return Signal::difference(safe.a, safe.b)
      .exceeds(call(Op::add, bound, call(Op::mul, size, make_weak(rtol))));
}

double decibels(double signal, double noise) {
  if (noise == 0) return infinity;
  const double ratio = signal / noise;
  return 20 * (std::isnormal(ratio) ? std::log10(ratio) : std::log10(signal) - std::log10(noise));
}

}  // namespace

Description ReportWriter::describe(const Ref& given, const Evaluator& evaluate) {
  const Ref x = given->type == DType::bool_ ? convert(given, DType::uint8) : strong(given);
  const Ref finite = has_floats(x) ? call(Op::isfinite, x) : Ref{};
  const Domain domain(x->shape, finite, true);
  const Signal signal(x);
  Description report;
  Questions questions;

  std::int64_t finite_count = 0;
  questions.ask(finite_count, domain.count());
  if (finite) questions.ask(report.nan_count_, narrow(domain.total(call(Op::isnan, x))));

  const Magnitude order = signal.im() ? signal.magnitude() : Magnitude{signal.re()};
  // The modulus of finite parts can be infinite.
  const Domain ordered(x->shape, finite, x->type != DType::complex128);
  const Extreme least = ordered.extreme(Prim::fold_min, order.key);
  const Extreme most = ordered.extreme(Prim::fold_max, order.key);
  questions.ask(report.min_, order.of(least.value));
  questions.ask(report.max_, order.of(most.value));
  questions.ask(report.argmin_, least.position);
  questions.ask(report.argmax_, most.position);

  const Signal kept(domain.zeroed(x));
  const auto sum = [&](const Ref& part) {
    return kept.is_integer() ? domain.total(part) : domain.sum(float64_of(part));
  };
  Number imaginary_sum;
  questions.ask_exactly(report.sum_, sum(kept.re()));
  if (kept.im()) questions.ask_exactly(imaginary_sum, sum(kept.im()));

  const auto of_finite = [&](Stat stat, DType type) {
    return statistic(stat, std::array{x}, {.dtype = type, .mask = finite});
  };
  questions.ask(report.mean_,
                of_finite(Stat::mean, kept.im() ? DType::complex128 : DType::float64));
  questions.ask(report.stddev_, of_finite(Stat::stddev, DType::float64));
  questions.ask(report.rms_, of_finite(Stat::rms, DType::float64));
  questions.ask(report.norm_l2_, of_finite(Stat::norm_l2, DType::float64));
  questions.answer(evaluate);

  report.count_ = element_count(x->shape);
  report.inf_count_ = report.count_ - finite_count - report.nan_count_;
  if (kept.im()) report.sum_ = Number::from_parts(report.sum_, imaginary_sum);
  return report;
}

Comparison ReportWriter::compare(const Ref& want, const Ref& got, double atol, double rtol,
                                 const Evaluator& evaluate) {
  if (want->shape != got->shape) {
    fail(ErrorCode::shape, "compare: shapes ", want->shape, " and ", got->shape, " differ");
  }
  check_together("compare", std::array{want, got});
  if (!(atol >= 0 && rtol >= 0 && rtol < infinity)) {
    fail(ErrorCode::invalid_argument, "compare: atol is ", Number(atol), " and rtol is ",
         Number(rtol), "; both must be 0 or more, and rtol finite");
  }
  const Domain domain(want->shape, {});
  Comparison report;
  Questions questions;

  // Pairs that are not finite become (0, 0); those that also differ are counted apart.
  Ref a = strong(want);
  Ref b = strong(got);
  Ref broken;
  if (has_floats(a) || has_floats(b)) {
    const Domain finite(want->shape,
                        call(Op::logical_and, call(Op::isfinite, a), call(Op::isfinite, b)));
    const Ref alike = call(Op::logical_or, call(Op::eq, a, b),
                           call(Op::logical_and, call(Op::isnan, a), call(Op::isnan, b)));
    broken = call(Op::logical_not, call(Op::logical_or, finite.keep(), alike));
    questions.ask(report.nonfinite_mismatches_, narrow(domain.total(broken)));
    a = finite.zeroed(a);
    b = finite.zeroed(b);
  }

  const Signal difference = Signal::difference(a, b);
  Ref error = difference.magnitudes();
  Ref mismatch = exceeds(a, b, atol, rtol);
  if (broken) {
    error = call(Op::where, broken, make_literal(infinity, error->type), error);
    mismatch = call(Op::logical_or, mismatch, broken);
  }
  const Extreme worst = domain.extreme(Prim::fold_max, error);
  questions.ask(report.mismatches_, narrow(domain.total(mismatch)));
  questions.ask(report.first_mismatch_, domain.extreme(Prim::fold_max, mismatch).position);
  questions.ask(report.max_error_, domain.is_empty() ? domain.largest(error) : worst.value);
  questions.ask(report.max_error_index_, worst.position);

  const auto of_pairs = [&](Stat stat) { return statistic(stat, std::array{a, b}, {}); };
  double want_rms = 0;
  questions.ask(report.mean_error_, of_pairs(Stat::mean_error));
  questions.ask(report.max_relative_error_, of_pairs(Stat::max_relative_error));
  questions.ask(report.mean_relative_error_, of_pairs(Stat::mean_relative_error));
  questions.ask(report.rmse_, difference.root_energy(domain, domain.count()).as(DType::float64));
  questions.ask(want_rms, Signal(a).root_energy(domain, domain.count()).as(DType::float64));
  questions.answer(evaluate);

  report.count_ = element_count(want->shape);
  report.ok_ = report.mismatches_ == 0;
  if (report.ok_) report.first_mismatch_ = -1;
  if (report.nonfinite_mismatches_ > 0) {
    report.mean_error_ = report.rmse_ = infinity;
    report.max_relative_error_ = report.mean_relative_error_ = infinity;
  }
  report.snr_db_ = decibels(want_rms, domain.is_empty() ? 0 : report.rmse_);
  return report;
}

}  // namespace lanefold::detail
