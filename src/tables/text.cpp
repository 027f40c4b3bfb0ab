#include "tables/text.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace lanefold {
namespace {

/// The length of the character that starts `text`, if that is UTF-8 and is only shown; or else 0.
std::size_t plain_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first >= ' ' && first != 0x7f ? 1 : 0;
  const std::size_t length = first < 0xc2 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  if (length == 0 || first > 0xf4 || length > text.size()) return 0;
  char32_t code = first & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
  constexpr std::array<char32_t, 3> least{0xa0, 0x800, 0x10000};  // 0x80 to 0x9f are controls
  const bool is_valid = within(least.at(length - 2), 0x10ffff) && !within(0xd800, 0xdfff);
  // These break the line or turn the direction of writing.
  const bool reorders = within(0x200e, 0x200f) || within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return is_valid && !reorders ? length : 0;
}

}  // namespace

std::string detail::printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  const auto is_ascii = [](char c) { return c >= ' ' && c <= '~'; };
  std::string shown(text.begin(), std::ranges::find_if_not(text, is_ascii));
  text.remove_prefix(shown.size());
  while (!text.empty()) {
    const std::size_t length = plain_length(text);
    const auto byte = static_cast<unsigned char>(text.front());
    shown += length > 0 ? std::string(text.substr(0, length))
                        : std::string{'\\', 'x', digits[byte >> 4], digits[byte & 15]};
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

namespace tables {
namespace {

std::string brief(const Number& number, int digits) {
  if (number.is_complex()) {
    const std::string im = brief(number.imag(), digits);
    return brief(number.real(), digits) + (im.front() == '-' ? "" : "+") + im + "j";
  }
  if (number.is_integer() || std::isnan(number)) return to_string(number);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number.as<double>(),
                                     std::chars_format::general, digits)
                           .ptr};
}

std::string shown(std::string_view key, const Cell& cell) {
  // All that a cosine says is in how far it is from 1.
  if (const auto* number = std::get_if<Number>(&cell))
    return brief(*number, key == "cosine" ? 9 : 4);
  if (const auto* words = std::get_if<std::string>(&cell)) return detail::printable(*words);
  const auto* dims = std::get_if<Dims>(&cell);
  return dims != nullptr ? to_string(*dims) : "";
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void add_quantiles(Cells& cells, std::span<const std::string> keys,
                   std::span<const Number> values) {
  for (std::size_t i = 0; i < keys.size(); ++i)
    cells.emplace_back(keys[i], i < values.size() ? values[i] : Cell());
}

std::string counted(std::int64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

Columns::Columns(std::vector<std::string_view> keys, std::span<const std::string> more_keys)
    : keys_(std::move(keys)) {
  keys_.insert(keys_.end(), more_keys.begin(), more_keys.end());
  lines_.emplace_back(keys_.begin(), keys_.end());
}

void Columns::add(const Cells& cells, const std::string& remark, std::size_t kept) {
  std::vector<std::string>& line = lines_.emplace_back();
  for (const std::string_view key : std::span(keys_).first(remark.empty() ? keys_.size() : kept)) {
    const auto found = std::ranges::find(cells, key, &Cells::value_type::first);
    line.push_back(found == cells.end() ? "" : shown(key, found->second));
  }
  if (!remark.empty()) line.push_back(detail::printable(remark));
}

void Columns::add_omission(std::size_t rows, std::size_t most_rows) {
  if (rows > most_rows)
    add_line("... " + counted(static_cast<std::int64_t>(rows - most_rows), "more row"));
}

std::string Columns::text() const {
  // One very long name must not widen every line.
  constexpr std::size_t widest = 100;
  std::vector<std::size_t> widths(keys_.size());
  for (const std::vector<std::string>& line : lines_) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i) {
      if (width_of(line[i]) <= widest) widths[i] = std::max(widths[i], width_of(line[i]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& line : lines_) {
    for (std::size_t i = 0; i < line.size(); ++i)
      text.append(line[i]).append(2 + widths[i] - std::min(widths[i], width_of(line[i])), ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace tables
}  // namespace lanefold
