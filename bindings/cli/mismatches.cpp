#include "mismatches.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "blocks.hpp"
#include "lanefold/lanefold.hpp"

namespace lanefold::cli {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// The score of elements that match. That of the others is their error.
constexpr double match = -1;

AnyExpr widened(const AnyExpr& x) { return cast(x, promote(x.dtype(), DType::float64)); }

bool has_64_bit_integers(const Mismatches& pair) {
  return std::ranges::any_of(std::array{pair.want.dtype(), pair.got.dtype()}, [](DType type) {
    return type == DType::int64 || type == DType::uint64;
  });
}

/// abs(want - got), which is rounded only after the subtraction.
AnyExpr distance(const Mismatches& pair) {
  if (has_64_bit_integers(pair)) return abs_diff(pair.want, pair.got);
  return abs_diff(widened(pair.want), widened(pair.got));
}

Expr<double> scores(const Mismatches& pair) {
  const auto& [want, got, atol, rtol] = pair;
  const AnyExpr error = tables::errors(want, got);
  // Integers are tested before they are rounded.
  const AnyExpr beyond = distance(pair) > atol + rtol * abs(widened(want));
  return Expr<double>(
      where(where(isfinite(want) && isfinite(got), beyond, error > 0), error, match));
}

/// Gives the mismatches of a band, one at a time, worst first. It starts with only a bound on
/// their scores, which is far cheaper and rules most bands out.
class Search {
 public:
  /// `rows` holds the elements of `band`.
  Search(const Mismatches& rows, const Block& band) : scores_(scores(rows)), band_(band) {
    const AnyExpr errors = distance(rows);
    if (errors.dtype() == DType::uint64) digits_.emplace(errors);
    const Number bound =
        read(has_64_bit_integers(rows) ? max(errors) : max_error(rows.want, rows.got)).item();
    if (!std::isnan(bound)) severity_.first = bound > 0 ? bound.as<double>() : match;
    if (digits_) severity_.second = bound.as<std::uint64_t>();
  }

  /// The present mismatch's, or the bound. Its score is `match` if none is left.
  [[nodiscard]] Severity severity() const { return severity_; }
  [[nodiscard]] bool has_started() const { return at_ >= 0; }
  /// The present mismatch's, or the band's lowest.
  [[nodiscard]] std::int64_t index() const {
    return band_.index_in_whole(std::max<std::int64_t>(at_, 0));
  }
  [[nodiscard]] std::pair<Severity, std::int64_t> rank() const { return {severity_, -index()}; }

  void advance() {
    const auto [score, digits] = has_started() ? severity_ : Severity(infinity, UINT64_MAX);
    const auto is_later = iota(scores_.shape()) > at_;
    if (digits_) {
      const auto unseen = *digits_ < digits || (*digits_ == digits && is_later);
      const auto left = where(unseen && scores_ != match, *digits_, 0);
      const auto [largest, at] = read(max(left), argmax(left));
      severity_ = largest > 0 ? severity_of(largest) : Severity(match, 0);
      at_ = at;
    } else {
      const auto left = where(scores_ < score || (scores_ == score && is_later), scores_, match);
      std::tie(severity_.first, at_) = read(max(left), argmax(left));
    }
  }

 private:
  Expr<double> scores_;
  /// The errors, if they are integers that a score may round.
  std::optional<Expr<std::uint64_t>> digits_;
  Block band_;
  Severity severity_{infinity, 0};
  std::int64_t at_ = -1;
};

/// A search for each band, so that each further mismatch costs a pass over one band only. Bands are
/// cut along the axis that is outermost in memory.
std::vector<Search> searches(const Mismatches& pair) {
  const Shape& shape = pair.want.shape();
  Block band{shape, position_of(0, shape), shape};
  if (shape.rank() == 0) return {Search(pair, band)};
  constexpr std::int64_t least_band = 1 << 17;
  int axis = runs_by_columns(pair.want) && runs_by_columns(pair.got) ? shape.rank() - 1 : 0;
  while (axis > 0 && shape[axis] == 1) --axis;
  const std::int64_t step = 1 + least_band / (pair.want.size() / shape[axis]);
  std::vector<Search> bands;
  for (; band.start[axis] < shape[axis]; band.start[axis] += step) {
    band.extent[axis] = std::min(step, shape[axis] - band.start[axis]);
    bands.emplace_back(Mismatches{band.of(pair.want), band.of(pair.got), pair.atol, pair.rtol},
                       band);
  }
  return bands;
}

/// `scores` with two axes.
Expr<double> as_plane(const Array<double>& scores) {
  constexpr std::int64_t most_channels = 4;
  constexpr std::int64_t tallest_strip = 1024;
  const std::int64_t last = scores.rank() > 0 ? scores.shape()[scores.rank() - 1] : 1;
  if (scores.rank() == 3 && last <= most_channels) {
    Expr<double> largest = scores.select(2, 0);
    for (int channel = 1; channel < last; ++channel) {
      largest = maximum(largest, scores.select(2, channel));
    }
    return largest;
  }
  if (scores.rank() >= 2 && (last > most_channels || scores.size() / last <= tallest_strip)) {
    return scores.reshape({-1, last});
  }
  const auto width = static_cast<std::int64_t>(std::ceil(std::sqrt(scores.size())));
  const Array<double> square =
      eval(Stream(scores.device()), full({(scores.size() + width - 1) / width, width}, match));
  run(into(square.reshape({-1}).slice(0, 0, scores.size()), scores.reshape({-1})));
  return square;
}

}  // namespace

Severity severity_of(const Number& error) {
  const bool has_digits = error.is_integer() && detail::exact_value(error) <= UINT64_MAX;
  return {error.as<double>(), has_digits ? error.as<std::uint64_t>() : 0};
}

std::vector<Mismatch> Mismatches::worst(std::size_t count) const {
  std::vector<Mismatch> found;
  if (want.size() == 0) return found;
  std::vector<Search> bands = searches(*this);
  while (found.size() < count) {
    Search& band = *std::ranges::max_element(bands, {}, &Search::rank);
    if (band.severity().first == match) break;
    if (band.has_started()) {
      const Dims position = position_of(band.index(), want.shape());
      const Number a = tables::element_at(want, position).item();
      const Number b = tables::element_at(got, position).item();
      const Comparison own = compare(AnyExpr(a, want.dtype()), AnyExpr(b, got.dtype()));
      found.push_back({band.index(), position, a, b, own.max_error()});
    }
    band.advance();
  }
  return found;
}

AnyExpr Mismatches::picture() const {
  if (want.size() == 0) return full({1, 1}, 0.0);
  const Expr<double> plane = as_plane(eval(scores(*this)));
  const auto largest = max(where(isfinite(plane) && plane > 0, plane, 0.0));
  return where(plane == match, 0.0, 0.25 + 0.75 * fmin(plane / largest, 1.0));
}

}  // namespace lanefold::cli
