// Plans, and what a run of one is given.
#include <nanobind/stl/string.h>

#include <algorithm>
#include <vector>

#include "bindings.hpp"
#include "evaluation.hpp"
#include "plans.hpp"
#include "wide_integers.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

struct PyBinding {
  Binding value;
  std::optional<AnyArray> planned{};  ///< unless it is of a parameter or of scratch
  std::optional<PyArray> given{};     ///< unless it is of a parameter
};

/// The bytes from an array's lowest element to the end of its highest.
struct Extent {
  explicit Extent(const AnyArray& array)
      : begin(reinterpret_cast<std::intptr_t>(array.data())), end(begin) {
    if (array.size() == 0) return;
    const auto item = static_cast<std::int64_t>(itemsize(array.dtype()));
    end += item;
    for (int axis = 0; axis < array.rank(); ++axis) {
      const std::int64_t reach = (array.shape()[axis] - 1) * array.strides()[axis] * item;
      (reach < 0 ? begin : end) += reach;
    }
  }

  std::intptr_t begin;
  std::intptr_t end;
};

/// Whether a binding of `planned` may take the place of `target`.
bool may_replace(const AnyArray& planned, const AnyArray& target) {
  const Extent whole(planned);
  const Extent part(target);
  return part.begin >= whole.begin && part.end <= whole.end;
}

/// Views that interleave are not told apart, so a write may be announced that does not happen.
void announce_writes(const PyPlan& plan, const std::vector<const PyBinding*>& bindings) {
  for (const PyArray& target : plan.targets) {
    bool replaced = false;
    for (const PyBinding* binding : bindings) {
      if (!binding->planned || !may_replace(*binding->planned, target.array())) continue;
      announce_write(*binding->given);
      replaced = replaced || binding->planned->is_contiguous() ||
                 binding->planned->data() == target.array().data();
    }
    if (!replaced) announce_write(target);
  }
  for (const PyBinding* binding : bindings) {
    if (binding->given && !binding->planned) announce_write(*binding->given);
  }
}

PyPlan compile_plan(const nb::args& given) {
  const Assignments all = gather_assignments("compile", given);
  return {without_gil([&] { return Plan(all.value); }), all.sources, all.targets};
}

void run_plan(const PyPlan& plan, const nb::args& given, const HeldStream* stream) {
  std::vector<const PyBinding*> held;
  std::vector<Binding> bindings;
  Sources sources = plan.sources;
  bool has_scratch = false;
  for (const nb::handle each : given) {
    const auto* binding = instance<PyBinding>(each);
    if (binding == nullptr) {
      raise(PyExc_TypeError,
            "Plan.run takes what `bind` and `scratch` give, not " + class_name(each));
    }
    held.push_back(binding);
    bindings.push_back(binding->value);
    if (!binding->given) continue;
    sources += binding->given->sources;
    has_scratch = has_scratch || !binding->planned;
  }
  // A run with scratch may be under capture, during which CUDA forbids querying any event.
  if (!has_scratch) release_finished();
  if (sources) announce_writes(plan, held);
  evaluate(sources, stream, Work::queued, [&] {
    plan.value.run(stream != nullptr ? stream->stream : default_stream(plan.value.device()),
                   bindings);
  });
}

PyBinding make_binding(Operand planned, Operand replacement) {
  if (const auto* param = instance<PyParam>(planned)) {
    return {lanefold::bind(param->value,
                           to_number("bind", narrowed(replacement, param->value.dtype())))};
  }
  const PyArray from = to_array("bind", planned);
  const PyArray to = to_array("bind", replacement);
  return {lanefold::bind(from.array(), to.array()), from.array(), to};
}

}  // namespace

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
        return PyBinding{scratch(array.array()), std::nullopt, array};
      },
      "memory"_a, "For one run, takes scratch from this contiguous array, not from the workspace.");
}

}  // namespace lanefold::python
