#include "npp/runner.hpp"

#include <dlfcn.h>

#include <cmath>
#include <cstring>
#include <iomanip>

#include "support/on_device.hpp"

namespace lanefold::npp {
namespace {

constexpr std::uint8_t filler = 0xA5;

/// Device memory between two guards.
class Guarded {
 public:
  Guarded(const Stream& stream, const Bytes& contents, std::size_t offset = 0)
      : stream_(stream),
        start_(guard_bytes + offset),
        initial_(contents),
        memory_(stream.device(), {start_ + contents.size() + guard_bytes}) {
    Bytes all(memory_.size(), filler);
    std::copy(contents.begin(), contents.end(), all.begin() + start_);
    copy(stream, memory_, view(all));
  }

  [[nodiscard]] std::uint8_t* data() const { return memory_.data() + start_; }

  /// What lies between the guards, which it expects to be whole.
  [[nodiscard]] Bytes contents() const {
    Bytes all(memory_.size());
    copy(stream_, view(all), memory_);
    const auto first = all.begin() + start_;
    const auto last = all.end() - guard_bytes;
    EXPECT_EQ(std::count(all.begin(), first, filler), first - all.begin()) << "written before";
    EXPECT_EQ(std::count(last, all.end(), filler), all.end() - last) << "written after";
    return {first, last};
  }

  [[nodiscard]] bool is_unchanged() const { return contents() == initial_; }

 private:
  static constexpr std::size_t guard_bytes = 64;

  Stream stream_;
  std::size_t start_;
  Bytes initial_;
  Array<std::uint8_t> memory_;
};

std::size_t buffer_size(const Case& each, const NppStreamContext& context) {
  std::size_t bytes = 0;
  if (each.symbol->size_name == nullptr) return bytes;
  EXPECT_EQ(ask_size(*each.symbol, each.n, &bytes, context), NPP_SUCCESS);
  return bytes;
}

void expect_results(const Case& each, const std::vector<Real>& results) {
  ASSERT_EQ(results.size(), each.exact.size());
  for (std::size_t k = 0; k < results.size(); ++k) {
    const Real got = results[k];
    const Real want = each.exact[k];
    const Real tolerance = each.tolerance.empty() ? 0 : each.tolerance.at(k);
    ASSERT_TRUE(got == want || std::abs(got - want) <= tolerance ||
                (std::isnan(got) && std::isnan(want)))
        << std::setprecision(21) << "output " << k << " is " << got << ", not " << want;
  }
}

}  // namespace

void* exported(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) throw std::runtime_error(std::string("no symbol ") + name);
  return address;
}

NppStatus ask_size(const Symbol& symbol, std::size_t n, std::size_t* bytes,
                   const NppStreamContext& context) {
  void* address = exported(symbol.size_name);
  if (symbol.family != Family::Integral)
    return reinterpret_cast<SizeFunction>(address)(n, bytes, context);
  return reinterpret_cast<decltype(&nppsIntegralGetBufferSize_32s)>(address)(n, bytes);
}

NppStreamContext context_for(const Stream& stream) {
  NppStreamContext context{};
  context.hStream = static_cast<CUstream_st*>(stream.native_handle());
  context.nCudaDeviceId = stream.device() == Device() ? LANEFOLD_NPPS_CPU : stream.device().index();
  return context;
}

void check(const Stream& stream, const Case& each) {
  const Symbol& symbol = *each.symbol;
  SCOPED_TRACE(testing::Message() << symbol.name << ", " << each.label << ", n " << each.n
                                  << ", scale " << each.scale);
  const NppStreamContext context = context_for(stream);
  const bool in_place = !symbol.takes("buffer");
  const std::size_t result_length = symbol.family == Family::Integral ? each.n : 1;
  const Bytes blank_result(result_length * itemsize(symbol.result), filler);
  const Bytes blank_index(sizeof(int), filler);
  const auto place = [&](const Bytes& contents, DType type) {
    return Guarded(stream, contents, each.offset * itemsize(type));
  };
  const Guarded a = place(each.a, symbol.a);
  const Guarded b = place(each.b, symbol.b);
  const Guarded out = place(in_place ? each.b : blank_result, symbol.result);
  const Guarded index = place(blank_index, dtype_of<int>);
  const Guarded second = place(blank_result, symbol.result);
  const Guarded second_index = place(blank_index, dtype_of<int>);
  const Guarded buffer = place(Bytes(buffer_size(each, context), filler), DType::uint8);

  const auto given = [&each](std::string_view name, const Guarded& memory) {
    return each.null == name ? nullptr : memory.data();
  };
  const Call call{.a = given("a", a),
                  .b = given("b", b),
                  .n = each.n,
                  .out = given("out", out),
                  .index = reinterpret_cast<int*>(given("index", index)),
                  .second = given("second", second),
                  .second_index = reinterpret_cast<int*>(given("second_index", second_index)),
                  .buffer = given("buffer", buffer),
                  .scale = each.scale,
                  .mode = static_cast<NppsZCType>(each.mode),
                  .lower = each.lower,
                  .upper = each.upper};
  const Counters used = test::counted(
      [&] { EXPECT_EQ(symbol.invoke(exported(symbol.name), call, context), each.status); });
  const bool only_a_mean = symbol.family == Family::MeanStdDev && each.n == 1 && each.null.empty();
  EXPECT_EQ(used.passes(), each.status == 0 || only_a_mean ? 1 : 0);
  EXPECT_EQ(used.waits(), 0);
  EXPECT_EQ(used.allocations(), 0);
  EXPECT_TRUE(a.is_unchanged() && b.is_unchanged());
  static_cast<void>(buffer.contents());

  std::vector<Real> results;
  const auto collect = [&](std::string_view name, const Guarded& memory, DType type) {
    if (each.status != 0 || !symbol.takes(name)) {
      EXPECT_TRUE((only_a_mean && name == "out") || memory.is_unchanged()) << name;
      return;
    }
    const Bytes bytes = memory.contents();
    for (std::size_t k = 0; k < bytes.size() / itemsize(type) * parts(type); ++k)
      results.push_back(load(type, bytes, k));
  };
  collect("out", out, symbol.result);
  collect("index", index, dtype_of<int>);
  collect("second", second, symbol.result);
  collect("second_index", second_index, dtype_of<int>);
  expect_results(each, results);
}

}  // namespace lanefold::npp
