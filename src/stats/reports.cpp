#include "stats/reports.hpp"

#include <cmath>
#include <limits>

#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "stats/signal.hpp"
#include "stats/similarity.hpp"
#include "stats/statistics.hpp"

namespace lanefold::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// The place of each part: one for each field, and then what a whole report needs besides.
#define LANEFOLD_PLACE(name, type, summary) name,
namespace described {
enum : std::size_t {
#define LANEFOLD_DESCRIPTION LANEFOLD_PLACE
#include "lanefold/base/reports.def"
  fields,
  /// A whole report's sum of integers has two limbs, of which `sum` holds the lower.
  upper_sum = fields,
  imaginary_sum,
  upper_imaginary_sum,
  size
};
}  // namespace described
namespace compared {
enum : std::size_t {
#define LANEFOLD_COMPARISON LANEFOLD_PLACE
#include "lanefold/base/reports.def"
  fields
};
}  // namespace compared
#undef LANEFOLD_PLACE

/// Places for parts, which are 0 unless they are set.
std::vector<Ref> zeros(std::size_t count) { return {count, make_literal(0, DType::int64)}; }

/// The elements that a scope picks from `x`.
Domain domain_of(std::string_view caller, const Ref& x, const ReportScope& scope) {
  return Domain::of(
      caller, x, scope.mask,
      ReductionAxes::of(caller, scope.axis, x->shape.rank(), ReductionAxes::Rest::dropped));
}

/// Where both hold. Either may be null, which holds everywhere.
Ref both(const Ref& a, const Ref& b) { return a && b ? call(Op::logical_and, a, b) : a ? a : b; }

/// Along axes, each field has a value for each segment, even if that is known beforehand.
std::vector<Ref> for_each_segment(std::vector<Ref> parts, std::size_t fields,
                                  const Domain& domain) {
  parts.resize(fields);
  for (Ref& part : parts) part = expand(part, domain.results());
  return parts;
}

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

// The signal-to-noise ratio of two root mean squares. A whole report takes it on the host, which
// spares a GPU's kernel the logarithms.

double decibels(double signal, double noise) {
  if (!(noise > 0)) return infinity;
  const double ratio = signal / noise;
  return 20 * (std::isnormal(ratio) ? std::log10(ratio) : std::log10(signal) - std::log10(noise));
}

Ref decibels(const Ref& signal, const Ref& noise) {
  const Ref bels = call(Op::sub, call(Op::log10, signal), call(Op::log10, noise));
  return call(Op::where, call(Op::gt, noise, make_weak(0)), call(Op::mul, bels, make_weak(20)),
              make_literal(infinity, DType::float64));
}

}  // namespace

std::vector<Ref> description_parts(const Ref& given, const ReportScope& scope) {
  const Ref x = given->type == DType::bool_ ? convert(given, DType::uint8) : strong(given);
  const Domain all = domain_of("describe", x, scope);
  const Ref finite = both(all.keep(), has_floats(x) ? call(Op::isfinite, x) : Ref{});
  const Domain domain(x->shape, finite, true, all.along());
  const Signal signal(x);
  std::vector<Ref> parts = zeros(described::size);
  parts[described::count] = all.count();
  if (has_floats(x)) {
    parts[described::nan_count] = narrow(domain.total(all.zeroed(call(Op::isnan, x))));
    parts[described::inf_count] =
        call(Op::sub, call(Op::sub, all.count(), domain.count()), parts[described::nan_count]);
  }

  const Magnitude order = signal.im() ? signal.magnitude() : Magnitude{signal.re()};
  // The modulus of finite parts can be infinite.
  const Domain ordered(x->shape, finite, x->type != DType::complex128, all.along());
  const Extreme least = ordered.extreme(Prim::fold_min, order.key);
  const Extreme most = ordered.extreme(Prim::fold_max, order.key);
  parts[described::min] = order.of(least.value);
  parts[described::max] = order.of(most.value);
  parts[described::argmin] = least.position;
  parts[described::argmax] = most.position;

  const auto of_finite = [&](Stat stat, std::optional<DType> type = DType::float64) {
    return statistic(stat, std::array{x}, {.dtype = type, .mask = finite, .axis = scope.axis});
  };
  const DType wide_float = signal.im() ? DType::complex128 : DType::float64;
  parts[described::mean] = of_finite(Stat::mean, wide_float);
  parts[described::stddev] = of_finite(Stat::stddev);
  parts[described::rms] = of_finite(Stat::rms);
  parts[described::norm_l2] = of_finite(Stat::norm_l2);
  if (scope.axis) {
    parts[described::sum] =
        of_finite(Stat::sum, has_floats(x) ? std::optional(wide_float) : std::nullopt);
    return for_each_segment(std::move(parts), described::fields, all);
  }

  const Signal kept(domain.zeroed(x));
  const auto put_sum = [&](std::size_t lower, std::size_t upper, const Ref& part) {
    if (kept.is_integer()) {
      const std::array<Ref, 2> limbs = limbs_of(domain.total(part));
      parts[lower] = limbs[0];
      parts[upper] = limbs[1];
    } else {
      parts[lower] = domain.sum(part).as(DType::float64);
    }
  };
  put_sum(described::sum, described::upper_sum, kept.re());
  if (kept.im()) put_sum(described::imaginary_sum, described::upper_imaginary_sum, kept.im());
  return parts;
}

std::vector<Ref> comparison_parts(const Ref& want, const Ref& got, double atol, double rtol,
                                  const ReportScope& scope) {
  if (want->shape != got->shape) {
    fail(ErrorCode::shape, "compare: shapes ", want->shape, " and ", got->shape, " differ");
  }
  check_together("compare", std::array{want, got});
  if (!(atol >= 0 && rtol >= 0 && rtol < infinity)) {
    fail(ErrorCode::invalid_argument, "compare: atol is ", Number(atol), " and rtol is ",
         Number(rtol), "; both must be 0 or more, and rtol finite");
  }
  const Domain domain = domain_of("compare", want, scope);
  const Domain unmasked(want->shape, {}, false, domain.along());
  std::vector<Ref> parts = zeros(compared::fields);
  parts[compared::count] = domain.count();

  // Pairs that are left out or are not finite become (0, 0). Those of the second kind that also
  // differ are counted apart.
  const auto kept = [&domain](const Ref& x) {
    return domain.zeroed(is_float8(x->type) ? convert(x, DType::float32) : strong(x));
  };
  Ref a = kept(want);
  Ref b = kept(got);
  Ref broken;
  if (has_floats(a) || has_floats(b)) {
    const Domain finite(want->shape,
                        call(Op::logical_and, call(Op::isfinite, a), call(Op::isfinite, b)));
    const Ref alike = call(Op::logical_or, call(Op::eq, a, b),
                           call(Op::logical_and, call(Op::isnan, a), call(Op::isnan, b)));
    broken = call(Op::logical_not, call(Op::logical_or, finite.keep(), alike));
    parts[compared::nonfinite_mismatches] = narrow(domain.total(broken));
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
  parts[compared::mismatches] = narrow(domain.total(mismatch));
  parts[compared::ok] = call(Op::logical_not, parts[compared::mismatches]);
  parts[compared::first_mismatch] =
      call(Op::where, parts[compared::ok], make_literal(-1, DType::int64),
           unmasked.extreme(Prim::fold_max, mismatch).position);
  const Extreme worst = domain.extreme(Prim::fold_max, error);
  parts[compared::max_error] =
      domain.is_empty() || domain.keep() ? domain.largest(error) : worst.value;
  parts[compared::max_error_index] = worst.position;

  const auto unless_broken = [&](const Ref& finite, double otherwise = infinity) {
    if (!broken) return finite;
    return call(Op::where, truth(parts[compared::nonfinite_mismatches]),
                make_literal(otherwise, DType::float64), finite);
  };
  const auto of_pairs = [&](Stat stat) {
    const Choices choices{.mask = domain.keep(), .axis = scope.axis};
    return unless_broken(float64_of(statistic(stat, std::array{a, b}, choices)));
  };
  const auto rms = [&](const Signal& x) {
    return x.root_energy(domain, domain.count()).as(DType::float64);
  };
  parts[compared::mean_error] = of_pairs(Stat::mean_error);
  parts[compared::max_relative_error] = of_pairs(Stat::max_relative_error);
  parts[compared::mean_relative_error] = of_pairs(Stat::mean_relative_error);
  parts[compared::rmse] = unless_broken(rms(difference));
  parts[compared::want_rms] = rms(Signal(a));
  parts[compared::got_rms] = rms(Signal(b));
  parts[compared::cosine] =
      unless_broken(call(Op::where, truth(parts[compared::max_error]), cosine_of(domain, a, b),
                         make_literal(1, DType::float64)),
                    std::numeric_limits<double>::quiet_NaN());
  parts[compared::max_ulp_error] =
      unless_broken(largest_steps(domain, a, b, narrower_of(want->type, got->type)));
  if (!scope.axis) return parts;
  parts[compared::snr_db] = decibels(parts[compared::want_rms], parts[compared::rmse]);
  return for_each_segment(std::move(parts), compared::fields, domain);
}

Description ReportWriter::description(std::span<const Number> values) {
  Description report;
#define LANEFOLD_DESCRIPTION(name, type, summary) \
  report.name##_ = static_cast<type>(values[described::name]);
#include "lanefold/base/reports.def"
  const auto sum = [&](std::size_t lower, std::size_t upper) {
    const Number& low = values[lower];
    if (!low.is_integer()) return low;
    return Number::from_limbs(values[upper].as<std::int64_t>(), low.as<std::uint64_t>());
  };
  report.sum_ = sum(described::sum, described::upper_sum);
  if (report.mean_.is_complex()) {
    report.sum_ = Number::from_parts(report.sum_,
                                     sum(described::imaginary_sum, described::upper_imaginary_sum));
  }
  return report;
}

Comparison ReportWriter::comparison(std::span<const Number> values) {
  Comparison report;
#define LANEFOLD_COMPARISON(name, type, summary) \
  report.name##_ = static_cast<type>(values[compared::name]);
#include "lanefold/base/reports.def"
  report.snr_db_ = decibels(report.want_rms_, report.rmse_);
  return report;
}

}  // namespace lanefold::detail
