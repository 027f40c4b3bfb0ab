// NVRTC, loaded at run time. It needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "backends/gpu/generator.hpp"

namespace lanefold::cuda {

inline constexpr gpu::Dialect dialect{
    "backends/cuda/prelude.cuh",     "backends/cuda/merge.cuh",
    "backends/cuda/row_merge.cuh",   "backends/cuda/subgroup_scan.cuh",
    "backends/cuda/digit_match.cuh", {"backends/cuda/look_back.cuh", "backends/cuda/prefix.cuh"}};

class Compiler {
 public:
  /// Loads that file of NVRTC's, or throws. nvrtc_search.hpp finds one for a GPU.
  explicit Compiler(const std::string& file);

  [[nodiscard]] std::string name() const;
  /// 13000 for 13.0, as the driver counts.
  [[nodiscard]] int version() const { return 1000 * major_ + 10 * minor_; }
  [[nodiscard]] bool knows(int capability) const;
  /// Those that it makes machine code for, in rising order.
  [[nodiscard]] const std::vector<int>& capabilities() const { return capabilities_; }
  /// Whether a kernel's parameters may have more than 4 KiB.
  [[nodiscard]] bool takes_large_parameters() const { return version() >= 12010; }
  /// Its version and the options for a GPU of this compute capability: 90 for 9.0.
  [[nodiscard]] std::string identity(int capability) const;
  /// Machine code; or PTX, for a GPU that is newer than the compiler. It must not be older.
  [[nodiscard]] std::string compile(const std::string& source, int capability) const;

 private:
  [[nodiscard]] std::vector<std::string> options(int capability) const;

  using Program = void*;
  struct Product {
    int (*size)(Program, std::size_t*);
    int (*bytes)(Program, char*);
    [[nodiscard]] std::string of(Program program) const;
  };

  int (*create_)(Program*, const char*, const char*, int, const char* const*, const char* const*);
  int (*compile_)(Program, int, const char* const*);
  int (*destroy_)(Program*);
  Product log_;
  Product machine_code_;
  Product ptx_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> capabilities_;
};

}  // namespace lanefold::cuda
