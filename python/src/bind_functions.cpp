// A Python function, with its help and its stub, for each function of the registry.
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "lanefold/registry.hpp"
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

constexpr std::size_t most_parameters = 16;

std::string annotation(const Function& function, const Parameter& parameter) {
  std::string type = parameter.option                ? python::annotation(*parameter.option)
                     : function.gives == Gives::view ? "lanefold._types.ArrayLike"
                                                     : "lanefold._types.Operand";
  if (parameter.fallback == "None" || parameter.fallback == registry::unstated) type += " | None";
  return type;
}

std::string result_annotation(const Function& function) {
  switch (function.gives) {
    case Gives::expression: return "Expr";
    case Gives::view: return "Array";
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
    add(std::string(parameter.name) + ": " + annotation(function, parameter));
    if (!parameter.is_required()) text.append(" = ").append(parameter.fallback);
    before = parameter.passing;
  }
  if (before == Passing::by_place) add("/");
  return "def " + std::string(function.name) + "(" + text + ") -> " + result_annotation(function);
}

/// Turns a result of any kind into an object.
struct Wrapper {
  nb::object operator()(const AnyExpr& expr) const { return nb::cast(PyExpr{expr, sources}); }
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

[[noreturn]] void refuse(const Function& function, const std::string& complaint) {
  raise(PyExc_TypeError,
        std::string(function.name) + " " + complaint + "; write " + registry::signature(function));
}

/// The object for each parameter; null where there is none.
using Arguments = std::array<nb::handle, most_parameters>;

Arguments matched(nb::handle module, const Function& function, const nb::args& by_place,
                  const nb::kwargs& by_name, PyOptions& options) {
  const std::vector<Parameter>& parameters = function.parameters;
  Arguments arguments;
  std::size_t place = 0;
  for (const nb::handle given : by_place) {
    if (place == parameters.size() || parameters[place].passing == Passing::by_name)
      refuse(function, "was given too many positional arguments");
    arguments.at(place++) = given;
  }
  if (by_name.size() == 0) return arguments;
  for (const auto& [key, given] : by_name) {
    const auto name = nb::cast<std::string_view>(key);
    if (const Parameter* parameter = registry::find_parameter(function, name)) {
      if (std::exchange(arguments.at(parameter - parameters.data()), given).is_valid())
        refuse(function, "was given " + std::string(name) + " twice");
    } else if (const auto option = detail::find_option(name)) {
      options.set(module, *option, given);  // the registry refuses it, unless it is None or False
    } else {
      refuse(function, "has no keyword '" + std::string(name) + "'");
    }
  }
  return arguments;
}

/// A stand-in for an operand that is too wide an integer, where there is one.
nb::object narrowed(const Function& function, std::span<const nb::handle> operands,
                    std::size_t index, std::optional<DType> type) {
  if (function.stat) return python::narrowed(*function.stat, operands, index);
  return type ? python::narrowed(operands[index], *type) : nb::borrow(operands[index]);
}

nb::object call(nb::handle module, const Function& function, const nb::args& by_place,
                const nb::kwargs& by_name) {
  PyOptions options;
  Arguments arguments = matched(module, function, by_place, by_name, options);
  // The operands move to the front.
  std::size_t count = 0;
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    const Parameter& parameter = function.parameters[i];
    const nb::handle given = arguments.at(i);
    if (!given.is_valid() || (given.is_none() && parameter.is_required() && parameter.option)) {
      if (parameter.is_required()) refuse(function, "needs " + std::string(parameter.name));
    } else if (!parameter.option) {
      if (!given.is_none() || parameter.is_required()) arguments[count++] = given;
    } else if (!given.is(Py_Ellipsis) || parameter.fallback != registry::unstated) {
      options.set(module, *parameter.option, given);
    }
  }

  std::vector<AnyExpr> operands;
  operands.reserve(count);
  std::optional<DType> type = options.value.dtype;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 1 && !type && !function.stat) type = operands[0].dtype();
    const nb::object given = narrowed(function, std::span(arguments).first(count), i, type);
    const PyExpr operand = function.gives == Gives::view ? PyExpr(to_array(function.name, given))
                                                         : to_operand(function.name, given);
    operands.push_back(operand.value);
    options.sources += operand.sources;
  }
  return std::visit(Wrapper{options.sources}, registry::call(function, operands, options.value));
}

template <std::size_t>
using OperandAt = Operand;

/// An element-wise operation has no options, so nanobind's fastest kind of call can check it.
template <std::size_t... I>
auto operation(const Function& function, std::index_sequence<I...> /*operands*/) {
  return [&function](OperandAt<I>... objects) {
    static const registry::Options none;
    const std::array given{objects.object...};
    const std::array operands{
        to_operand(function.name, python::narrowed(*function.op, given, I))...};
    PyExpr result{
        std::get<AnyExpr>(function.build(function, std::array{operands[I].value...}, none))};
    ((result.sources += operands[I].sources), ...);
    return result;
  };
}

void define(nb::module_& module, const Function& function) {
  const std::string signature = stub(function);
  const std::string doc = registry::help(function);
  const auto as = [&](const auto& body) {
    module.def(function.name.data(), body, nb::sig(signature.c_str()), doc.c_str());
  };
  const int operands = function.op ? arity(*function.op) : 0;
  if (operands == 1) return as(operation(function, std::make_index_sequence<1>{}));
  if (operands == 2) return as(operation(function, std::make_index_sequence<2>{}));
  if (operands == 3) return as(operation(function, std::make_index_sequence<3>{}));
  as([home = nb::handle(module), &function](const nb::args& by_place, const nb::kwargs& by_name) {
    return call(home, function, by_place, by_name);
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
