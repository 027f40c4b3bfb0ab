#include "npp/toolkit.hpp"

#include <dlfcn.h>

#include <array>

// Defined in a program that includes lanefold/npps.h.
extern "C" __attribute__((weak, visibility("default"))) char lanefold_npps_header;
// Defined in a program that is linked to this library; see nonshared.cpp.
extern "C" __attribute__((weak, visibility("default"))) int (*lanefold_npps_runtime_version)(int*);

namespace lanefold::npp {
namespace {

bool has_old_runtime() {
  constexpr int first_with_size_t = 12040;
  auto ask = &lanefold_npps_runtime_version != nullptr ? lanefold_npps_runtime_version : nullptr;
  if (ask == nullptr)
    ask = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "cudaRuntimeGetVersion"));
  int version = 0;
  return ask != nullptr && ask(&version) == 0 && version < first_with_size_t;
}

bool has_old_npp() {
  constexpr std::array first_with_size_t{12, 2, 5};
  const auto ask = reinterpret_cast<const int* (*)()>(dlsym(RTLD_DEFAULT, "nppGetLibVersion"));
  if (ask == nullptr) return false;
  const int* version = ask();
  return std::array{version[0], version[1], version[2]} < first_with_size_t;
}

}  // namespace

bool has_int_lengths() {
  static const bool answer =
      &lanefold_npps_header == nullptr && (has_old_npp() || has_old_runtime());
  return answer;
}

}  // namespace lanefold::npp
