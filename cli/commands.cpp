#include "commands.hpp"

#include <vector>

#include "lanefold/io.hpp"
#include "lanefold/lanefold.hpp"
#include "record.hpp"

namespace lanefold::cli {
namespace {

AnyArray on_device(const Device& device, const AnyArray& array) {
  return array.device() == device ? array : copy_to(device, array);
}

Record layout_of(const AnyArray& array) {
  Record record;
  record.add("shape", array.shape());
  record.add("dtype", name(array.dtype()));
  return record;
}

/// Prints `record` followed by the fields of `report`.
template <class Report>
void print(Record record, const Report& report, const Settings& settings, std::ostream& out) {
  report.for_each_field([&](std::string_view key, const Number& value) { record.add(key, value); });
  out << (settings.json ? record.json() + "\n" : record.text());
}

}  // namespace

ExitStatus run_stats(const StatsRequest& request, const Settings& settings, std::ostream& out) {
  const Device device(settings.device);
  const AnyArray values = io::load(request.file);
  print(layout_of(values), describe(on_device(device, values)), settings, out);
  return ExitStatus::success;
}

ExitStatus run_compare(const CompareRequest& request, const Settings& settings, std::ostream& out) {
  const Device device(settings.device);
  const AnyArray want = io::load(request.want);
  const AnyArray got = io::load(request.got);
  if (want.shape() != got.shape()) {
    throw Error(ErrorCode::shape, "the shapes differ: " + request.want + " is " +
                                      to_string(want.shape()) + " but " + request.got + " is " +
                                      to_string(got.shape()));
  }
  const Comparison report =
      compare(on_device(device, want), on_device(device, got), request.atol, request.rtol);
  Record record = layout_of(want);
  record.add("got_dtype", name(got.dtype()));
  print(record, report, settings, out);
  return report.ok() ? ExitStatus::success : ExitStatus::mismatch;
}

ExitStatus run_devices(const Settings& settings, std::ostream& out) {
  std::vector<Record> usable;
  std::vector<Record> missing;
  Record lines;
  for (const BackendStatus& backend : backends()) {
    for (const Device& device : backend.devices()) {
      usable.emplace_back().add("name", device.name());
      usable.back().add("description", device.description());
      lines.add(device.name(), device.description());
    }
    if (backend.devices().empty()) {
      missing.emplace_back().add("kind", backend.kind());
      missing.back().add("reason", backend.problem());
      lines.add(backend.kind(), "unavailable: " + backend.problem());
    }
  }
  Record lists;
  lists.add("devices", usable);
  lists.add("unavailable", missing);
  out << (settings.json ? lists.json() + "\n" : lines.text());
  return ExitStatus::success;
}

}  // namespace lanefold::cli
