#include "parser.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <numbers>
#include <utility>

#include "functions.hpp"
#include "lanefold/base/error.hpp"

namespace lanefold::cli {
namespace {

constexpr std::size_t most_bytes = 64 << 10;
constexpr int most_levels = 256;

enum Precedence { comparison, bit_or, bit_and, shift, additive, multiplicative, prefix, power };

struct Infix {
  Op op;
  Precedence precedence;
};

const std::map<std::string_view, Infix> infixes{
    {"<", {Op::lt, comparison}},      {"<=", {Op::lte, comparison}},
    {"==", {Op::eq, comparison}},     {"!=", {Op::ne, comparison}},
    {">=", {Op::gte, comparison}},    {">", {Op::gt, comparison}},
    {"|", {Op::bitwise_or, bit_or}},  {"&", {Op::bitwise_and, bit_and}},
    {"<<", {Op::left_shift, shift}},  {">>", {Op::right_shift, shift}},
    {"+", {Op::add, additive}},       {"-", {Op::sub, additive}},
    {"*", {Op::mul, multiplicative}}, {"/", {Op::div, multiplicative}},
    {"**", {Op::pow, power}}};

const std::map<std::string_view, double> constants{
    {"pi", std::numbers::pi},
    {"inf", std::numeric_limits<double>::infinity()},
    {"nan", std::numeric_limits<double>::quiet_NaN()}};

template <class T>
Number number_in(const Token& token, std::string_view digits) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (end != digits.end()) throw Mistake(token, "not a number such as 12, 0.5, 1e-6 or 2j");
  if (error != std::errc{}) throw Mistake(token, "the number does not fit in 64 bits");
  return value;
}

Number literal(const Token& token) {
  const std::string_view text = token.text;
  if (text.ends_with('j')) {
    return Number::from_parts(0.0, number_in<double>(token, text.substr(0, text.size() - 1)));
  }
  const bool whole = text.find_first_of(".eE") == std::string_view::npos;
  return whole ? number_in<std::uint64_t>(token, text) : number_in<double>(token, text);
}

class Parser {
 public:
  Parser(std::string_view text, const Variables& variables, const Names& widened)
      : tokens_(tokenize(text)), variables_(variables), widened_(widened) {}

  AnyExpr whole() {
    const Value value = nested();
    if (next().kind != Token::Kind::end) unexpected("an operator");
    return value.plain ? result_of(tokens_.front(), *value.plain) : value.expr;
  }

 private:
  [[nodiscard]] const Token& next() const { return tokens_[position_]; }
  const Token& take() { return tokens_[position_++]; }

  bool take(std::string_view symbol) {
    if (next().text != symbol) return false;
    ++position_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) unexpected("'" + std::string(symbol) + "'");
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    // On integers, Python's meaning of ^ would silently answer another question than was meant.
    if (next().text == "^") throw Mistake(next(), "write ** for a power, or call bitwise_xor");
    throw Mistake(next(), "expected " + wanted);
  }

  /// An expression one level down, of operators that bind at least as tightly as `least`.
  Value nested(int least = comparison) {
    if (level_++ > most_levels) throw Mistake(next(), "over the limit of 256 levels of nesting");
    Value value = operation(least);
    --level_;
    return value;
  }

  Value operation(int least) {
    Value left = signed_operand();
    for (bool compared = false;;) {
      const auto infix = infixes.find(next().text);
      if (infix == infixes.end() || infix->second.precedence < least) return left;
      const auto [op, precedence] = infix->second;
      const Token& symbol = take();
      if (precedence == comparison && std::exchange(compared, true)) {
        throw Mistake(symbol, "comparisons do not chain; write (a < b) & (b < c)");
      }
      const Value right = precedence == power ? nested(prefix) : operation(precedence + 1);
      left = apply(symbol, op, {left, right});
    }
  }

  Value signed_operand() {
    const Token& symbol = next();
    if (take("-")) return apply(symbol, Op::negate, {nested(prefix)});
    if (take("~")) return apply(symbol, Op::bitwise_not, {nested(prefix)});
    if (take("+")) return nested(prefix);
    return operand();
  }

  Value operand() {
    if (take("(")) {
      Value inside = nested();
      expect(")");
      return inside;
    }
    if (next().kind == Token::Kind::number) return Value(literal(take()));
    if (next().kind != Token::Kind::name) unexpected("a number, a name or '('");
    const Token& name = take();
    if (!take("(")) return named(name);
    require_function(name);
    return call(name, arguments());
  }

  Value named(const Token& name) {
    if (const auto variable = variables_.find(name.text); variable != variables_.end()) {
      AnyArray array = variable->second;
      while (take("[")) array = indexed(array);
      return Value(widened_.contains(name.text) ? cast(array, DType::int64) : array);
    }
    if (constants.contains(name.text)) return Value(Number(constants.at(name.text)));
    std::vector<std::string_view> known;
    for (const auto& variable : variables_) known.emplace_back(variable.first);
    for (const auto& constant : constants) known.push_back(constant.first);
    throw unknown("name", name, known);
  }

  AnyArray indexed(AnyArray array) {
    int axis = 0;
    do {
      const Token& first = next();
      try {
        const auto start = bound();
        if (take(":")) {
          const auto stop = bound();
          array = array.slice(axis++, start, stop, take(":") ? bound().value_or(1) : 1);
        } else {
          if (!start) unexpected("an index or a slice");
          array = array.select(axis, *start);
        }
      } catch (const Error& error) {
        throw Mistake(first, error.what());
      }
    } while (take(","));
    expect("]");
    return array;
  }

  std::optional<std::int64_t> bound() {
    if (next().text == ":" || next().text == "," || next().text == "]") return std::nullopt;
    return integer<std::int64_t>();
  }

  template <class T>
  T integer() {
    const Token& first = next();
    const std::optional<Number> number = nested().plain;
    if (!number || !number->is_integer() || number->is_bool())
      throw Mistake(first, "expected a whole number");
    try {
      return number->as<T>();
    } catch (const Error& error) {
      throw Mistake(first, error.what());
    }
  }

  Arguments arguments() {
    Arguments given;
    while (!take(")")) {
      if (next().kind == Token::Kind::name && tokens_[position_ + 1].text == "=") {
        if (!given.keys.insert(next().text).second)
          throw Mistake(next(), "the option is given twice");
        option(given.options);
      } else {
        given.operands.push_back(nested());
      }
      if (!take(",") && next().text != ")") unexpected("',' or ')'");
    }
    return given;
  }

  /// The index in `known` of the next word.
  std::size_t choice(const std::string& what, const std::vector<std::string_view>& known) {
    if (next().kind != Token::Kind::name) unexpected("a " + what + ", with no quotes");
    const auto found = std::ranges::find(known, next().text);
    if (found == known.end()) throw unknown(what, next(), known);
    take();
    return found - known.begin();
  }

  bool truth() { return choice("truth value", {"false", "true", "False", "True"}) % 2 == 1; }

  /// One axis, several in parentheses, or None for all.
  std::optional<Dims> axes() {
    if (take("None")) return std::nullopt;
    if (!take("(")) return Dims(integer<int>());
    Dims list;
    do {
      if (list.rank() == max_rank) throw Mistake(next(), "more axes than an array can have");
      list.push_back(integer<int>());
    } while (take(",") && next().text != ")");
    expect(")");
    return list;
  }

  void option(StatOptions& options) {
    const std::string_view key = next().text;
    choice("option", {"axis", "ddof", "dtype", "exact", "keepdims", "mask", "mode", "scale"});
    expect("=");
    if (key == "axis") options.axis = axes();
    if (key == "keepdims") options.keepdims = truth();
    if (key == "exact") options.exact = truth();
    if (key == "ddof") options.ddof = integer<int>();
    if (key == "scale") options.scale = integer<int>();
    if (key == "mask") options.mask = nested().expr;
    if (key == "mode") {
      const auto& names = detail::mode_names;
      options.mode = static_cast<CrossingMode>(choice("mode", {names.begin(), names.end()}));
    }
    if (key == "dtype") {
      std::vector<std::string_view> names(all_dtypes.size());
      std::ranges::transform(all_dtypes, names.begin(), [](DType type) { return name(type); });
      options.dtype = all_dtypes[choice("type", names)];
    }
  }

  std::vector<Token> tokens_;
  const Variables& variables_;
  const Names& widened_;
  std::size_t position_ = 0;
  int level_ = 0;
};

}  // namespace

AnyExpr parse_expression(std::string_view text, const Variables& variables, const Names& widened) {
  if (text.size() > most_bytes) {
    throw Mistake({Token::Kind::end, "", most_bytes}, "the expression is over the limit of 64 KiB");
  }
  return Parser(text, variables, widened).whole();
}

}  // namespace lanefold::cli
