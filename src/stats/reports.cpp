#include "stats/reports.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "stats/signal.hpp"
#include "stats/statistics.hpp"

namespace lanefold::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// The place of each scalar. A sum has two: the limbs of a total, or a float64 and nothing.
namespace described {
enum : std::size_t {
  count,
  finite_count,
  nan_count,
  min,
  max,
  argmin,
  argmax,
  sum,
  imaginary_sum = sum + 2,
  mean = imaginary_sum + 2,
  stddev,
  rms,
  norm_l2,
  size
};
}
namespace compared {
enum : std::size_t {
  count,
  nonfinite,
  mismatches,
  first_mismatch,
  max_error,
  max_error_index,
  mean_error,
  max_relative_error,
  mean_relative_error,
  rmse,
  want_rms,
  size
};
}

/// Places for scalars, which are 0 unless they are set.
std::vector<Ref> zeros(std::size_t count) { return {count, make_literal(0, DType::int64)}; }

bool has_floats(const Ref& x) { return is_float(part_of(x->type)); }

/// Whether abs(got - want) > atol + rtol abs(want).
Ref exceeds(const Ref& want, const Ref& got, double atol, double rtol) {
  Ref bound = make_constant(atol, DType::float64);
  if (rtol == 0) return Signal::difference(want, got).exceeds(bound);
  const Rescaled safe(want, got);
  if (safe.factor) bound = call(Op::mul, bound, safe.factor);
  const Ref size = float64_of(Signal(safe.a).magnitudes());
  return safe.difference.exceeds(call(Op::add, bound, call(Op::mul, size, make_weak(rtol))));
}

double decibels(double signal, double noise) {
  if (noise == 0) return infinity;
  const double ratio = signal / noise;
  return 20 * (std::isnormal(ratio) ? std::log10(ratio) : std::log10(signal) - std::log10(noise));
}

}  // namespace

std::vector<Ref> description_scalars(const Ref& given) {
  const Ref x = given->type == DType::bool_ ? convert(given, DType::uint8) : strong(given);
  const Ref finite = has_floats(x) ? call(Op::isfinite, x) : Ref{};
  const Domain domain(x->shape, finite, true);
  const Signal signal(x);
  std::vector<Ref> scalars = zeros(described::size);
  scalars[described::count] = Domain(x->shape, {}).count();
  scalars[described::finite_count] = domain.count();
  if (finite) scalars[described::nan_count] = narrow(domain.total(call(Op::isnan, x)));

  const Magnitude order = signal.im() ? signal.magnitude() : Magnitude{signal.re()};
  // The modulus of finite parts can be infinite.
  const Domain ordered(x->shape, finite, x->type != DType::complex128);
  const Extreme least = ordered.extreme(Prim::fold_min, order.key);
  const Extreme most = ordered.extreme(Prim::fold_max, order.key);
  scalars[described::min] = order.of(least.value);
  scalars[described::max] = order.of(most.value);
  scalars[described::argmin] = least.position;
  scalars[described::argmax] = most.position;

  const Signal kept(domain.zeroed(x));
  const auto put_sum = [&](std::size_t place, const Ref& part) {
    if (kept.is_integer()) {
      std::ranges::copy(limbs_of(domain.total(part)), &scalars[place]);
    } else {
      scalars[place] = domain.sum(part).as(DType::float64);
    }
  };
  put_sum(described::sum, kept.re());
  if (kept.im()) put_sum(described::imaginary_sum, kept.im());

  const auto of_finite = [&](Stat stat, DType type = DType::float64) {
    return statistic(stat, std::array{x}, {.dtype = type, .mask = finite});
  };
  scalars[described::mean] = of_finite(Stat::mean, kept.im() ? DType::complex128 : DType::float64);
  scalars[described::stddev] = of_finite(Stat::stddev);
  scalars[described::rms] = of_finite(Stat::rms);
  scalars[described::norm_l2] = of_finite(Stat::norm_l2);
  return scalars;
}

Description ReportWriter::description(std::span<const Number> values) {
  const auto integer = [&](std::size_t place) { return values[place].as<std::int64_t>(); };
  const auto sum = [&](std::size_t place) {
    const Number& low = values[place];
    return low.is_integer() ? Number::from_limbs(integer(place + 1), low.as<std::uint64_t>()) : low;
  };
  Description report;
  report.count_ = integer(described::count);
  report.nan_count_ = integer(described::nan_count);
  report.inf_count_ = report.count_ - integer(described::finite_count) - report.nan_count_;
  report.min_ = values[described::min];
  report.max_ = values[described::max];
  report.argmin_ = integer(described::argmin);
  report.argmax_ = integer(described::argmax);
  report.mean_ = values[described::mean];
  report.sum_ = sum(described::sum);
  if (report.mean_.is_complex())
    report.sum_ = Number::from_parts(report.sum_, sum(described::imaginary_sum));
  report.stddev_ = values[described::stddev].as<double>();
  report.rms_ = values[described::rms].as<double>();
  report.norm_l2_ = values[described::norm_l2].as<double>();
  return report;
}

std::vector<Ref> comparison_scalars(const Ref& want, const Ref& got, double atol, double rtol) {
  if (want->shape != got->shape) {
    fail(ErrorCode::shape, "compare: shapes ", want->shape, " and ", got->shape, " differ");
  }
  check_together("compare", std::array{want, got});
  if (!(atol >= 0 && rtol >= 0 && rtol < infinity)) {
    fail(ErrorCode::invalid_argument, "compare: atol is ", Number(atol), " and rtol is ",
         Number(rtol), "; both must be 0 or more, and rtol finite");
  }
  const Domain domain(want->shape, {});
  std::vector<Ref> scalars = zeros(compared::size);
  scalars[compared::count] = domain.count();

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
    scalars[compared::nonfinite] = narrow(domain.total(broken));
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
  scalars[compared::mismatches] = narrow(domain.total(mismatch));
  scalars[compared::first_mismatch] = domain.extreme(Prim::fold_max, mismatch).position;
  scalars[compared::max_error] = domain.is_empty() ? domain.largest(error) : worst.value;
  scalars[compared::max_error_index] = worst.position;

  const auto of_pairs = [&](Stat stat) { return statistic(stat, std::array{a, b}, {}); };
  scalars[compared::mean_error] = of_pairs(Stat::mean_error);
  scalars[compared::max_relative_error] = of_pairs(Stat::max_relative_error);
  scalars[compared::mean_relative_error] = of_pairs(Stat::mean_relative_error);
  scalars[compared::rmse] = difference.root_energy(domain, domain.count()).as(DType::float64);
  scalars[compared::want_rms] = Signal(a).root_energy(domain, domain.count()).as(DType::float64);
  return scalars;
}

Comparison ReportWriter::comparison(std::span<const Number> values) {
  const auto integer = [&](std::size_t place) { return values[place].as<std::int64_t>(); };
  const auto error = [&](std::size_t place) {
    return integer(compared::nonfinite) > 0 ? infinity : values[place].as<double>();
  };
  Comparison report;
  report.count_ = integer(compared::count);
  report.mismatches_ = integer(compared::mismatches);
  report.ok_ = report.mismatches_ == 0;
  report.first_mismatch_ = report.ok_ ? -1 : integer(compared::first_mismatch);
  report.nonfinite_mismatches_ = integer(compared::nonfinite);
  report.max_error_ = values[compared::max_error];
  report.max_error_index_ = integer(compared::max_error_index);
  report.mean_error_ = error(compared::mean_error);
  report.rmse_ = error(compared::rmse);
  report.max_relative_error_ = error(compared::max_relative_error);
  report.mean_relative_error_ = error(compared::mean_relative_error);
  report.snr_db_ =
      decibels(values[compared::want_rms].as<double>(), report.count_ == 0 ? 0 : report.rmse_);
  return report;
}

}  // namespace lanefold::detail
