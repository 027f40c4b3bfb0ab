// Gives a call with wrong arguments one sentence, in place of nanobind's list of overloads.
//
// nanobind has no hook for that. So each function's vectorcall slot gets a function that calls the
// original, and looks at the error only if there is one.
#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "bindings.hpp"

namespace lanefold::python {
namespace {

Import explain_mistake{"lanefold._mistakes", "explain"};

// nanobind picks each function's original from a few, by the form of its arguments.
constexpr std::size_t most_originals = 16;
std::array<vectorcallfunc, most_originals> originals{};

void reword(PyObject* function, PyObject* const* args, std::size_t flags,
            PyObject* names) noexcept {
  nb::python_error error;
  try {
    const nb::str text(error.value());
    if (std::string_view(text.c_str()).find("(): incompatible function arguments") !=
        std::string_view::npos) {
      const nb::tuple keywords = names != nullptr ? nb::borrow<nb::tuple>(names) : nb::tuple();
      nb::list given;
      // Python and nanobind both keep flags in the high bits of the count.
      const std::size_t count = static_cast<std::uint32_t>(flags) + keywords.size();
      for (std::size_t i = 0; i < count; ++i) given.append(nb::handle(args[i]));
      PyErr_SetObject(PyExc_TypeError,
                      explain_mistake(nb::handle(function), given, keywords).ptr());
      return;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error then stands
  }
  error.restore();
}

template <std::size_t I>
PyObject* call(PyObject* function, PyObject* const* args, std::size_t flags, PyObject* names) {
  PyObject* result = originals[I](function, args, flags, names);
  if (result == nullptr && PyErr_ExceptionMatches(PyExc_TypeError) != 0)
    reword(function, args, flags, names);
  return result;
}

void intercept(nb::handle member) {
  static constexpr auto replacements = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<vectorcallfunc, most_originals>{call<I>...};
  }
  (std::make_index_sequence<most_originals>{});
  const PyTypeObject* type = Py_TYPE(member.ptr());
  const std::string_view kind = type->tp_name;
  if (kind != "nanobind.nb_func" && kind != "nanobind.nb_method") return;
  auto& slot = *reinterpret_cast<vectorcallfunc*>(reinterpret_cast<char*>(member.ptr()) +
                                                  type->tp_vectorcall_offset);
  if (std::ranges::count(replacements, slot) > 0) return;
  auto* known = std::ranges::find_if(
      originals, [&slot](vectorcallfunc each) { return each == nullptr || each == slot; });
  if (known == originals.end()) throw std::logic_error("nanobind has too many kinds of call");
  *known = std::exchange(slot, replacements[known - originals.begin()]);
}

}  // namespace

void reword_mistakes(nb::module_& module) {
  for (const nb::handle member : module.attr("__dict__").attr("values")()) {
    intercept(member);
    if (!nb::type_check(member)) continue;
    for (const nb::handle method : member.attr("__dict__").attr("values")()) intercept(method);
  }
}

}  // namespace lanefold::python
