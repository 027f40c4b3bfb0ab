// Times the drop-in's core functions beside NPP's own, and compares their results.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <future>
#include <iomanip>
#include <thread>

#include "gpu/npp_context.hpp"
#include "lanefold/lanefold.hpp"
#include "npp/symbols.hpp"

namespace lanefold::bench {
namespace {

using npp::Family;
using npp::Symbol;

constexpr int runs = 7;
constexpr const char* usage =
    "Usage: lanefold_bench_npp [--mib N] [--json FILE] [SUBSTRING...]\n"
    "Times the functions whose names hold a SUBSTRING (all by default), on operands of N MiB\n"
    "(1024 by default).\n";

struct Options {
  std::size_t operand_bytes = std::size_t{1} << 30;
  std::string json;
  std::vector<std::string> substrings;
};

/// The functions on which speed is judged.
bool is_core(const Symbol& symbol) {
  constexpr std::array unary{Family::Min,         Family::Max,        Family::MinIndx,
                             Family::MaxIndx,     Family::MinAbs,     Family::MaxAbs,
                             Family::MinAbsIndx,  Family::MaxAbsIndx, Family::CountInRange,
                             Family::ZeroCrossing};
  return symbol.takes("b") || std::count(unary.begin(), unary.end(), symbol.family) > 0;
}

bool is_float(DType type) { return detail::is_float(detail::part_of(type)); }
int bits(DType type) { return 8 * static_cast<int>(itemsize(detail::part_of(type))); }

/// Whether NPP's result on random data is right; docs/from-npp.md says where it is not.
bool npp_is_right(const Symbol& symbol) {
  switch (symbol.family) {
    case Family::AverageError:
    case Family::AverageRelativeError: return false;
    case Family::MaximumRelativeError:
      return detail::is_unsigned(symbol.a) || detail::is_pair(symbol.a);
    case Family::MaxAbsIndx: return bits(symbol.a) == 32;
    case Family::DotProd: return is_float(symbol.a) || bits(symbol.a) < 32;
    default: return true;
  }
}

/// A scale at which the result on `n` random elements does not saturate.
int scale_for(const Symbol& symbol, std::size_t n) {
  if (!symbol.takes("scale")) return 0;
  const double length = std::log2(static_cast<double>(n));
  double needed = bits(symbol.a);
  if (symbol.family == Family::DotProd) needed += bits(symbol.b) + length / 2 + 1;
  if (symbol.family == Family::NormDiff_L1) needed += length;
  if (symbol.family == Family::NormDiff_L2) needed += length / 2;
  if (symbol.family == Family::NormDiff_L2Sqr) needed += bits(symbol.a) + length;
  return std::max(static_cast<int>(std::ceil(needed)) - (bits(symbol.result) - 1), 0);
}

/// Both libraries export the same names, so neither is linked.
class Library {
 public:
  explicit Library(const char* file) : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }

  [[nodiscard]] void* find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw std::runtime_error(dlerror());
    return address;
  }

 private:
  void* handle_;
};

/// One operand's random data: bits for every integer type, and floats in [-2, 2).
class Operand {
 public:
  Operand(const Stream& stream, std::size_t bytes, std::uint64_t seed)
      : integers_(eval(stream, noise(bytes / 8, seed))),
        singles_(eval(stream, cast<float>(uniform(bytes / 4, seed)))),
        doubles_(eval(stream, uniform(bytes / 8, seed))) {
    stream.synchronize();
  }

  [[nodiscard]] const void* data(DType type) const {
    return (!is_float(type) ? integers_ : bits(type) == 32 ? singles_ : doubles_).data();
  }

 private:
  /// splitmix64, computed on the device.
  static Expr<std::uint64_t> noise(std::size_t n, std::uint64_t seed) {
    Expr<std::uint64_t> z = (iota<std::uint64_t>({n}) + (seed << 48)) * 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
  }
  static Expr<double> uniform(std::size_t n, std::uint64_t seed) {
    return cast<double>(noise(n, seed) >> 11) * 0x1p-51 - 2;
  }

  AnyArray integers_;
  AnyArray singles_;
  AnyArray doubles_;
};

struct Inputs {
  std::size_t bytes;  ///< of each; of mixed types, the wider fills them
  Operand a;
  Operand b;

  [[nodiscard]] std::size_t length(const Symbol& symbol) const {
    return bytes / std::max(itemsize(symbol.a), itemsize(symbol.b));
  }
};

struct Outcome {
  double microseconds = 0;
  std::complex<double> value;
  int index = 0;
};

void require_success(NppStatus status) {
  if (status < NPP_SUCCESS) throw std::runtime_error("status " + std::to_string(status));
}

/// One library's function, with its own scratch and results, ready to be called.
class Trial {
 public:
  Trial(const Library& library, const Symbol& symbol, const Inputs& inputs, const Stream& stream)
      : symbol_(symbol),
        address_(library.find(symbol.name)),
        stream_(stream),
        context_(context_for(static_cast<cudaStream_t>(stream.native_handle()))),
        value_(eval(stream, full<std::int64_t>({2}, 0))),
        index_(eval(stream, full<int>({1}, 0))),
        buffer_(stream.device(), {buffer_size(library, inputs.length(symbol))}),
        call_{.a = inputs.a.data(symbol.a),
              .b = inputs.b.data(symbol.b),
              .n = inputs.length(symbol),
              .out = value_.data(),
              .index = index_.data(),
              .buffer = buffer_.data(),
              .scale = scale_for(symbol, inputs.length(symbol)),
              .lower = -(1 << 30),
              .upper = 1 << 30} {
    stream.acquire(buffer_);
  }

  void call() const { require_success(symbol_.invoke(address_, call_, context_)); }

  /// The calls are queued back to back behind one that warms up, so no time includes an idle GPU.
  [[nodiscard]] Outcome measure() const {
    std::array<std::shared_ptr<CUevent_st>, runs + 1> marks;
    for (auto& mark : marks) {
      cudaEvent_t event = nullptr;
      require(cudaEventCreate(&event));
      mark.reset(event, cudaEventDestroy);
    }
    for (const auto& mark : marks) {
      call();
      require(cudaEventRecord(mark.get(), context_.hStream));
    }
    stream_.synchronize();
    std::array<float, runs> milliseconds{};
    for (int run = 0; run < runs; ++run)
      require(cudaEventElapsedTime(&milliseconds[run], marks[run].get(), marks[run + 1].get()));
    std::sort(milliseconds.begin(), milliseconds.end());
    const Number value = Number::load(symbol_.result, read(stream_, value_).data());
    return {1e3 * milliseconds[runs / 2], value.as<std::complex<double>>(),
            read(stream_, index_)[0]};
  }

 private:
  [[nodiscard]] std::size_t buffer_size(const Library& library, std::size_t n) const {
    std::size_t bytes = 0;
    require_success(
        reinterpret_cast<npp::SizeFunction>(library.find(symbol_.size_name))(n, &bytes, context_));
    return std::max<std::size_t>(bytes, 1);
  }

  const Symbol& symbol_;
  void* address_;
  const Stream& stream_;
  NppStreamContext context_;
  Array<std::int64_t> value_;  ///< room for any result
  Array<int> index_;
  Array<Npp8u> buffer_;
  npp::Call call_;
};

/// Each of our functions compiles a kernel at its first call, and threads do that side by side.
void compile_kernels(const Library& ours, const std::vector<const Symbol*>& chosen,
                     const Inputs& inputs, const Device& gpu) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const Stream stream(gpu);
    for (std::size_t i = next++; i < chosen.size(); i = next++) {
      const Trial trial(ours, *chosen[i], inputs, stream);
      try {
        trial.call();
      } catch (const std::runtime_error&) {
        // The measurement meets the failure again, and reports it.
      }
      stream.synchronize();
    }
  };
  std::vector<std::future<void>> workers(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
}

struct Row {
  const Symbol* symbol;
  double bytes;
  Outcome ours;
  Outcome npp;

  [[nodiscard]] double ratio() const { return npp.microseconds / ours.microseconds; }
  [[nodiscard]] double gigabytes_per_second() const { return bytes / ours.microseconds / 1e3; }

  [[nodiscard]] bool differs() const {
    if (!npp_is_right(*symbol)) return false;
    // NPP adds float32 in float32, and rounds an integer root twice.
    const bool single = detail::part_of(symbol->a) == DType::float32 || bits(symbol->result) == 32;
    const double tolerance = is_float(symbol->result)
                                 ? (single ? 1e-3 : 1e-9) * std::abs(ours.value)
                                 : symbol->family == Family::NormDiff_L2;
    return !(std::abs(ours.value - npp.value) <= tolerance && ours.index == npp.index);
  }
  [[nodiscard]] const char* verdict() const {
    return differs() ? "DIFFERENT" : npp_is_right(*symbol) ? "same" : "not compared";
  }
};

void print(const Row& row) {
  std::printf("%-38s %9.1f %9.1f %9.0f %6.2f  %s\n", row.symbol->name, row.ours.microseconds,
              row.npp.microseconds, row.gigabytes_per_second(), row.ratio(), row.verdict());
  if (row.differs()) {
    std::printf("  ours %.17g%+.17gi, index %d; NPP's %.17g%+.17gi, index %d\n",
                row.ours.value.real(), row.ours.value.imag(), row.ours.index, row.npp.value.real(),
                row.npp.value.imag(), row.npp.index);
  }
  std::fflush(stdout);
}

double mean_ratio(const std::vector<Row>& rows) {
  double logarithms = 0;
  for (const Row& row : rows) logarithms += std::log(row.ratio());
  return std::exp(logarithms / static_cast<double>(rows.size()));
}

void print_summary(std::vector<Row> rows) {
  std::printf("\nGeometric mean of %zu ratios: %.3f\n\nThe worst:\n", rows.size(),
              mean_ratio(rows));
  std::sort(rows.begin(), rows.end(),
            [](const Row& x, const Row& y) { return x.ratio() < y.ratio(); });
  std::for_each_n(rows.begin(), std::min<std::size_t>(rows.size(), 10), print);
}

void write_json(const Options& options, const Device& gpu, const std::vector<Row>& rows) {
  std::ofstream file(options.json);
  file << R"({"device": )" << std::quoted(gpu.description()) << R"(, "operand_bytes": )"
       << options.operand_bytes << R"(, "geometric_mean": )" << mean_ratio(rows)
       << R"(, "functions": [)";
  for (const Row& row : rows) {
    file << (&row == rows.data() ? "\n" : ",\n") << R"(  {"name": )"
         << std::quoted(row.symbol->name) << R"(, "lanefold_us": )" << row.ours.microseconds
         << R"(, "npp_us": )" << row.npp.microseconds << R"(, "gb_per_s": )"
         << row.gigabytes_per_second() << R"(, "ratio": )" << row.ratio() << R"(, "results": )"
         << std::quoted(row.verdict()) << "}";
  }
  if (!(file << "\n]}" << std::endl)) throw std::runtime_error("cannot write " + options.json);
}

std::vector<const Symbol*> choose(const std::vector<std::string>& substrings) {
  std::vector<const Symbol*> chosen;
  for (const Symbol& symbol : npp::symbols) {
    const auto named = [&symbol](const std::string& part) {
      return std::string_view(symbol.name).find(part) != std::string_view::npos;
    };
    if (is_core(symbol) &&
        (substrings.empty() || std::any_of(substrings.begin(), substrings.end(), named)))
      chosen.push_back(&symbol);
  }
  if (chosen.empty()) throw std::runtime_error("no function has such a name");
  return chosen;
}

/// Whether every call succeeded and every comparison held.
bool compare_libraries(const Options& options) {
  const std::vector<const Symbol*> chosen = choose(options.substrings);
  const Library ours(LANEFOLD_NPPS_FILE);
  const Library theirs(("libnpps.so." + std::to_string(CUDART_VERSION / 1000)).c_str());
  const Device gpu("cuda");
  require(cudaSetDevice(0));
  const Stream stream(gpu);
  const std::size_t bytes = options.operand_bytes;
  const Inputs inputs{bytes, Operand(stream, bytes, 1), Operand(stream, bytes, 2)};

  const auto start = std::chrono::steady_clock::now();
  compile_kernels(ours, chosen, inputs, gpu);
  const std::chrono::duration<double> compiling = std::chrono::steady_clock::now() - start;
  std::printf("%s; %zu MiB per operand; median of %d runs; first calls took %.1f s\n\n",
              gpu.description().c_str(), bytes >> 20, runs, compiling.count());
  std::printf("%-38s %9s %9s %9s %6s  %s\n", "function", "ours, us", "NPP, us", "our GB/s", "ratio",
              "results");

  std::vector<Row> rows;
  for (const Symbol* symbol : chosen) {
    const std::size_t step = itemsize(symbol->a) + (symbol->takes("b") ? itemsize(symbol->b) : 0);
    Row row{symbol, static_cast<double>(inputs.length(*symbol) * step), {}, {}};
    const char* side = "lanefold";
    try {
      row.ours = Trial(ours, *symbol, inputs, stream).measure();
      side = "NPP";
      row.npp = Trial(theirs, *symbol, inputs, stream).measure();
      print(rows.emplace_back(row));
    } catch (const std::exception& error) {
      std::printf("%-38s FAILED in %s: %s\n", symbol->name, side, error.what());
    }
  }
  if (rows.empty()) return false;
  print_summary(rows);
  if (!options.json.empty()) write_json(options, gpu, rows);
  const auto different = std::count_if(rows.begin(), rows.end(), std::mem_fn(&Row::differs));
  std::printf("\n%zu failed, and %td gave different results.\n", chosen.size() - rows.size(),
              different);
  return rows.size() == chosen.size() && different == 0;
}

/// Nothing if the arguments make no sense.
std::optional<Options> parse(const std::vector<std::string>& arguments) {
  Options options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool has_value = i + 1 < arguments.size();
    if (arguments[i] == "--json" && has_value) {
      options.json = arguments[++i];
    } else if (arguments[i] == "--mib" && has_value) {
      const int mib = std::atoi(arguments[++i].c_str());
      if (mib <= 0) return std::nullopt;
      options.operand_bytes = static_cast<std::size_t>(mib) << 20;
    } else if (arguments[i].starts_with("-")) {
      return std::nullopt;
    } else {
      options.substrings.push_back(arguments[i]);
    }
  }
  return options;
}

}  // namespace
}  // namespace lanefold::bench

int main(int argc, char** argv) {
  try {
    const auto options = lanefold::bench::parse({argv + 1, argv + argc});
    if (options) return lanefold::bench::compare_libraries(*options) ? 0 : 1;
    std::fputs(lanefold::bench::usage, stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanefold_bench_npp: %s\n", error.what());
  }
  return 2;
}
