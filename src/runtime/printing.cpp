#include "lanefold/printing.hpp"

#include <array>
#include <charconv>

#include "lanefold/indexing.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold {
namespace {

constexpr std::int64_t most_elements = 1000;
constexpr std::int64_t at_each_end = 3;

/// A narrow float has the fewest digits that tell it from its neighbours in float32.
std::string text_of(const Number& value, DType type) {
  if (!detail::is_float(type) || type == DType::float64) return to_string(value);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value.as<float>()).ptr};
}

/// `shown` has the last axes of `whole`, or their ends.
void append(std::string& text, const AnyArray& shown, const Shape& whole) {
  if (shown.rank() == 0) {
    text += text_of(shown.item(), shown.dtype());
    return;
  }
  const int depth = whole.rank() - shown.rank();
  const std::string gap = shown.rank() == 1 ? ", " : ",\n" + std::string(depth + 1, ' ');
  text += '[';
  for (std::int64_t i = 0; i < shown.shape()[0]; ++i) {
    if (i > 0) text += gap;
    if (i == at_each_end && shown.shape()[0] < whole[depth]) text += "..." + gap;
    append(text, shown.select(0, i), whole);
  }
  text += ']';
}

template <class Report>
std::string fields_of(const Report& report) {
  std::string text;
  report.for_each_field([&text](std::string_view name, const Number& value) {
    text.append(text.empty() ? "" : " ").append(name).append("=").append(to_string(value));
  });
  return text;
}

}  // namespace

std::string to_string(const AnyExpr& x) {
  if (x.size() == 0) return "[]";
  AnyExpr shown = x;
  for (int axis = 0; axis < x.rank() && x.size() > most_elements; ++axis) {
    if (x.shape()[axis] <= 2 * at_each_end) continue;
    const std::array ends{shown.slice(axis, 0, at_each_end), shown.slice(axis, -at_each_end)};
    shown = eval(concat(ends, lanefold::axis(axis)));
  }
  std::string text;
  append(text, read(shown), x.shape());
  return text;
}

std::string to_string(const Description& report) { return fields_of(report); }
std::string to_string(const Comparison& report) { return fields_of(report); }

}  // namespace lanefold
