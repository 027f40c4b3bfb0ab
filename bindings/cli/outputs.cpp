#include "outputs.hpp"

#include <algorithm>

#include "lanefold/reports.hpp"
#include "lanefold/verbs.hpp"
#include "record.hpp"

namespace lanefold::cli {
namespace {

constexpr std::int64_t most_values = 1000;

/// Empty rows take room too.
bool is_small(const Shape& shape) {
  std::int64_t places = 1;
  for (const std::int64_t length : shape) {
    if (length > most_values) return false;
    places *= std::max<std::int64_t>(length, 1);
    if (places > most_values) return false;
  }
  return true;
}

/// `elements` is the result on the CPU, if they are to be shown.
Record record_of(const AnyExpr& result, const std::optional<AnyArray>& elements) {
  Record record;
  record.add("shape", result.shape());
  record.add("dtype", name(result.dtype()));
  if (result.rank() > 0) {
    describe(elements ? *elements : result)
        .for_each_field([&](std::string_view key, const Number& value) { record.add(key, value); });
  }
  if (elements) record.add(result.rank() > 0 ? "values" : "value", *elements);
  return record;
}

}  // namespace

std::string shown_outputs(const std::vector<Output>& outputs, bool with_values, bool json) {
  const auto is_listed = [with_values](const AnyExpr& x) {
    return x.rank() == 0 || (with_values && is_small(x.shape()));
  };
  std::vector<AnyExpr> listed;
  for (const Output& output : outputs) {
    if (is_listed(output.value)) listed.push_back(output.value);
  }
  const std::vector<AnyArray> arrays = read(listed);

  auto next = arrays.begin();
  Record named;
  std::string text;
  for (const Output& output : outputs) {
    const auto elements = is_listed(output.value) ? std::optional(*next++) : std::nullopt;
    if (json) {
      const Record record = record_of(output.value, elements);
      if (output.name.empty()) return record.json() + "\n";
      named.add(output.name, record);
      continue;
    }
    if (!output.name.empty())
      text.append(output.name).append(elements && elements->rank() <= 1 ? ": " : ":\n");
    text += elements ? text_of(*elements) + "\n" : record_of(output.value, elements).text();
  }
  return json ? named.json() + "\n" : text;
}

}  // namespace lanefold::cli
