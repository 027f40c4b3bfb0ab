#include "tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

#include "record.hpp"

namespace lanefold::cli {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool in_name(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// Takes any letters that follow too, so that 2x is one malformed number.
std::size_t number_length(std::string_view rest) {
  std::size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char c = rest[length];
    const bool exponent_sign = (c == '-' || c == '+') && std::tolower(rest[length - 1]) == 'e';
    if (!in_name(c) && c != '.' && !exponent_sign) break;
  }
  return length;
}

Token first_token(std::string_view rest, std::size_t offset) {
  if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    return {Token::Kind::number, rest.substr(0, number_length(rest)), offset};
  }
  if (in_name(rest[0])) {
    return {Token::Kind::name, {rest.begin(), std::ranges::find_if_not(rest, in_name)}, offset};
  }
  constexpr std::array<std::string_view, 8> pairs{"**", "//", "<<", ">>", "<=", ">=", "==", "!="};
  const std::size_t length = rest.starts_with("...")                            ? 3
                             : std::ranges::count(pairs, rest.substr(0, 2)) > 0 ? 2
                                                                                : 1;
  const Token symbol{Token::Kind::symbol, rest.substr(0, length), offset};
  if (std::isgraph(static_cast<unsigned char>(rest[0])) == 0) {
    throw Mistake(symbol, "an expression is written in plain ASCII");
  }
  return symbol;
}

/// The share of both words' letters that must be dropped to make them equal, ignoring case.
double distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t kept = diagonal + (std::tolower(letter) == std::tolower(b[j]) ? 0 : 2);
      diagonal = row[j + 1];
      row[j + 1] = std::min({kept, row[j] + 1, diagonal + 1});
    }
  }
  return static_cast<double>(row.back()) / static_cast<double>(a.size() + b.size());
}

}  // namespace

std::string Mistake::excerpt(std::string_view expression) const {
  constexpr std::size_t reach = 48;
  const std::size_t start = offset_ - std::min(offset_, reach);
  const std::string line = one_line(std::string(expression.substr(start, 2 * reach)));
  return "  " + line + "\n  " + std::string(offset_ - start, ' ') + "^\n";
}

std::vector<Token> tokenize(std::string_view expression) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; (at = expression.find_first_not_of(" \t\r\n", at)) < expression.size();
       at += tokens.back().text.size()) {
    tokens.push_back(first_token(expression.substr(at), at));
  }
  tokens.push_back({Token::Kind::end, "", expression.size()});
  return tokens;
}

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, in_name);
}

Mistake unknown(const std::string& what, const Token& name,
                const std::vector<std::string_view>& known) {
  constexpr std::size_t longest_shown = 64;
  // NumPy's names whose nearest in spelling is something else.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> other_names{
      {{"cumsum", "inclusive_scan"},
       {"cumprod", "inclusive_scan"},
       {"std", "stddev"},
       {"angle", "arg"}}};
  const std::string_view text = name.text.substr(0, longest_shown);
  for (const auto& [theirs, ours] : other_names) {
    if (text == theirs && std::ranges::count(known, ours) > 0)
      return {name,
              "unknown " + what + " '" + std::string(text) + "'; use '" + std::string(ours) + "'"};
  }
  const std::string_view nearest =
      std::ranges::min(known, {}, [&](std::string_view each) { return distance(text, each); });
  return {name, "unknown " + what + " '" + std::string(text) + "'; the nearest is '" +
                    std::string(nearest) + "'"};
}

}  // namespace lanefold::cli
