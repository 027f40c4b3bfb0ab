// The words of an expression, and mistakes in them.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace lanefold::cli {

struct Token {
  enum class Kind { number, name, symbol, end };
  Kind kind;
  std::string_view text;
  /// Bytes before it in the expression.
  std::size_t offset;
};

/// A mistake at one place in an expression.
class Mistake : public std::runtime_error {
 public:
  Mistake(const Token& at, const std::string& cause)
      : std::runtime_error(cause), offset_(at.offset) {}

  /// Two lines: the text around the mistake, and a caret under it.
  [[nodiscard]] std::string excerpt(std::string_view expression) const;

 private:
  std::size_t offset_;
};

/// The last token is of the kind `end`.
std::vector<Token> tokenize(std::string_view expression);

bool is_name(std::string_view text);

/// The mistake of a name that is not among `known`, which suggests the nearest of them.
Mistake unknown(const std::string& what, const Token& name,
                const std::vector<std::string_view>& known);

}  // namespace lanefold::cli
