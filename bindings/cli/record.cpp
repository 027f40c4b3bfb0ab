#include "record.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "lanefold/entries.hpp"

namespace lanefold::cli {
namespace {

std::string json_string(std::string_view words) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(words, is_plain)) return '"' + std::string(words) + '"';
  // JSON itself escapes only some of what a terminal acts on.
  const bool as_ascii = detail::printable(words) != words;
  return nlohmann::json(words).dump(-1, ' ', as_ascii, nlohmann::json::error_handler_t::replace);
}

/// nlohmann/json stops at 64-bit integers, and exact sums go further.
std::string json_number(const Number& number) {
  if (number.is_complex()) {
    return "[" + json_number(number.real()) + ", " + json_number(number.imag()) + "]";
  }
  if (number.is_integer()) return to_string(number);
  const auto value = number.as<double>();
  if (std::isnan(value)) return json_string("NaN");
  if (std::isinf(value)) return json_string(value > 0 ? "Infinity" : "-Infinity");
  // Without a point, a parser would take it for an exact integer, and -0 for 0.
  const std::string digits = to_string(number);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

template <class Items, class Show>
std::string join(const Items& items, const Show& show) {
  std::string joined;
  for (const auto& item : items) joined += (joined.empty() ? "" : ", ") + show(item);
  return joined;
}

/// The elements in nested brackets. Each row after the first starts with `gap`, if there is one.
std::string nested(const AnyArray& array, std::string (*show)(const Number&),
                   const std::string& gap = "") {
  if (array.rank() == 0) return show(array.item());
  const std::string deeper = gap.empty() ? "" : gap + " ";
  std::string text = "[";
  for (std::int64_t i = 0; i < array.shape()[0]; ++i) {
    if (i > 0) text += array.rank() == 1 || gap.empty() ? ", " : "," + gap;
    text += nested(array.select(0, i), show, deeper);
  }
  return text + "]";
}

}  // namespace

std::string text_of(const AnyArray& array) { return nested(array, to_string, "\n "); }

std::string one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, ' ');
  return detail::printable(text);
}

void Record::add(std::string_view key, const Number& number) {
  fields_.push_back({std::string(key), to_string(number), json_number(number)});
}

void Record::add(std::string_view key, const Shape& shape) {
  const std::string lengths = join(shape, [](std::int64_t n) { return std::to_string(n); });
  fields_.push_back({std::string(key), to_string(shape), "[" + lengths + "]"});
}

void Record::add(std::string_view key, std::string_view words) {
  fields_.push_back({std::string(key), one_line(std::string(words)), json_string(words)});
}

void Record::add(std::string_view key, std::monostate /*nothing*/) {
  fields_.push_back({std::string(key), "", "null"});
}

void Record::add(std::string_view key, const AnyArray& array) {
  fields_.push_back({std::string(key), nested(array, to_string), nested(array, json_number)});
}

void Record::add(std::string_view key, const Record& record) {
  const std::string object = record.json();
  fields_.push_back({std::string(key), object, object});
}

void Record::add(std::string_view key, const std::vector<Record>& records) {
  const std::string list = "[" + join(records, [](const Record& one) { return one.json(); }) + "]";
  fields_.push_back({std::string(key), list, list});
}

void Record::append(const Record& other) {
  fields_.insert(fields_.end(), other.fields_.begin(), other.fields_.end());
}

std::string Record::text() const {
  std::size_t width = 0;
  for (const Field& field : fields_) width = std::max(width, field.key.size());
  std::string lines;
  for (const Field& field : fields_) {
    lines += field.key + std::string(width + 2 - field.key.size(), ' ') + field.text + "\n";
  }
  return lines;
}

std::string Record::table(const std::vector<Record>& records) {
  std::vector<std::string> lines(records.size() + 1);
  const std::vector<Field>& heads = records.front().fields_;
  for (std::size_t column = 0; column < heads.size(); ++column) {
    const std::size_t end = std::ranges::max(lines, {}, &std::string::size).size();
    for (std::size_t row = 0; row < lines.size(); ++row) {
      if (column > 0) lines[row].resize(end + 2, ' ');
      lines[row] += row == 0 ? heads[column].key : records[row - 1].fields_[column].text;
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

std::string Record::json() const {
  const auto member = [](const Field& field) { return json_string(field.key) + ": " + field.json; };
  return "{" + join(fields_, member) + "}";
}

}  // namespace lanefold::cli
