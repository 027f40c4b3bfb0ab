// Finding a function, and checking a call of it.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ir/fail.hpp"
#include "lanefold/order.hpp"
#include "registry/functions.hpp"
#include "registry/help.hpp"

namespace lanefold::registry {
namespace {

using detail::fail;

struct Table {
  explicit Table(std::vector<Function> list) : all(std::move(list)) {
    for (const Function& function : all) by_name.emplace(function.name, &function);
  }

  std::vector<Function> all;
  std::unordered_map<std::string_view, const Function*> by_name;
};

/// Never destroyed, since a thread may still be calling while the process exits.
template <auto List>
const Table& table_of() {
  static const Table* const table = new Table(List());
  return *table;
}

const Table& table(Dialect dialect) {
  switch (dialect) {
    case Dialect::c: return table_of<c_functions>();
    case Dialect::numpy: return table_of<numpy_functions>();
  }
  __builtin_unreachable();
}

[[noreturn]] void refuse_option(const Function& function, Option option) {
  std::vector<std::string_view> taken;
  for (const Parameter& parameter : function.parameters) {
    if (parameter.option) taken.push_back(parameter.name);
  }
  fail(ErrorCode::invalid_argument, function.name, " takes no ", detail::info(option).name,
       taken.empty() ? "; it has no options" : "; it takes " + listed(taken, "and"));
}

/// The sign of what rounding to float64 adds.
int rounding_of(const Number& number) {
  if (!number.is_integer()) return 0;
  const auto rounded = static_cast<detail::Int128>(number.as<double>());
  return int{rounded > detail::exact_value(number)} - int{rounded < detail::exact_value(number)};
}

}  // namespace

Options::Options() = default;

std::span<const Function> functions(Dialect dialect) { return table(dialect).all; }

const Function* find_function(Dialect dialect, std::string_view name) {
  const auto& by_name = table(dialect).by_name;
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const Parameter* find_parameter(const Function& function, std::string_view name) {
  for (const Parameter& parameter : function.parameters) {
    if (parameter.name == name && parameter.passing != Passing::by_place) return &parameter;
  }
  return nullptr;
}

void check(const Function& function, std::size_t operands, const Options& options) {
  std::size_t least = 0;
  std::size_t most = 0;
  OptionSet taken;
  OptionSet needed;
  for (const Parameter& parameter : function.parameters) {
    if (parameter.option) {
      taken.insert(*parameter.option);
      if (parameter.is_required()) needed.insert(*parameter.option);
    } else {
      most += parameter.is_list ? operands : 1;
      if (parameter.is_required() && !parameter.is_list) ++least;
    }
  }
  if (operands < least || operands > most) {
    fail(ErrorCode::invalid_argument, function.name, " takes ",
         least == most ? "" : std::to_string(least) + " or ", most,
         most == 1 ? " operand" : " operands", ", not ", operands,
         operands > most ? "; its form is " + signature(function) : "");
  }
#define LANEFOLD_OPTION(key, kind, fallback, summary)                                    \
  if (options.key && !taken.contains(Option::key)) refuse_option(function, Option::key); \
  if (!options.key && needed.contains(Option::key))                                      \
    fail(ErrorCode::invalid_argument, function.name, " needs " #key);
#include "lanefold/base/options.def"
#undef LANEFOLD_OPTION
}

Result call(const Function& function, Function::Operands operands, const Options& options) {
  check(function, operands.size(), options);
  return function.build(function, operands, options);
}

std::span<const std::string_view> words(Option option) {
  static constexpr std::array scan_ops{name(Op::add), name(Op::mul), name(Op::minimum),
                                       name(Op::maximum)};
  static constexpr std::array<std::string_view, 2> sides{"left", "right"};
  if (option == Option::side) return sides;
  if (option == Option::mode) return detail::mode_names;
  if (option == Option::op) return scan_ops;
  if (option == Option::method) return detail::method_names;
  return {};
}

std::string_view word(Option option, std::string_view given) {
  const std::span<const std::string_view> known = words(option);
  const auto found = std::ranges::find(known, given);
  if (found != known.end()) return *found;
  fail(ErrorCode::invalid_argument, detail::info(option).name, " is ", listed(known, "or"),
       ", not '", given, "'");
}

std::array<double, 2> enclosing(const Number& first, const Number& last) {
  const auto low = first.as<double>();
  const auto high = last.as<double>();
  return {rounding_of(first) > 0 ? std::nextafter(low, -HUGE_VAL) : low,
          rounding_of(last) < 0 ? std::nextafter(high, HUGE_VAL) : high};
}

double edge(const Number& given) {
  if (rounding_of(given) != 0) {
    fail(ErrorCode::invalid_argument, "bins: edges are float64, which cannot hold ",
         to_string(given), "; subtract one origin from the elements and the edges");
  }
  return given.as<double>();
}

}  // namespace lanefold::registry
