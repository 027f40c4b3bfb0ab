// A Python function, with its help and its stub, for each function of the registry.
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "evaluation.hpp"
#include "lanefold/registry.hpp"
#include "masked.hpp"
#include "options.hpp"
#include "selections.hpp"
#include "values.hpp"
#include "wide_integers.hpp"

namespace lanefold::python {
namespace {

using registry::Function;
using registry::Gives;
using registry::Parameter;
using registry::Passing;

// nanobind needs the numbers of arguments at compile time. Each pair up to these is compiled.
constexpr std::size_t most_places = 4;
constexpr std::size_t most_keywords = 13;

std::string annotation(const Parameter& parameter) {
  std::string type =
      parameter.option ? python::annotation(*parameter.option) : "lanefold._types.Operand";
  if (parameter.is_list) return "typing.Sequence[" + type + "]";
  if (parameter.fallback == "None" || parameter.option == registry::Option::axis ||
      parameter.fallback == registry::unstated)
    type += " | None";
  return type;
}

std::string result_annotation(const Function& function) {
  switch (function.gives) {
    case Gives::expression:
    case Gives::view: return "Expr";
    case Gives::selection: return "Selection";
    case Gives::several: {
      std::string text = "tuple[Expr";
      for (std::size_t i = 1; i < function.results.size(); ++i) text += ", Expr";
      return text + "]";
    }
  }
  __builtin_unreachable();
}

std::string stub(const Function& function) {
  std::string text;
  const auto add = [&text](std::string_view item) {
    text.append(text.empty() ? "" : ", ").append(item);
  };
  std::optional<Passing> before;
  for (const Parameter& parameter : function.parameters) {
    if (before == Passing::by_place && parameter.passing != before) add("/");
    if (parameter.passing == Passing::by_name && parameter.passing != before) add("*");
    add(std::string(parameter.name) + ": " + annotation(parameter));
    if (!parameter.is_required()) text.append(" = ").append(parameter.fallback);
    before = parameter.passing;
  }
  if (before == Passing::by_place) add("/");
  return "def " + std::string(function.name) + "(" + text + ") -> " + result_annotation(function);
}

/// Turns a result of any kind into an object.
struct Wrapper {
  /// Built in place, since each copy of an expression takes two atomic operations.
  nb::object operator()(const AnyExpr& expr) const {
    static const nb::handle type = nb::type<PyExpr>();
    nb::object object = nb::inst_alloc(type);
    new (nb::inst_ptr<PyExpr>(object)) PyExpr{expr, sources};
    nb::inst_mark_ready(object);
    return object;
  }
  nb::object operator()(const AnyArray& view) const { return nb::cast(PyArray{{view, sources}}); }
  nb::object operator()(const AnySelection& selection) const {
    return nb::cast(PySelection{selection, sources});
  }
  nb::object operator()(const std::vector<AnyExpr>& several) const {
    nb::list all;
    for (const AnyExpr& each : several) all.append((*this)(each));
    return nb::tuple(all);
  }

  const Sources& sources;
};

/// What a function parses: its parameters and, for a statistic, the options of the other
/// statistics. Code can then pass one set of keywords to any statistic, and those that are set get
/// refused.
std::vector<Parameter> parsed_by(const Function& function) {
  std::vector<Parameter> parsed = function.parameters;
  for (const registry::Option option : detail::all_options) {
    const auto takes = [option](Stat stat) { return detail::takes(stat, option); };
    if (function.stat && !takes(*function.stat) && std::ranges::any_of(all_stats, takes))
      parsed.push_back({info(option).name, Passing::by_name, option, info(option).fallback});
  }
  return parsed;
}

/// A stand-in for an operand that is too wide an integer, where there is one.
nb::object narrowed(const Function& function, std::span<const nb::handle> operands,
                    std::size_t index, std::optional<DType> type) {
  if (function.stat) return python::narrowed(*function.stat, operands, index);
  return type ? python::narrowed(operands[index], *type) : nb::borrow(operands[index]);
}

/// `arguments` has an object for each of `parsed`: the ellipsis, if the caller left it out.
nb::object call(nb::handle module, const Function& function, std::span<const Parameter> parsed,
                std::span<nb::handle> arguments) {
  const nb::object unmasked = move_masks_to_option(parsed, arguments);
  PyOptions options;
  // The operands move to the front.
  std::size_t count = 0;
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    const Parameter& parameter = parsed[i];
    const nb::handle given = arguments[i];
    if (parameter.is_required() && (given.is(Py_Ellipsis) || given.is_none())) {
      raise(PyExc_TypeError, std::string(function.name) + " needs " + std::string(parameter.name) +
                                 "; write " + registry::signature(function));
    }
    if (given.is(Py_Ellipsis)) continue;
    if (parameter.option) {
      options.set(module, *parameter.option, given);
    } else if (!given.is_none()) {
      arguments[count++] = given;
    }
  }

  std::vector<AnyExpr> operands;
  operands.reserve(count);
  if (parsed.front().is_list) {
    if (!nb::isinstance<nb::list>(arguments[0]) && !nb::isinstance<nb::tuple>(arguments[0])) {
      raise(PyExc_TypeError, std::string(function.name) +
                                 " takes a list or a tuple of arrays, not " +
                                 class_name(arguments[0]));
    }
    for (const nb::handle each : nb::tuple(arguments[--count])) {
      const PyExpr operand = to_operand(function.name, each);
      operands.push_back(operand.value);
      options.sources += operand.sources;
    }
  }
  std::optional<DType> type = options.value.dtype;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 1 && !type && !function.stat) type = operands[0].dtype();
    const auto add = [&](const PyExpr& operand) {
      operands.push_back(operand.value);
      options.sources += operand.sources;
    };
    if (const auto* expr = instance<PyExpr>(arguments[i])) {
      add(*expr);
    } else {
      const auto other = find_operand(narrowed(function, arguments.first(count), i, type));
      if (!other) refuse_operand(function.name, arguments[i]);
      add(*other);
    }
  }
  std::optional<registry::Result> result;
  const auto build = [&] { result = registry::call(function, operands, options.value); };
  function.reads ? evaluate(options.sources, nullptr, Work::finished, build) : build();
  return std::visit(Wrapper{options.sources}, *result);
}

template <std::size_t>
using OperandAt = Operand;

/// An element-wise operation has no options, so nanobind's fastest kind of call can check it.
template <std::size_t... I>
auto operation(const Function& function, std::index_sequence<I...> /*operands*/) {
  return [&function](OperandAt<I>... objects) {
    static const registry::Options none;
    const std::array given{objects.object...};
    Sources sources;
    const auto operand = [&](std::size_t i) -> AnyExpr {
      if (const auto* expr = instance<PyExpr>(given[i])) {
        sources += expr->sources;
        return expr->value;
      }
      const PyExpr other = to_operand(function.name, python::narrowed(*function.op, given, i));
      sources += other.sources;
      return other.value;
    };
    const std::array operands{operand(I)...};
    return std::visit(Wrapper{sources}, function.build(function, operands, none));
  };
}

/// Calls `use` with the indices below `count`, which is from `Least` to `Most`.
template <std::size_t Least, std::size_t Most, class Use>
void with_indices(std::size_t count, const Use& use) {
  if (count == Least) return use(std::make_index_sequence<Least>{});
  if constexpr (Least < Most) {
    with_indices<Least + 1, Most>(count, use);
  } else {
    throw std::logic_error("a function of the registry has too many parameters for Python");
  }
}

struct Definition {
  [[nodiscard]] auto argument(std::size_t index) const {
    const Parameter& parameter = parsed[index];
    const char* name = parameter.passing == Passing::by_place ? nullptr : parameter.name.data();
    return nb::arg(name).none() = nb::handle(Py_Ellipsis);
  }

  /// For the indices of the arguments that may come by place, and of the keywords.
  template <std::size_t... P, std::size_t... K>
  void add_with_options(std::index_sequence<P...> /*places*/,
                        std::index_sequence<K...> /*keywords*/) const {
    const auto body = [home = nb::handle(module), &function = function, parsed = parsed](
                          OperandAt<P>... places, OperandAt<K>... keywords) {
      std::array arguments{places.object..., keywords.object...};
      return call(home, function, parsed, arguments);
    };
    if constexpr (sizeof...(K) == 0) {
      add(body, argument(P)...);
    } else {
      add(body, argument(P)..., nb::kw_only(), argument(sizeof...(P) + K)...);
    }
  }

  template <class Body, class... Arguments>
  void add(const Body& body, const Arguments&... arguments) const {
    module.def(std::string(function.name).c_str(), body, arguments..., nb::sig(signature.c_str()),
               doc.c_str());
  }

  nb::module_& module;
  const Function& function;
  std::vector<Parameter> parsed = parsed_by(function);
  std::string signature = stub(function);
  std::string doc = registry::help(function);
};

void define(nb::module_& module, const Function& function) {
  const Definition definition{module, function};
  const std::vector<Parameter>& parsed = definition.parsed;
  const std::size_t keywords = std::ranges::count(parsed, Passing::by_name, &Parameter::passing);
  with_indices<1, most_places>(parsed.size() - keywords, [&](auto places) {
    if (function.op) return definition.add(operation(function, places));
    with_indices<0, most_keywords>(keywords,
                                   [&](auto names) { definition.add_with_options(places, names); });
  });
}

template <class Rows>
nb::tuple names_of(const Rows& rows) {
  nb::list names;
  for (const auto row : rows) names.append(name(row));
  return nb::tuple(names);
}

}  // namespace

void bind_functions(nb::module_& module) {
  for (const Function& function : registry::functions(registry::Dialect::numpy))
    define(module, function);
  module.attr("all_ops") = names_of(all_ops);
  module.attr("all_stats") = names_of(all_stats);
}

}  // namespace lanefold::python
