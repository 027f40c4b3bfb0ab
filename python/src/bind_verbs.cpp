// The verbs that evaluate, and plans.
#include <nanobind/stl/string.h>

#include <array>
#include <vector>

#include "bindings.hpp"
#include "copies.hpp"
#include "evaluation.hpp"
#include "exchange.hpp"
#include "lanefold/plan.hpp"
#include "results.hpp"
#include "selections.hpp"
#include "wide_integers.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

using PyAssignment = Sourced<Assignment>;
using PyPlan = Sourced<Plan>;
struct PyBinding : Sourced<Binding> {
  bool is_scratch = false;
};

void require_some(std::string_view caller, const nb::args& given) {
  if (given.begin() == given.end())
    raise(PyExc_TypeError, std::string(caller) + " was given nothing to do");
}

Sourced<std::vector<Assignment>> gather_assignments(std::string_view caller,
                                                    const nb::args& given) {
  require_some(caller, given);
  Sourced<std::vector<Assignment>> all;
  all.value.reserve(given.size());
  for (const nb::handle each : given) {
    const auto* assignment = instance<PyAssignment>(each);
    if (assignment == nullptr) {
      raise(PyExc_TypeError,
            std::string(caller) + " takes what `into` gives, not " + class_name(each));
    }
    all.value.push_back(assignment->value);
    all.sources += assignment->sources;
  }
  return all;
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

void run_assignments(const nb::args& given, const HeldStream* stream) {
  release_finished();
  const auto assignments = gather_assignments("run", given);
  evaluate(assignments.sources, stream, Work::queued,
           [&] { detail::run(stream_of(stream), assignments.value); });
}

PyAssignment assign_selection(const PyArray& to, const std::optional<AnyArray>& count,
                              const PySelection& selection) {
  PyAssignment assignment{{to.array(), count, selection.value}, to.sources};
  assignment.sources += selection.sources;
  return assignment;
}

PyAssignment assign_counted(ArrayLike target, ArrayLike count, const PySelection& selection) {
  const PyArray length = to_target("into", count);

  PyAssignment assignment = assign_selection(to_target("into", target), length.array(), selection);
  assignment.sources += length.sources;
  return assignment;
}

PyAssignment assign(ArrayLike target, Operand value) {
  const PyArray to = to_target("into", target);
  if (const auto* selection = instance<PySelection>(value))
    return assign_selection(to, std::nullopt, *selection);
  const PyExpr from = to_operand("into", narrowed(value, to.value.dtype()));
  PyAssignment assignment{{to.array(), from.value}, to.sources};
  assignment.sources += from.sources;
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

PyPlan compile_plan(const nb::args& given) {
  const auto assignments = gather_assignments("compile", given);
  return {without_gil([&] { return Plan(assignments.value); }), assignments.sources};
}

void run_plan(const PyPlan& plan, const nb::args& given, const HeldStream* stream) {
  std::vector<Binding> bindings;
  Sources sources = plan.sources;
  bool has_scratch = false;
  for (const nb::handle each : given) {
    const auto* binding = instance<PyBinding>(each);
    if (binding == nullptr) {
      raise(PyExc_TypeError,
            "Plan.run takes what `bind` and `scratch` give, not " + class_name(each));
    }
    bindings.push_back(binding->value);
    sources += binding->sources;
    has_scratch = has_scratch || binding->is_scratch;
  }
  // A run with scratch may be under capture, during which CUDA forbids querying any event.
  if (!has_scratch) release_finished();
  evaluate(sources, stream, Work::queued, [&] {
    plan.value.run(stream != nullptr ? stream->stream : default_stream(plan.value.device()),
                   bindings);
  });
}

PyBinding make_binding(Operand planned, Operand replacement) {
  if (const auto* param = instance<PyParam>(planned)) {
    return {{lanefold::bind(param->value,
                            to_number("bind", narrowed(replacement, param->value.dtype())))}};
  }
  const PyArray from = to_array("bind", planned);
  const PyArray to = to_array("bind", replacement);
  return {{lanefold::bind(from.array(), to.array()), to.sources}};
}

void bind_plans(nb::module_& module) {
  // NOLINTNEXTLINE(bugprone-unused-raii)
  nb::class_<PyBinding>(module, "Binding", "What `bind` and `scratch` give, for `Plan.run`.");
  nb::class_<PyPlan>(module, "Plan",
                     "Assignments that are planned and compiled once; see `compile`.\n"
                     "It keeps its arrays alive, and any number of threads may run it.")
      .def_prop_ro(
          "device", [](const PyPlan& self) { return self.value.device(); }, "Where it runs.")
      .def_prop_ro(
          "scratch_bytes", [](const PyPlan& self) { return self.value.scratch_bytes(); },
          "The size of scratch that a run needs, at any alignment.")
      .def("run", run_plan, "bindings"_a, "stream"_a = nb::none(),
           nb::sig("def run(self, *bindings: Binding, stream: Stream | None = None) -> None"),
           "Runs the plan. Once warm, it allocates nothing and waits for nothing.")
      .def("__repr__", [](const PyPlan& self) {
        return nb::str("Plan(device='{}', scratch_bytes={})")
            .format(self.value.device().name(), self.value.scratch_bytes());
      });
  module.def("compile", compile_plan, nb::sig("def compile(*assignments: Assignment) -> Plan"),
             "Plans what `run` would do, to be run many times.");
  module.def("bind", make_binding, "planned"_a, "replacement"_a,
             "For one run, gives a `Param` another number, or replaces an array, and its slices,\n"
             "with one of the same element type, shape, strides and device.");
  module.def(
      "scratch",
      [](ArrayLike memory) {
        const PyArray array = to_target("scratch", memory);
        return PyBinding{{scratch(array.array()), array.sources}, true};
      },
      "memory"_a, "For one run, takes scratch from this contiguous array, not from the workspace.");
}

}  // namespace

Sourced<std::vector<AnyExpr>> gather_results(std::string_view caller, const nb::args& given) {
  require_some(caller, given);
  Sourced<std::vector<AnyExpr>> all;
  all.value.reserve(given.size());
  for (const nb::handle each : given) {
    const auto* selection = instance<PySelection>(each);
    const PyExpr result = selection != nullptr
                              ? PyExpr{detail::as_result(selection->value), selection->sources}
                              : to_operand(caller, each);
    all.value.push_back(result.value);
    all.sources += result.sources;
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
      "into", assign, "target"_a, "value"_a,
      nb::sig("def into(target: lanefold._types.ArrayLike, value: lanefold._types.Operand | "
              "Selection) -> Assignment"),
      "Pairs `value`, broadcast and converted as by `cast`, with the array that receives\n"
      "it. Float to integer and complex to real are refused. Of a selection, as much as fits\n"
      "is written, and the rest of `target` is left as it was.");
  module.def(
      "into", assign_counted, "target"_a, "count"_a, "selection"_a,
      "The same for a selection, and `count`, an array of one integer, gets its whole length.\n"
      "So a count above the capacity tells of overflow.");
  module.def(
      "read", read_results, "results"_a, "stream"_a = nb::none(),
      nb::sig(
          "def read(*results: lanefold._types.Operand | Selection, stream: Stream | None = None)"
          " -> typing.Any"),
      "Evaluates the results together, waits, and gives a Python number for each of rank 0\n"
      "and a NumPy array for any other. One comes back bare, several as a tuple.");
  module.def(
      "eval", eval_results, "results"_a, "stream"_a = nb::none(),
      nb::sig(
          "def eval(*results: lanefold._types.Operand | Selection, stream: Stream | None = None)"
          " -> typing.Any"),
      "Evaluates the results together into new arrays on their device, without waiting for\n"
      "a GPU unless one is a selection. One `Array` comes back bare, several as a tuple.");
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
  bind_plans(module);
  module.def(
      "explain", explain_any,
      nb::sig("def explain(*work: lanefold._types.Operand | Selection | Assignment | Plan) -> str"),
      "The passes that `eval`, `run` or a plan would make, as text for people.");
}

}  // namespace lanefold::python
