// Reports made of other reports. The parts may differ in type, so no accumulator could merge them.
#include <cmath>
#include <limits>

#include "ir/ranges.hpp"
#include "lanefold/tables.hpp"
#include "stats/reports.hpp"
#include "tables/numbers.hpp"

namespace lanefold::tables {
namespace {

using Field = detail::ReportWriter;

void move_index(std::int64_t& index, const Place& place) {
  if (index >= 0) index = place(index);
}

/// The smallest or the largest of the values that it is offered, with its lowest index.
struct Extreme {
  void offer(const Number& other, std::int64_t at) {
    if (at < 0) return;
    const bool beats = largest ? is_less(value, other) : is_less(other, value);
    const bool ties = !is_less(value, other) && !is_less(other, value);
    if (index < 0 || beats || (ties && at < index)) *this = {largest, other, at};
  }

  bool largest;
  Number value;
  std::int64_t index = -1;
};

Wide square(Wide x) { return x * x; }

/// A sum of real numbers, which is exact as long as they are integers.
struct Total {
  void add(const Number& sum, Wide estimate) {
    is_integer = is_integer && sum.is_integer();
    if (sum.is_integer()) {
      whole += detail::exact_value(sum);
    } else {
      rest += std::isfinite(sum) ? wide(sum) : estimate;
    }
  }
  [[nodiscard]] Wide value() const { return static_cast<Wide>(whole) + rest; }
  [[nodiscard]] Number number() const {
    return is_integer ? detail::number_of(whole) : Number(value());
  }

  detail::Int128 whole = 0;
  Wide rest = 0;
  bool is_integer = true;
};

}  // namespace

Measurement placed(Measurement part, const Place& place) {
  move_index(Field::first_mismatch(part.report), place);
  move_index(Field::max_error_index(part.report), place);
  if (part.worst) move_index(part.worst->index, place);
  return part;
}

Description placed(const Description& part, const Place& place) {
  Description moved = part;
  move_index(Field::argmin(moved), place);
  move_index(Field::argmax(moved), place);
  return moved;
}

Measurement joined(std::span<const Measurement> parts) {
  if (parts.size() == 1) return parts.front();
  Measurement all;
  Comparison& report = all.report;
  Extreme first{false, 0};
  Extreme largest{true, 0};
  Extreme worst{true, 0};
  Wide errors = 0, relative_errors = 0, noise = 0, want = 0, got = 0, product = 0;
  for (const auto& [own, own_worst] : parts) {
    if (own.count() == 0) continue;
    const auto n = static_cast<Wide>(own.count());
    Field::count(report) += own.count();
    Field::mismatches(report) += own.mismatches();
    Field::nonfinite_mismatches(report) += own.nonfinite_mismatches();
    first.offer(0, own.first_mismatch());
    largest.offer(own.max_error(), own.max_error_index());
    if (own_worst) {
      worst.offer(own_worst->error, own_worst->index);
      if (worst.index == own_worst->index) all.worst = own_worst;
    }
    Field::max_relative_error(report) =
        std::max(report.max_relative_error(), own.max_relative_error());
    Field::max_ulp_error(report) = std::max(report.max_ulp_error(), own.max_ulp_error());
    errors += n * own.mean_error();
    relative_errors += n * own.mean_relative_error();
    noise += n * square(own.rmse());
    want += n * square(own.want_rms());
    got += n * square(own.got_rms());
    if (own.want_rms() > 0 && own.got_rms() > 0)
      product += n * own.cosine() * own.want_rms() * own.got_rms();
  }
  const auto mean = [n = static_cast<Wide>(report.count())](Wide total) { return total / n; };
  Field::ok(report) = report.mismatches() == 0;
  Field::first_mismatch(report) = first.index;
  Field::max_error(report) = largest.value;
  Field::max_error_index(report) = largest.index;
  Field::mean_error(report) = static_cast<double>(mean(errors));
  Field::mean_relative_error(report) = static_cast<double>(mean(relative_errors));
  Field::rmse(report) = static_cast<double>(std::sqrt(mean(noise)));
  Field::want_rms(report) = static_cast<double>(std::sqrt(mean(want)));
  Field::got_rms(report) = static_cast<double>(std::sqrt(mean(got)));
  Field::snr_db(report) = noise > 0 ? static_cast<double>(10 * std::log10(want / noise))
                                    : std::numeric_limits<double>::infinity();
  const auto cosine = static_cast<double>(product / std::sqrt(want * got));
  Field::cosine(report) = report.nonfinite_mismatches() > 0
                              ? std::numeric_limits<double>::quiet_NaN()
                          : noise > 0 ? std::clamp(cosine, -1.0, 1.0)
                                      : 1;
  return all;
}

Description joined(std::span<const Description> parts) {
  if (parts.size() == 1) return parts.front();
  Description report;
  Extreme least{false, std::numeric_limits<double>::quiet_NaN()};
  Extreme most{true, least.value};
  Total re;
  Total im;
  bool is_complex = false;
  Wide energy = 0;
  for (const Description& own : parts) {
    Field::count(report) += own.count();
    Field::nan_count(report) += own.nan_count();
    Field::inf_count(report) += own.inf_count();
    is_complex = is_complex || own.sum().is_complex();
    const auto n = static_cast<Wide>(finite_count(own));
    // A part's sum may have overflowed where that of the whole does not.
    re.add(own.sum().real(), n * wide(own.mean().real()));
    if (own.sum().is_complex()) im.add(own.sum().imag(), n * wide(own.mean().imag()));
    if (n == 0) continue;
    least.offer(own.min(), own.argmin());
    most.offer(own.max(), own.argmax());
    energy += n * square(own.rms());
  }
  const auto count = static_cast<Wide>(finite_count(report));
  const std::complex<Wide> mean(re.value() / count, im.value() / count);
  Wide deviations = 0;
  for (const Description& own : parts) {
    const auto n = static_cast<Wide>(finite_count(own));
    if (n == 0) continue;
    const auto centre = own.sum().is_integer() ? wide_pair(own.sum()) / n : wide_pair(own.mean());
    deviations += n * (square(own.stddev()) + std::norm(centre - mean));
  }
  Field::min(report) = least.value;
  Field::max(report) = most.value;
  Field::argmin(report) = least.index;
  Field::argmax(report) = most.index;
  Field::sum(report) = is_complex ? Number::from_parts(re.number(), im.number()) : re.number();
  Field::mean(report) = is_complex ? Number(std::complex<double>(mean)) : Number(mean.real());
  Field::stddev(report) = static_cast<double>(std::sqrt(deviations / count));
  Field::rms(report) = static_cast<double>(std::sqrt(energy / count));
  Field::norm_l2(report) = static_cast<double>(std::sqrt(energy));
  return report;
}

}  // namespace lanefold::tables
