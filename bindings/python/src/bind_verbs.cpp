// The verbs that evaluate.
#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <vector>

#include "bindings.hpp"
#include "copies.hpp"
#include "evaluation.hpp"
#include "exchange.hpp"
#include "plans.hpp"
#include "results.hpp"
#include "selections.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

void require_some(std::string_view caller, const nb::args& given) {
  if (given.begin() == given.end())
    raise(PyExc_TypeError, std::string(caller) + " was given nothing to do");
}

template <class Make>
nb::object bare_or_tuple(std::size_t count, const Make& make) {
  if (count == 1) return make(0);
  nb::list all;
  for (std::size_t i = 0; i < count; ++i) all.append(make(i));
  return nb::tuple(all);
}

nb::object eval_results(const nb::args& given, const HeldStream* stream) {
  release_finished();
  const auto results = gather_results("eval", given);
  std::vector<AnyArray> arrays;
  evaluate(results.sources, stream, Work::queued,
           [&] { arrays = detail::eval(stream_of(stream), results.value); });
  return bare_or_tuple(arrays.size(),
                       [&arrays](std::size_t i) { return nb::cast(PyArray::fresh(arrays[i])); });
}

Import evaluate_nested{"lanefold._nested", "evaluate"};

/// Lets a verb take lists, tuples and dicts of results too.
template <auto Verb>
auto with_containers(const char* name) {
  return [name](const nb::args& given, const HeldStream* stream) {
    const bool is_nested = std::any_of(given.begin(), given.end(), [](nb::handle each) {
      return PyList_Check(each.ptr()) || PyTuple_Check(each.ptr()) || PyDict_Check(each.ptr());
    });
    if (!is_nested) return Verb(given, stream);
    return evaluate_nested(name, given, nb::cast(stream, nb::rv_policy::reference));
  };
}

void run_assignments(const nb::args& given, const HeldStream* stream) {
  release_finished();
  const auto assignments = gather_assignments("run", given);
  for (const PyArray& target : assignments.targets) announce_write(target);
  evaluate(assignments.sources, stream, Work::queued,
           [&] { detail::run(stream_of(stream), assignments.value); });
}

PyAssignment assign_counted(ArrayLike target, ArrayLike count, const PySelection& selection) {
  const PyArray length = to_target("into", count);
  const PyArray to = to_target("into", target);
  PyAssignment assignment{{to.array(), length.array(), selection.value}, to.sources, {to, length}};
  assignment.sources += selection.sources;
  assignment.sources += length.sources;
  return assignment;
}

std::string explain_any(const nb::args& given) {
  require_some("explain", given);
  const nb::object first = given[0];
  if (const auto* plan = instance<PyPlan>(first); plan != nullptr && given.size() == 1) {
    return explain(plan->value);
  }
  if (instance<PyAssignment>(first) != nullptr) {
    return explain(std::span<const Assignment>(gather_assignments("explain", given).value));
  }
  return explain(std::span<const AnyExpr>(gather_results("explain", given).value));
}

}  // namespace

Assignments gather_assignments(std::string_view caller, const nb::args& given) {
  require_some(caller, given);
  Assignments all;
  all.targets.reserve(given.size());
  all.value.reserve(given.size());
  for (const nb::handle each : given) {
    const auto* assignment = instance<PyAssignment>(each);
    if (assignment == nullptr) {
      raise(PyExc_TypeError,
            std::string(caller) + " takes what `into` gives, not " + class_name(each));
    }
    all.value.push_back(assignment->value);
    all.sources += assignment->sources;
    all.targets.insert(all.targets.end(), assignment->targets.begin(), assignment->targets.end());
  }
  return all;
}

Sourced<std::vector<AnyExpr>> gather_results(std::string_view caller, const nb::args& given) {
  require_some(caller, given);
  Sourced<std::vector<AnyExpr>> all;
  all.value.reserve(given.size());
  const auto add = [&all](const AnyExpr& value, const Sources& sources) {
    all.value.push_back(value);
    all.sources += sources;
  };
  for (const nb::handle each : given) {
    if (const auto* expr = instance<PyExpr>(each)) {
      add(expr->value, expr->sources);
    } else if (const auto* selection = instance<PySelection>(each)) {
      add(detail::as_result(selection->value), selection->sources);
    } else {
      const PyExpr other = to_operand(caller, each);
      add(other.value, other.sources);
    }
  }
  return all;
}

nb::object read_results(const nb::args& given, const HeldStream* stream) {
  struct alignas(16) Element {
    std::array<std::byte, 16> bytes;
  };
  const auto results = gather_results("read", given);
  std::vector<Element> scalars(given.size());
  std::vector<detail::Reading> readings;
  readings.reserve(given.size());
  for (const AnyExpr& result : results.value) {
    readings.push_back({&result, result.rank() == 0 ? &scalars[readings.size()] : nullptr});
  }
  evaluate(results.sources, stream, Work::finished,
           [&] { detail::read(stream_of(stream), readings); });
  release_finished();
  return bare_or_tuple(readings.size(), [&readings](std::size_t i) {
    const detail::Reading& reading = readings[i];
    return reading.value != nullptr
               ? from_number(Number::load(reading.expr->dtype(), reading.value))
               : to_numpy({{*reading.array}});
  });
}

void bind_verbs(nb::module_& module) {
  // NOLINTNEXTLINE(bugprone-unused-raii)
  nb::class_<PyAssignment>(module, "Assignment", "What `into` gives, for `run` and `compile`.");
  module.def(
      "into",
      [](ArrayLike target, Operand value) { return assign(to_target("into", target), value); },
      "target"_a, "value"_a,
      nb::sig("def into(target: lanefold._types.ArrayLike, value: lanefold._types.Operand | "
              "Selection) -> Assignment"),
      "Pairs `value`, broadcast and converted as by `cast`, with the array that receives\n"
      "it. Float to integer and complex to real are refused. An integer statistic saturates, and\n"
      "an index that may not fit is refused. For a selection, `target` needs room for all that\n"
      "could be kept, and its rest is left as it was.");
  module.def("into", assign_counted, "target"_a, "count"_a, "selection"_a,
             "Writes as much of a selection as fits, and `count`, an array of one integer, gets "
             "its whole\n"
             "length. So a count above the capacity tells of overflow.");
  module.def(
      "read", with_containers<read_results>("read"), "results"_a, "stream"_a = nb::none(),
      nb::sig("def read(*results: lanefold._types.Results, stream: Stream | None = None)"
              " -> typing.Any"),
      "Evaluates the results together, waits, and gives a Python number for each of rank 0\n"
      "and a NumPy array for any other. One comes back bare, several as a tuple. A list, a tuple\n"
      "or a dict of results comes back as one of their values.");
  module.def(
      "eval", with_containers<eval_results>("eval"), "results"_a, "stream"_a = nb::none(),
      nb::sig("def eval(*results: lanefold._types.Results, stream: Stream | None = None)"
              " -> typing.Any"),
      "Evaluates the results together into new arrays on their device, without waiting for\n"
      "a GPU unless one is a selection. One `Array` comes back bare, several as a tuple. A list,\n"
      "a tuple or a dict of results comes back as one of arrays.");
  module.def("run", run_assignments, "assignments"_a, "stream"_a = nb::none(),
             nb::sig("def run(*assignments: Assignment, stream: Stream | None = None) -> None"),
             "Writes into the caller's arrays, as if every input were read first. Does not wait\n"
             "for a GPU.");
  module.def(
      "copy",
      [](ArrayLike target, Operand source, const HeldStream* stream) {
        copy_into(to_target("copy", target), to_operand("copy", source), stream);
      },
      "target"_a, "source"_a, nb::kw_only(), "stream"_a = nb::none(),
      "Copies between any two devices; shapes and element types must be equal. It waits for host\n"
      "memory unless that comes from `pinned`.");
  module.def(
      "copy_to",
      [](DeviceLike device, Operand source) {
        return copy_to_device(to_device(device), to_operand("copy_to", source));
      },
      "device"_a, "source"_a, "A new row-major array on `device` with the elements of `source`.");
  module.def(
      "explain", explain_any,
      nb::sig("def explain(*work: lanefold._types.Operand | Selection | Assignment | Plan) -> str"),
      "The passes that `eval`, `run` or a plan would make, as text for people.");
}

}  // namespace lanefold::python
