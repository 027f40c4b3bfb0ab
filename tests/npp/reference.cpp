#include "npp/reference.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <complex>
#include <numeric>
#include <random>

namespace lanefold::npp {
namespace {

using Complex = std::complex<Real>;
using Reals = std::vector<Real>;

bool is_float(DType type) { return detail::is_float(detail::part_of(type)); }
int bits(DType type) { return 8 * static_cast<int>(itemsize(detail::part_of(type))); }
Real lowest(DType type) { return detail::is_unsigned(type) ? 0 : -std::ldexp(1.L, bits(type) - 1); }
Real highest(DType type) { return lowest(type) + (std::ldexp(1.L, bits(type)) - 1); }

Complex element(DType type, const Bytes& signal, std::size_t i) {
  if (signal.empty()) return 0;
  if (parts(type) == 1) return load(type, signal, i);
  return {load(type, signal, 2 * i), load(type, signal, 2 * i + 1)};
}

Real total(const Reals& x) { return std::accumulate(x.begin(), x.end(), Real{0}); }
Real sign(Real x) { return (x > 0) - (x < 0); }

/// Fills in a case's expected results.
class Solver {
 public:
  explicit Solver(Case& each) : case_(each), symbol_(*each.symbol), n_(each.n) {}

  void solve() {
    const Reals x = map([](Complex a, Complex) { return a.real(); });
    const Reals y = map([](Complex, Complex b) { return b.real(); });
    const Reals sizes = map([this](Complex a, Complex) {
      return is_float(symbol_.a) ? std::abs(a) : std::min(std::abs(a), highest(symbol_.a));
    });
    // A missing b is 0, so these serve the norms too.
    const Reals distances = map([](Complex a, Complex b) { return std::abs(a - b); });
    const Reals squares = map([](Complex a, Complex b) { return std::norm(a - b); });
    const Reals ratios = map([](Complex a, Complex b) {
      return a == b ? 0 : std::abs(a - b) / std::max(std::abs(a), std::abs(b));
    });
    switch (symbol_.family) {
      case Family::MinEvery:
        for (std::size_t i = 0; i < x.size(); ++i) give(std::min(x[i], y[i]), 0);
        return;
      case Family::MaxEvery:
        for (std::size_t i = 0; i < x.size(); ++i) give(std::max(x[i], y[i]), 0);
        return;
      case Family::Integral: return give_running_sums(x);
      case Family::Sum: return give_sum(false, 1);
      case Family::Mean: return give_sum(false, n_);
      case Family::DotProd: return give_sum(true, 1);
      case Family::MeanStdDev: give_sum(false, n_); [[fallthrough]];
      case Family::StdDev:
        return give(std::sqrt((n_ * total(squares) - total(x) * total(x)) / (n_ * (n_ - 1))));
      case Family::Min:
      case Family::MinIndx: return give_smallest(x);
      case Family::MinMax:
      case Family::MinMaxIndx: give_smallest(x); [[fallthrough]];
      case Family::Max:
      case Family::MaxIndx: return give_largest(x);
      case Family::MinAbs:
      case Family::MinAbsIndx: return give_smallest(sizes);
      case Family::MaxAbs:
      case Family::MaxAbsIndx: return give_largest(sizes);
      case Family::Norm_Inf:
      case Family::NormDiff_Inf:
      case Family::MaximumError: return give(*std::max_element(distances.begin(), distances.end()));
      case Family::Norm_L1:
      case Family::NormDiff_L1: return give(total(distances));
      case Family::Norm_L2:
      case Family::NormDiff_L2: return give(std::sqrt(total(squares)));
      case Family::Norm_L2Sqr:
      case Family::NormDiff_L2Sqr: return give(total(squares));
      case Family::AverageError: return give(total(distances) / n_);
      case Family::MaximumRelativeError:
        return give(*std::max_element(ratios.begin(), ratios.end()));
      case Family::AverageRelativeError: return give(total(ratios) / n_);
      case Family::CountInRange:
        return give(std::count_if(x.begin(), x.end(),
                                  [this](Real v) { return case_.lower < v && v < case_.upper; }));
      case Family::ZeroCrossing: return give(crossings(x), 0);
    }
  }

 private:
  template <class Term>
  Reals map(const Term& term) const {
    Reals terms;
    for (std::size_t i = 0; i < case_.n; ++i)
      terms.push_back(term(element(symbol_.a, case_.a, i), element(symbol_.b, case_.b, i)));
    return terms;
  }

  /// A float's tolerance is in proportion to `size`.
  void give(Real value, Real size) {
    const DType type = symbol_.result;
    if (!is_float(type)) {
      const Real scaled = std::ldexp(value, -std::clamp(case_.scale, -4000, 4000));
      value = std::clamp(std::nearbyint(scaled), lowest(type), highest(type));
    }
    case_.exact.push_back(value);
    case_.tolerance.push_back(is_float(type) ? std::ldexp(size, bits(type) == 32 ? -20 : -48) : 0);
  }
  void give(Real value) { give(value, value); }

  void give_sum(bool of_products, Real divisor) {
    const auto term = [of_products](Complex a, Complex b) { return of_products ? a * b : a; };
    const Real size = total(map([&](Complex a, Complex b) { return std::abs(term(a, b)); }));
    give(total(map([&](Complex a, Complex b) { return term(a, b).real(); })) / divisor,
         size / divisor);
    if (parts(symbol_.result) == 1) return;
    give(total(map([&](Complex a, Complex b) { return term(a, b).imag(); })) / divisor,
         size / divisor);
  }

  void give_running_sums(const Reals& x) {
    std::int64_t sum = 0;
    for (const Real value : x) {
      give(static_cast<std::int32_t>(sum), 0);
      sum += static_cast<std::int64_t>(value);
    }
  }

  void give_element(const Reals& x, Reals::const_iterator found) {
    give(*found, 0);
    if (!symbol_.takes("index")) return;
    case_.exact.push_back(found - x.begin());
    case_.tolerance.push_back(0);
  }
  void give_smallest(const Reals& x) { give_element(x, std::min_element(x.begin(), x.end())); }
  void give_largest(const Reals& x) { give_element(x, std::max_element(x.begin(), x.end())); }

  [[nodiscard]] Real crossings(const Reals& x) const {
    Real count = 0;
    for (std::size_t i = 1; i < x.size(); ++i) {
      if (case_.mode == nppZCR) count += x[i - 1] * x[i] < 0;
      if (case_.mode == nppZCXor) count += (x[i - 1] < 0) != (x[i] < 0);
      if (case_.mode == nppZCC) count += std::abs(sign(x[i - 1]) - sign(x[i])) / 2;
    }
    return count;
  }

  Case& case_;
  const Symbol& symbol_;
  Real n_;
};

/// Over the type's whole range, around zero, or at an end of the range; the last two make ties.
Bytes random_signal(DType type, std::size_t n, std::mt19937_64& random) {
  const std::uint64_t state = random();
  const std::uint64_t kind = random() % 6;
  if (kind < 2) return generate(type, n, state, detail::is_unsigned(type) ? 0 : -3, 3, 1);
  if (is_float(type)) {
    const Real top = std::ldexp(1.L, bits(type) == 32 ? 24 : 53) - 1;
    return generate(type, n, state, -top, top, static_cast<int>(random() % 60));
  }
  return generate(type, n, state, kind == 2 ? highest(type) - 2 : lowest(type),
                  kind == 3 ? lowest(type) + 2 : highest(type), 0);
}

int random_scale(std::mt19937_64& random) {
  constexpr std::array far{INT_MIN, -1001, -1000, -200, -64, 64, 200, 1000, 1001, INT_MAX};
  if (random() % 4 == 0) return far.at(random() % far.size());
  return static_cast<int>(random() % 2 == 0 ? random() % 8 : random() % 56) - 4;
}

}  // namespace

Case random_case(const Symbol& symbol, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Case each;
  each.symbol = &symbol;
  each.label = "seed " + std::to_string(seed);
  each.n = 2 + random() % (seed % 8 == 0 ? 5000 : 40);
  each.offset = random() % 2;
  each.a = random_signal(symbol.a, each.n, random);
  if (symbol.takes("b") || !symbol.takes("buffer"))
    each.b = random_signal(symbol.b, each.n, random);
  if (symbol.takes("scale")) each.scale = random_scale(random);
  if (symbol.takes("mode")) each.mode = static_cast<int>(random() % 3);
  if (symbol.takes("lower")) {
    each.lower = static_cast<int>(load(symbol.a, each.a, 0));
    each.upper = static_cast<int>(load(symbol.a, each.a, 1));
  }
  Solver(each).solve();
  return each;
}

}  // namespace lanefold::npp
