// Every entry point's results. A test per family lets shards share the compilations.
#include "npp/formulas.hpp"
#include "npp/recorded.hpp"
#include "npp/reference.hpp"
#include "npp/runner.hpp"
#include "support/on_device.hpp"

namespace lanefold::npp {
namespace {

class NppFamily : public test::OnDevice {};
LANEFOLD_RUN_ON(NppFamily, "cpu", "cuda");

/// A short case runs again at other addresses, for which the library rebinds the first run's plan.
void check_and_move(const Stream& stream, Case each) {
  check(stream, each);
  each.offset = 1 - each.offset;
  if (each.n < 100) check(stream, each);
}

void check_recorded_cases(const Stream& stream, const Symbol& symbol) {
  int cases = 0;
  for_each_recorded_case(symbol, [&](const Case& each) {
    check_and_move(stream, each);
    ++cases;
  });
  EXPECT_GT(cases, 0) << symbol.name;
  testing::Test::RecordProperty(symbol.name, cases);
}

void check_null_pointers(const Stream& stream, const Symbol& symbol) {
  Case each = random_case(symbol, 1);
  each.status = NPP_NULL_POINTER_ERROR;
  each.exact.clear();
  for (const char* name : {"a", "b", "out", "index", "second", "second_index", "buffer"}) {
    each.label = each.null = name;
    if (each.null == "a" || symbol.takes(name)) check(stream, each);
  }
}

/// Planning reads no element, so a few bytes stand for signals of any length.
void check_buffer_size(const Stream& stream, const Symbol& symbol) {
  const Array<std::uint8_t> memory(stream.device(), {1024});
  const auto at = [&memory](int offset) { return reinterpret_cast<int*>(memory.data() + offset); };
  for (const std::size_t n : {2UL, 100'003UL, (1UL << 24) - 1, 1UL << 31, (1UL << 40) - 1}) {
    std::size_t bytes = 0;
    const Counters used = test::counted(
        [&] { EXPECT_EQ(ask_size(symbol, n, &bytes, context_for(stream)), NPP_SUCCESS); });
    EXPECT_EQ(used.compilations(), 0);
    // Signals this long would overlap anywhere but in place.
    int* const out = at(symbol.family == Family::Integral ? 256 : 0);
    const Call call{at(256), at(512), n, out, at(16), at(32), at(48)};
    const Operands operands(symbol, call, stream.device());
    EXPECT_LE(Plan(formula(symbol, call, operands)).scratch_bytes(), bytes)
        << symbol.name << ", n " << n;
  }
  EXPECT_EQ(ask_size(symbol, 1, nullptr, context_for(stream)), NPP_NULL_POINTER_ERROR);
}

void check_family(const Device& device, Family family) {
  const Stream stream(device);
  int functions = 0;
  std::uint64_t seed = static_cast<std::uint64_t>(family) << 32;
  for (const Symbol& symbol : symbols) {
    if (symbol.family != family) continue;
    ++functions;
    check_recorded_cases(stream, symbol);
    for (int i = 0; i < (symbol.takes("scale") ? 80 : 16); ++i)
      check_and_move(stream, random_case(symbol, ++seed));
    check_null_pointers(stream, symbol);
    if (symbol.size_name != nullptr) check_buffer_size(stream, symbol);
  }
  EXPECT_GT(functions, 0);
}

#define LANEFOLD_ROW(family) \
  TEST_P(NppFamily, family) { check_family(device, Family::family); }
LANEFOLD_NPPS_FAMILIES(LANEFOLD_ROW)

}  // namespace
}  // namespace lanefold::npp
