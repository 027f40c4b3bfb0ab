// Bandwidth against length and element type, on any device. Prints CSV, which chart.py draws.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "data.hpp"
#include "lanefold/lanefold.hpp"
#include "measure.hpp"

namespace lanefold::bench {
namespace {

namespace lf = lanefold;

/// Whole numbers below 64, whose sums every type holds exactly.
std::uint8_t sample(Input input, std::int64_t index) { return random_bits(input, index) >> 58; }

/// Of the first `n` elements.
struct Totals {
  std::int64_t n = 0;
  double sum = 0;
  double dot = 0;
  double error = 0;
  double masked = 0;

  void extend(std::int64_t length) {
    for (; n < length; ++n) {
      const int x = sample(Input::x, n);
      const int y = sample(Input::y, n);
      sum += x;
      dot += x * y;
      error = std::max<double>(error, std::abs(x - y));
      masked += y < 32 ? x : 0;
    }
  }
};

/// x, y and room for a result, of one type; and a mask.
using Operands = std::array<AnyArray, 4>;

struct Case {
  const char* name;
  double bytes;  ///< for each element
  std::vector<AnyExpr> results;
  double want;  ///< the first result; or its sum, if that is an array
};

std::vector<Case> cases(const Operands& operands, const Totals& totals) {
  const auto& [x, y, out, keep] = operands;
  const auto size = static_cast<double>(itemsize(x.dtype()));
  const DType wide = detail::is_pair(x.dtype()) ? DType::complex128 : DType::float64;
  const auto total = [wide](Stat stat, const std::vector<AnyExpr>& of,
                            const std::optional<AnyExpr>& mask = {}) {
    return expression(stat, of, {.dtype = wide, .mask = mask});
  };
  return {
      {"sum", size, {total(Stat::sum, {x})}, totals.sum},
      {"dot", 2 * size, {total(Stat::dot, {x, y})}, totals.dot},
      {"max_error", 2 * size, {lf::max_error(x, y)}, totals.error},
      {"masked sum", size + 1, {total(Stat::sum, {x}, keep)}, totals.masked},
      {"ten statistics",
       size,
       {total(Stat::sum, {x}), lf::mean(x), lf::stddev(x), lf::rms(x), lf::norm_l1(x),
        lf::norm_l2(x), lf::min_abs(x), lf::max_abs(x), lf::argmax_abs(x), lf::count_nonzero(x)},
       totals.sum},
      {"x + x", 2 * size, {x + x}, 2 * totals.sum}};
}

/// Prints a row, and gives whether the result is right.
bool time_case(const Case& work, const AnyArray& out) {
  const Stream& stream = default_stream(out.device());
  std::vector<Assignment> assignments;
  assignments.reserve(work.results.size());
  for (const AnyExpr& result : work.results) {
    assignments.emplace_back(result.rank() > 0 ? out : AnyArray(out.device(), result.dtype(), {}),
                             result);
  }
  const Plan plan = compile(assignments);
  std::vector<double> seconds = time_on_host([&] {
    plan.run(stream);
    stream.synchronize();
  });
  std::ranges::sort(seconds);
  const double median = seconds[seconds.size() / 2];
  const AnyExpr got = lf::sum<double>(lf::real(assignments.front().target()));
  const bool right = lf::read(Scalar<double>(got)) == work.want;
  std::printf("%s,%s,%lld,%.3f,%.4g,%s\n", work.name, std::string(name(out.dtype())).c_str(),
              static_cast<long long>(out.size()), median * 1e6,
              work.bytes * static_cast<double>(out.size()) / median * 1e-9,
              right ? "right" : "WRONG");
  return right;
}

/// The powers of two; every other one is made odd by one more element.
std::vector<Totals> totals_by_length(int shortest, int longest) {
  std::vector<Totals> all;
  Totals totals;
  for (int power = shortest; power <= longest; ++power) {
    totals.extend((std::int64_t{1} << power) + power % 2);
    all.push_back(totals);
  }
  return all;
}

bool sweep(const Device& device, const std::vector<std::string>& types,
           const std::vector<Totals>& lengths, double most_bytes) {
  const std::int64_t longest = lengths.back().n;
  const Array<std::uint8_t> x(Device(), {longest});
  const Array<std::uint8_t> y(Device(), {longest});
  for (const auto& [array, input] : {std::pair{x, Input::x}, std::pair{y, Input::y}}) {
    std::uint8_t* data = array.data();
    for (std::int64_t i = 0; i < longest; ++i) data[i] = sample(input, i);
  }
  const AnyArray keep = copy_to(device, y < 32);
  bool right = true;
  std::puts("workload,type,elements,microseconds,gigabytes_per_second,result");
  for (const DType type : all_dtypes) {
    // The others have no arithmetic of their own.
    if (type == DType::bool_ || detail::is_float8(type) ||
        (detail::is_pair(type) && !detail::is_float(detail::part_of(type))))
      continue;
    if (!types.empty() && std::ranges::count(types, name(type)) == 0) continue;
    const std::int64_t room =
        std::min<std::int64_t>(longest, std::llround(most_bytes) / itemsize(type));
    const auto typed = [&](const AnyArray& bytes) {
      return copy_to(device, lf::cast(bytes.slice(0, 0, room), type));
    };
    const Operands whole{typed(x), typed(y), AnyArray(device, type, {room}), keep};
    for (const Totals& totals : lengths) {
      if (totals.n > room) break;
      Operands part = whole;
      for (AnyArray& array : part) array = array.slice(0, 0, totals.n);
      for (const Case& work : cases(part, totals)) right = time_case(work, part[2]) && right;
    }
    default_stream(device).workspace().trim();
  }
  return right;
}

}  // namespace
}  // namespace lanefold::bench

int main(int argc, char** argv) try {
  namespace bench = lanefold::bench;
  CLI::App app("Times several passes at each length and element type, and checks their results.");
  std::vector<std::string> types;
  std::string device = "cpu";
  int shortest = 4;
  int longest = 30;
  double gibibytes = 4;
  app.add_option("TYPE", types, "All by default");
  app.add_option("--device", device);
  app.add_option("--from", shortest, "The least power of two")->check(CLI::Range(0, 40));
  app.add_option("--to", longest, "The greatest")->check(CLI::Range(0, 40));
  app.add_option("--limit", gibibytes, "GiB for each of three arrays");
  CLI11_PARSE(app, argc, argv);
  const auto lengths = bench::totals_by_length(std::min(shortest, longest), longest);
  return bench::sweep(lanefold::Device(device), types, lengths, std::ldexp(gibibytes, 30)) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
