#include "parser.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <numbers>
#include <utility>

#include "lanefold/base/error.hpp"

namespace lanefold::cli {
namespace {

namespace field = registry::field;
using registry::Option;
using registry::Parameter;

constexpr std::size_t most_bytes = 64 << 10;
constexpr int most_levels = 256;

enum Precedence { comparison, bit_or, bit_and, shift, additive, multiplicative, prefix, power };

struct Infix {
  Op op;
  Precedence precedence;
};

const std::map<std::string_view, Infix> infixes{{"<", {Op::lt, comparison}},
                                                {"<=", {Op::lte, comparison}},
                                                {"==", {Op::eq, comparison}},
                                                {"!=", {Op::ne, comparison}},
                                                {">=", {Op::gte, comparison}},
                                                {">", {Op::gt, comparison}},
                                                {"|", {Op::bitwise_or, bit_or}},
                                                {"&", {Op::bitwise_and, bit_and}},
                                                {"<<", {Op::left_shift, shift}},
                                                {">>", {Op::right_shift, shift}},
                                                {"+", {Op::add, additive}},
                                                {"-", {Op::sub, additive}},
                                                {"*", {Op::mul, multiplicative}},
                                                {"/", {Op::div, multiplicative}},
                                                {"//", {Op::floor_divide, multiplicative}},
                                                {"%", {Op::mod, multiplicative}},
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

std::vector<Token> tokens_within_limit(std::string_view text) {
  if (text.size() > most_bytes) {
    throw Mistake({Token::Kind::end, "", most_bytes}, "the expression is over the limit of 64 KiB");
  }
  return tokenize(text);
}

/// What to write in place of a part of Python's syntax that the language lacks; null for any other.
const char* advice_for(const Token& token) {
  const std::string_view text = token.text;
  // On integers, Python's meaning of ^ would silently answer another question than was meant.
  if (text == "^") return "write ** for a power, or call bitwise_xor";
  if (text == ".")
    return "there are no attributes or methods; write transpose(x) for x.T, and sum(x) for x.sum() "
           "or np.sum(x)";
  if (text == "...") return "write : for each axis, as in x[:, :, 0]";
  if (text == "and" || text == "or" || text == "not")
    return "write & for and, | for or, and ~ for not, as in (a < b) & ~(b < c)";
  return nullptr;
}

class Parser {
 public:
  Parser(std::string_view text, const Variables& variables, const Names& widened)
      : tokens_(tokens_within_limit(text)), variables_(variables), widened_(widened) {}

  std::vector<Output> whole() {
    const Value value = nested();
    if (next().kind != Token::Kind::end) unexpected("an operator");
    if (value.plain) return {{"", result_of(tokens_.front(), *value.plain)}};
    if (const auto* selection = std::get_if<AnySelection>(&value.result))
      return {{"", detail::as_result(*selection), true}};
    const auto* several = std::get_if<std::vector<AnyExpr>>(&value.result);
    if (several == nullptr) return {{"", value.operand(tokens_.front())}};
    std::vector<Output> outputs;
    for (const AnyExpr& each : *several)
      outputs.push_back({value.from->results[outputs.size()], each});
    return outputs;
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

  static void advise(const Token& token) {
    if (const char* advice = advice_for(token)) throw Mistake(token, advice);
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    advise(next());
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
    Value value = operand();
    while (next().text == "[") value = subscripted(value);
    return value;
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
    return take("(") ? called(name) : named(name);
  }

  Value named(const Token& name) {
    if (const auto variable = variables_.find(name.text); variable != variables_.end()) {
      const AnyExpr& array = variable->second;
      return Value(widened_.contains(name.text) ? cast(array, DType::int64) : array);
    }
    if (constants.contains(name.text)) return Value(Number(constants.at(name.text)));
    advise(name);
    if (name.text == "np" || name.text == "lf") advise(next());
    std::vector<std::string_view> known;
    for (const auto& variable : variables_) known.emplace_back(variable.first);
    for (const auto& constant : constants) known.push_back(constant.first);
    throw unknown("name", name, known);
  }

  /// One of several results, or a part of one result.
  Value subscripted(const Value& value) {
    const Token& bracket = take();
    if (const auto* several = std::get_if<std::vector<AnyExpr>>(&value.result)) {
      const Token& first = next();
      const auto index = integer<std::int64_t>();
      const auto count = std::ssize(*several);
      if (index < -count || index >= count) {
        throw Mistake(first, std::string(value.from->name) + " has " + std::to_string(count) +
                                 " results, counted from 0");
      }
      expect("]");
      return Value((*several)[(index + count) % count]);
    }
    return Value(indexed(value.operand(bracket)));
  }

  AnyExpr indexed(AnyExpr array) {
    int axis = 0;
    do {
      const Token& first = next();
      if (axis == array.rank()) throw Mistake(first, "there are more indices than axes");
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
    if (next().text == "None") throw Mistake(next(), "use reshape to add an axis");
    return integer<std::int64_t>(
        "expected a whole number; copy_if takes a mask, and take takes an array of indices");
  }

  template <class T>
  T integer(const char* otherwise = "expected a whole number") {
    const Token& first = next();
    const std::optional<Number> number = nested().plain;
    if (!number || !number->is_integer() || number->is_bool()) throw Mistake(first, otherwise);
    try {
      return number->as<T>();
    } catch (const Error& error) {
      throw Mistake(first, error.what());
    }
  }

  Number real() {
    const Token& first = next();
    const std::optional<Number> number = nested().plain;
    if (!number || number->is_complex()) throw Mistake(first, "expected a real number");
    return *number;
  }

  /// Whether a list starts here, as in [1] or (1, 2), and not an expression, as in (1 + 2) * 3.
  [[nodiscard]] bool at_list() const {
    if (next().text != "(") return next().text == "[";
    int depth = 0;
    for (std::size_t at = position_; tokens_[at].kind != Token::Kind::end; ++at) {
      const std::string_view text = tokens_[at].text;
      if (text == "(" || text == "[") ++depth;
      if (text == "," && depth == 1) return true;
      if ((text == ")" || text == "]") && --depth == 0) return at == position_ + 1;
    }
    return false;
  }

  /// Calls `item` for each item of the list that starts here.
  template <class Item>
  void list(const Item& item) {
    const std::string close = take().text == "(" ? ")" : "]";
    while (!take(close)) {
      item();
      if (!take(",") && next().text != close) unexpected("',' or '" + close + "'");
    }
  }

  std::vector<Number> reals() {
    std::vector<Number> values;
    list([&] { values.push_back(real()); });
    return values;
  }

  /// The arguments of one call, as far as they have been read.
  struct Arguments {
    const registry::Function& function;
    std::size_t places = 0;
    std::set<std::string_view> names{};
    /// By the index of their parameters. Those that are too many come last.
    std::map<std::size_t, Value> operands{};
    registry::Options options{};
  };

  Value called(const Token& name) {
    Arguments given{function_named(name)};
    while (!take(")")) {
      if (next().kind == Token::Kind::name && tokens_[position_ + 1].text == "=") {
        named_argument(given);
      } else {
        placed_argument(given);
      }
      if (!take(",") && next().text != ")") unexpected("',' or ')'");
    }
    std::vector<Value> operands;
    operands.reserve(given.operands.size());
    for (const auto& each : given.operands) operands.push_back(each.second);
    for (const Parameter& parameter : given.function.parameters) {
      if (parameter.is_required() && !given.names.contains(parameter.name)) {
        throw Mistake(name, std::string(name.text) + " needs " + std::string(parameter.name) +
                                "; write " + registry::signature(given.function));
      }
    }
    return call(name, operands, given.options);
  }

  static void note(Arguments& given, const Token& at, std::string_view name) {
    if (!given.names.insert(name).second) throw Mistake(at, std::string(name) + " is given twice");
  }

  void argument(Arguments& given, const Token& at, const Parameter& parameter) {
    note(given, at, parameter.name);
    if (parameter.option) return option(given.options, *parameter.option);
    if (!parameter.is_required() && take("None")) return;
    if (parameter.is_list) {
      if (!at_list()) unexpected("a list, such as [a, b]");
      return list([&] { given.operands.emplace(given.operands.size(), nested()); });
    }
    given.operands.emplace(&parameter - given.function.parameters.data(), nested());
  }

  void placed_argument(Arguments& given) {
    const std::vector<Parameter>& parameters = given.function.parameters;
    const std::size_t place = given.places++;
    if (place < parameters.size() && parameters[place].passing != registry::Passing::by_name)
      return argument(given, next(), parameters[place]);
    if (parameters.front().is_list) unexpected("')'");
    given.operands.emplace(parameters.size() + place, nested());  // the registry refuses it
  }

  void named_argument(Arguments& given) {
    const Token& key = take();
    expect("=");
    if (const Parameter* parameter = registry::find_parameter(given.function, key.text))
      return argument(given, key, *parameter);
    if (const auto other = detail::find_option(key.text)) {
      note(given, key, key.text);
      return option(given.options, *other);  // the registry refuses it, unless it is None or false
    }
    std::vector<std::string_view> known;
    for (const Parameter& parameter : given.function.parameters) {
      if (parameter.passing != registry::Passing::by_place) known.push_back(parameter.name);
    }
    if (known.empty()) throw Mistake(key, std::string(given.function.name) + " has no options");
    throw unknown("option", key, known);
  }

  /// The index in `known` of the next word.
  std::size_t choice(const std::string& what, const std::vector<std::string_view>& known) {
    if (next().kind != Token::Kind::name) unexpected("the " + what + ", with no quotes");
    const auto found = std::ranges::find(known, next().text);
    if (found == known.end()) throw unknown(what, next(), known);
    take();
    return found - known.begin();
  }

  void option(registry::Options& options, Option which) {
    if (take("None")) return options.none.insert(which);
    options.visit(which, [&](auto& to) { this->set(to, which); });
  }

  // Each kind of option.

  void set(field::flag& to, Option /*which*/) {
    to = choice("truth value", {"false", "true", "False", "True"}) % 2 == 1;
  }

  void set(field::integer& to, Option /*which*/) { to = integer<int>(); }

  void set(field::dtype& to, Option /*which*/) {
    std::vector<std::string_view> names(all_dtypes.size());
    std::ranges::transform(all_dtypes, names.begin(), [](DType type) { return name(type); });
    to = all_dtypes[choice("type", names)];
  }

  void set(field::expression& to, Option /*which*/) {
    const Token& first = next();
    to = nested().operand(first);
  }

  void set(field::dims& to, Option /*which*/) {
    Dims dims;
    const auto append = [&] {
      if (dims.rank() == max_rank) throw Mistake(next(), "more axes than an array can have");
      dims.push_back(integer<std::int64_t>());
    };
    at_list() ? list(append) : append();
    to = dims;
  }

  void set(field::word& to, Option which) {
    const std::span<const std::string_view> words = registry::words(which);
    to = words[choice(std::string(info(which).name), {words.begin(), words.end()})];
  }

  void set(field::operation& to, Option which) {
    field::word word;
    set(word, which);
    to = find_op(*word);
  }

  void set(field::interval& to, Option /*which*/) {
    const Token& first = next();
    const std::vector<Number> ends = at_list() ? reals() : std::vector<Number>();
    if (ends.size() != 2) throw Mistake(first, "expected two numbers, such as (0, 1)");
    to = registry::enclosing(ends[0], ends[1]);
  }

  void set(field::bins& to, Option /*which*/) {
    if (at_list()) {
      std::vector<double> edges;
      for (const Number& each : reals()) edges.push_back(registry::edge(each));
      to = std::move(edges);
    } else {
      to = integer<std::int64_t>("expected a whole number, or a list of edges such as [0, 1, 10]");
    }
  }

  void set(field::levels& to, Option /*which*/) {
    if (!at_list()) {
      to = real().as<double>();
      return;
    }
    std::vector<double> levels;
    for (const Number& each : reals()) levels.push_back(each.as<double>());
    to = std::move(levels);
  }

  void set(field::toggle& to, Option which) { set(to.emplace(), which); }

  std::vector<Token> tokens_;
  const Variables& variables_;
  const Names& widened_;
  std::size_t position_ = 0;
  int level_ = 0;
};

}  // namespace

bool needs_elements(std::string_view text) {
  return std::ranges::any_of(tokens_within_limit(text), [](const Token& token) {
    const auto* function = registry::find_function(registry::Dialect::numpy, token.text);
    return function != nullptr && function->reads;
  });
}

std::vector<Output> parse_expression(std::string_view text, const Variables& variables,
                                     const Names& widened) {
  return Parser(text, variables, widened).whole();
}

}  // namespace lanefold::cli
