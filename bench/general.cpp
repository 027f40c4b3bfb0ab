#include "general.hpp"

#include <algorithm>
#include <cmath>

#include "data.hpp"

namespace lanefold::bench {
namespace {

using std::abs;
using std::sqrt;
using Terms = std::array<Expr<float>, 2>;
using PlainTerms = std::array<float, 2>;

float where(bool test, float a, float b) { return test ? a : b; }

}  // namespace

Contender General::planned(const View<float>& memory, const Stream& stream) const {
  const std::int64_t n = memory.shape()[1];
  const auto row = [&](int i) { return View<float>(memory.slice(0, i, i + 1).reshape({n})); };
  const auto [added, compared] = terms(row(0), row(1), row(2));
  const Array<double> total(memory.device(), {});
  const Array<float> largest(memory.device(), {});
  const Plan plan = compile(into(total, sum<double>(added)), into(largest, max(compared)));
  return {"lanefold", Role::lanefold, [plan, stream] { plan.run(stream); },
          [=] {
            return Values{total.item(), largest.item()};
          }};
}

std::string General::check(std::int64_t n, const Values& got) const {
  const auto x = [](std::int64_t i) { return element<float>(Input::x, i); };
  long double total = 0;
  float largest = -INFINITY;
  for (std::int64_t i = 0; i < n; ++i) {
    const auto [added, compared] = plain_terms(x(i), x(n + i), x(2 * n + i));
    total += added;
    largest = std::max(largest, compared);
  }
  if (abs(got[0] - total) <= 1e-12 * static_cast<double>(n) && got[1] == largest) return "";
  return "gave " + std::to_string(got[0]) + " and " + std::to_string(got[1]);
}

std::vector<General> general_cases() {
#define LANEFOLD_CASE(name, added, compared)                                   \
  General {                                                                    \
    name,                                                                      \
        [](const View<float>& a, const View<float>& b, const View<float>& c) { \
          return Terms{added, compared};                                       \
        },                                                                     \
        [](float a, float b, float c) {                                        \
          return PlainTerms{added, compared};                                  \
        }                                                                      \
  }
  return {LANEFOLD_CASE("residual", abs(a * b - c), a + c),
          LANEFOLD_CASE("lengths", sqrt(a * a + b * b + c * c), abs(a - b) * c),
          LANEFOLD_CASE("branches", where(a > b, a - c, b * 0.5F), where(c < 0, a, b) / (c + 3))};
#undef LANEFOLD_CASE
}

}  // namespace lanefold::bench
