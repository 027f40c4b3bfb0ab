// The registry: every function that builds an expression, with its parameters and its help.
//
// C's `lanefold_call`, the Python package, the command line and the reference are made from it. It
// serves them alone, and may change in any release.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lanefold/array.hpp"
#include "lanefold/base/operations.hpp"
#include "lanefold/base/options.hpp"
#include "lanefold/scan.hpp"
#include "lanefold/selection.hpp"

namespace lanefold::registry {

using detail::Option;
using detail::OptionKind;

class OptionSet {
 public:
  void insert(Option option) { bits_[static_cast<std::size_t>(option)] = true; }
  [[nodiscard]] bool contains(Option option) const {
    return bits_[static_cast<std::size_t>(option)];
  }

 private:
  std::bitset<detail::all_options.size()> bits_;
};

/// What holds an option of each kind. It converts to false until the option is set.
namespace field {
using flag = bool;
using integer = std::optional<int>;
using dtype = std::optional<DType>;
using expression = std::optional<AnyExpr>;
using dims = std::optional<Dims>;
using word = std::optional<std::string_view>;  ///< what `registry::word` gives
using operation = std::optional<Op>;
using interval = std::optional<std::array<double, 2>>;
using bins = std::optional<std::variant<std::int64_t, std::vector<double>>>;
using levels = std::optional<std::variant<double, std::vector<double>>>;
using toggle = std::optional<bool>;
}  // namespace field

/// The options of one call: a field for each row of base/options.def.
struct Options {
  /// Not inline, where compilers clear every byte, which a small call would notice.
  LANEFOLD_API Options();

#define LANEFOLD_OPTION(name, kind, fallback, summary) field::kind name{};
#include "lanefold/base/options.def"
#undef LANEFOLD_OPTION

  /// Those that the caller wrote as None.
  OptionSet none;

  /// Calls `visitor` with the field of `option`.
  template <class Visitor>
  void visit(Option option, const Visitor& visitor) {
    switch (option) {
#define LANEFOLD_OPTION(name, kind, fallback, summary) \
  case Option::name:                                   \
    return visitor(name);
#include "lanefold/base/options.def"
#undef LANEFOLD_OPTION
    }
  }
};

/// How Python and the command line pass an argument.
enum class Passing : std::uint8_t { by_place, by_place_or_name, by_name };

/// The default of an option for which None means something else than leaving it out.
inline constexpr std::string_view unstated = "...";

struct Parameter {
  /// A null character follows it.
  std::string_view name;
  Passing passing;
  /// Nothing for an operand.
  std::optional<Option> option{};
  /// As Python spells it; empty if the argument is required. Optional operands come last.
  std::string_view fallback{};
  std::string_view summary{};
  /// Whether it is a list of one or more operands. It is then the function's only operand.
  bool is_list = false;

  [[nodiscard]] bool is_required() const { return fallback.empty(); }
};

/// What a function gives: an expression, a view, a selection, or several expressions.
using Result = std::variant<AnyExpr, AnyArray, AnySelection, std::vector<AnyExpr>>;

enum class Gives : std::uint8_t {
  expression,
  view,  ///< an array if its operand is one, and otherwise an expression
  selection,
  several,
};

struct Function {
  using Operands = std::span<const AnyExpr>;
  using Build = Result (*)(const Function&, Operands, const Options&);

  std::string_view name;
  /// One line, with no full stop.
  std::string_view summary;
  /// Further sentences, if any.
  std::string_view details{};
  /// What NumPy's dialect refuses and C's does not, if anything; no full stop.
  std::string_view restriction{};
  /// Those that may be passed by place come first.
  std::vector<Parameter> parameters;
  Gives gives = Gives::expression;
  /// The names of its results, if it gives several.
  std::vector<std::string_view> results{};
  /// The row of a table that it computes, if any.
  std::optional<Op> op{};
  std::optional<Stat> stat{};
  /// Whether building it reads its operands, and waits for that.
  bool reads = false;
  /// Relies on the checks that `call` makes.
  Build build;
};

/// Which meaning a name has where C's and NumPy's differ. C++ and C have the first, and Python and
/// the command line the second. Both have the same names.
enum class Dialect : std::uint8_t { c, numpy };

/// The operations, the statistics and then the rest. They last as long as the process, and a null
/// character follows each name.
LANEFOLD_API std::span<const Function> functions(Dialect dialect);
/// Null if there is none.
LANEFOLD_API const Function* find_function(Dialect dialect, std::string_view name);
/// The parameter that may be passed by this name; null if there is none.
LANEFOLD_API const Parameter* find_parameter(const Function& function, std::string_view name);

/// Throws unless `function` takes that many operands and each option that is set, and has all the
/// options that it needs.
LANEFOLD_API void check(const Function& function, std::size_t operands, const Options& options);
/// Checks the arguments and builds the result. Runs nothing, unless the function `reads`.
LANEFOLD_API Result call(const Function& function, Function::Operands operands,
                         const Options& options);

/// The values that an option of the kind `word` or `operation` can have.
LANEFOLD_API std::span<const std::string_view> words(Option option);
/// The one of them that equals `given`. Throws if there is none.
LANEFOLD_API std::string_view word(Option option, std::string_view given);

LANEFOLD_API ScanOptions scan_options(const Options& options);
/// The ends of an interval as float64. Integers that float64 lacks are rounded outwards.
LANEFOLD_API std::array<double, 2> enclosing(const Number& first, const Number& last);
/// A bin's edge as float64. An integer that float64 lacks is an error.
LANEFOLD_API double edge(const Number& given);

/// Such as "cast(x, dtype)" or "var(a, *, axis=None, ...)".
LANEFOLD_API std::string signature(const Function& function);
/// What a parameter means, with the words that it takes; no full stop.
LANEFOLD_API std::string explanation(const Parameter& parameter);
/// The summary, the details and a paragraph for each parameter that needs one, in short lines.
LANEFOLD_API std::string help(const Function& function);

}  // namespace lanefold::registry
