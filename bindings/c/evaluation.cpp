// Devices and streams, and what runs on them: the verbs, plans and reports.
#include <algorithm>
#include <vector>

#include "boundary.hpp"
#include "lanefold/base/counters.hpp"
#include "lanefold/plan.hpp"
#include "lanefold/reports.hpp"

using namespace lanefold;
using namespace lanefold::c;

struct lanefold_plan {
  Plan plan;
};

struct lanefold_bindings {
  std::vector<Binding> list;
};

namespace {

std::vector<Assignment> assignments_from(size_t count, const lanefold_assignment* given) {
  std::vector<Assignment> assignments;
  for (const lanefold_assignment& each : list(given, count, "assignments")) {
    const AnyArray target = array_from(each.target, "a target");
    const lanefold_expr& value = *present(each.value, "a value");
    if (value.selection) {
      std::optional<AnyArray> length;
      if (each.count != nullptr) length = array_from(each.count, "a count");
      assignments.emplace_back(target, length, *value.selection);
    } else {
      if (each.count != nullptr) refuse("a count", "goes with a selection only");
      assignments.emplace_back(target, value.result);
    }
  }
  return assignments;
}

using Verb = std::vector<AnyArray> (*)(const Stream&, std::span<const AnyExpr>);

/// Gives every handle or none.
void evaluate(Verb verb, const lanefold_stream* stream, size_t count, lanefold_expr* const* results,
              lanefold_expr** out) {
  const std::span slots = list(out, count, "out");
  if (count > 0 && out == results) refuse("out", "is the list of results itself");
  std::fill(slots.begin(), slots.end(), nullptr);
  std::vector<AnyExpr> wanted;
  for (const lanefold_expr* result : list(results, count, "results"))
    wanted.push_back(present(result, "a result")->result);
  give_all(verb(stream_from(stream), wanted), slots);
}

std::int64_t counter(std::string_view name) {
  const Counters now = counters();
  if (name == "passes") return now.passes();
  if (name == "launches") return now.launches();
  if (name == "compilations") return now.compilations();
  if (name == "allocations") return now.allocations();
  if (name == "waits") return now.waits();
  refuse("there is no counter", '"' + std::string(name) + '"');
}

}  // namespace

const char* lanefold_version() { return version().data(); }

const char* lanefold_device_name(size_t index) {
  const char* name = nullptr;
  guarded(__func__, [&] {
    const std::vector<Device> all = devices();
    if (index < all.size()) name = all[index].name().c_str();
  });
  return name;
}

lanefold_status lanefold_counter(const char* name, int64_t* value) {
  return guarded(__func__, [&] { *present(value, "value") = counter(present(name, "name")); });
}

void lanefold_stream_release(lanefold_stream* stream) { delete stream; }

lanefold_status lanefold_stream_create(const char* device, lanefold_stream** out) {
  return created(__func__, out, [&] { return Stream(device_from(device)); });
}

lanefold_status lanefold_stream_adopt(const char* device, void* native, lanefold_stream** out) {
  return created(__func__, out, [&] { return Stream(device_from(device), native); });
}

lanefold_status lanefold_stream_native_handle(const lanefold_stream* stream, void** native) {
  return guarded(__func__,
                 [&] { *present(native, "native") = stream_from(stream).native_handle(); });
}

lanefold_status lanefold_stream_synchronize(const lanefold_stream* stream) {
  return guarded(__func__, [&] { stream_from(stream).synchronize(); });
}

lanefold_status lanefold_stream_wait(const lanefold_stream* stream, const lanefold_stream* other) {
  return guarded(__func__,
                 [&] { stream_from(stream).wait(present(other, "other")->stream.record()); });
}

lanefold_status lanefold_stream_acquire(const lanefold_stream* stream, const lanefold_expr* array) {
  return guarded(__func__, [&] { stream_from(stream).acquire(array_from(array, "array")); });
}

lanefold_status lanefold_read(const lanefold_stream* stream, size_t count,
                              lanefold_expr* const* results, lanefold_expr** out) {
  return guarded(__func__, [&] { evaluate(lanefold::read, stream, count, results, out); });
}

lanefold_status lanefold_eval(const lanefold_stream* stream, size_t count,
                              lanefold_expr* const* results, lanefold_expr** out) {
  return guarded(__func__, [&] { evaluate(lanefold::eval, stream, count, results, out); });
}

lanefold_status lanefold_run(const lanefold_stream* stream, size_t count,
                             const lanefold_assignment* assignments) {
  return guarded(__func__, [&] { run(stream_from(stream), assignments_from(count, assignments)); });
}

lanefold_status lanefold_copy(const lanefold_stream* stream, const lanefold_expr* target,
                              const lanefold_expr* source) {
  return guarded(__func__, [&] {
    lanefold::copy(stream_from(stream), array_from(target, "target"),
                   operand_from(source, "source"));
  });
}

void lanefold_plan_release(lanefold_plan* plan) { delete plan; }

lanefold_status lanefold_compile(size_t count, const lanefold_assignment* assignments,
                                 lanefold_plan** out) {
  return created(__func__, out, [&] { return Plan(assignments_from(count, assignments)); });
}

lanefold_status lanefold_plan_scratch_bytes(const lanefold_plan* plan, size_t* bytes) {
  return guarded(__func__,
                 [&] { *present(bytes, "bytes") = present(plan, "plan")->plan.scratch_bytes(); });
}

void lanefold_bindings_release(lanefold_bindings* bindings) { delete bindings; }

lanefold_status lanefold_bindings_create(lanefold_bindings** out) {
  return created(__func__, out, [] { return std::vector<Binding>(); });
}

lanefold_status lanefold_bindings_clear(lanefold_bindings* bindings) {
  return guarded(__func__, [&] { present(bindings, "bindings")->list.clear(); });
}

lanefold_status lanefold_bind_array(lanefold_bindings* bindings, const lanefold_expr* array,
                                    const lanefold_expr* replacement) {
  return guarded(__func__, [&] {
    std::vector<Binding>& all = present(bindings, "bindings")->list;
    all.push_back(
        lanefold::bind(array_from(array, "array"), array_from(replacement, "replacement")));
  });
}

lanefold_status lanefold_bind_scalar(lanefold_bindings* bindings, const lanefold_expr* scalar,
                                     const char* dtype, const void* value) {
  return guarded(__func__, [&] {
    std::vector<Binding>& all = present(bindings, "bindings")->list;
    all.push_back(lanefold::bind(operand_from(scalar, "scalar"), number_from(dtype, value)));
  });
}

lanefold_status lanefold_bind_scratch(lanefold_bindings* bindings, const lanefold_expr* memory) {
  return guarded(__func__, [&] {
    present(bindings, "bindings")->list.push_back(scratch(array_from(memory, "memory")));
  });
}

lanefold_status lanefold_plan_run(const lanefold_plan* plan, const lanefold_stream* stream) {
  return guarded(__func__, [&] { present(plan, "plan")->plan.run(stream_from(stream)); });
}

lanefold_status lanefold_plan_run_with(const lanefold_plan* plan, const lanefold_stream* stream,
                                       const lanefold_bindings* bindings) {
  return guarded(__func__, [&] {
    present(plan, "plan")->plan.run(stream_from(stream), present(bindings, "bindings")->list);
  });
}

void lanefold_report_release(lanefold_report* report) { delete report; }

lanefold_status lanefold_describe(const lanefold_stream* stream, const lanefold_expr* x,
                                  lanefold_report** out) {
  return created(__func__, out,
                 [&] { return fields_of(describe(stream_from(stream), operand_from(x, "x"))); });
}

lanefold_status lanefold_compare(const lanefold_stream* stream, const lanefold_expr* want,
                                 const lanefold_expr* got, double atol, double rtol,
                                 lanefold_report** out) {
  return created(__func__, out, [&] {
    return fields_of(compare(stream_from(stream), operand_from(want, "want"),
                             operand_from(got, "got"), atol, rtol));
  });
}

lanefold_status lanefold_report_field(const lanefold_report* report, const char* name,
                                      const char* dtype, void* value) {
  return guarded(__func__, [&] {
    const std::string_view wanted = present(name, "name");
    for (const auto& [field, number] : present(report, "report")->fields) {
      if (field == wanted) return store(number, dtype, value);
    }
    refuse("the report has no field", '"' + std::string(wanted) + '"');
  });
}
