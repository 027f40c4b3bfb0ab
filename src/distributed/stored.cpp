// An accumulator as bytes that outlive the process, and the release.
#include <cstring>

#include "distributed/wire.hpp"
#include "lanefold/binding.hpp"
#include "runtime/access.hpp"
#include "runtime/accumulation.hpp"

namespace lanefold::detail {
namespace {

void pass(Wire& wire, Accumulation& state) {
  wire.use_names();
  wire(state.subject, state.tolerances, state.partials);
}

}  // namespace

std::vector<std::byte> stored_form(const Accumulator& accumulator) {
  Accumulation state = Accumulation::of(accumulator);
  state.move_to(&Access::backend(Device()));
  Wire wire;
  pass(wire, state);
  const Wire::Words words = std::move(wire).written();
  const auto bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

Accumulator from_stored_form(std::span<const std::byte> bytes) {
  const auto words = std::make_shared<Wire::Words>(bytes.size() / sizeof(std::int64_t));
  if (!words->empty())
    std::memcpy(words->data(), bytes.data(), words->size() * sizeof(std::int64_t));
  Wire wire{std::shared_ptr<const Wire::Words>(words)};
  Accumulation state;
  pass(wire, state);
  state.place = &Access::backend(Device());
  return std::move(state).as_accumulator();
}

}  // namespace lanefold::detail
