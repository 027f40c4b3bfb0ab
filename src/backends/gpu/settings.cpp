#include "backends/gpu/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "ir/fail.hpp"

namespace lanefold::gpu {
namespace {

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

bool has_slow_float64(bool by_itself) {
  const std::string_view speed = setting("LANEFOLD_FLOAT64");
  if (speed.empty()) return by_itself;
  if (speed != "slow" && speed != "fast") {
    detail::fail(ErrorCode::invalid_argument, "LANEFOLD_FLOAT64 is \"", speed,
                 "\"; use slow or fast");
  }
  return speed == "slow";
}

std::size_t shared_memory(std::size_t own) {
  const std::string_view text = setting("LANEFOLD_SHARED_MEMORY");
  if (text.empty()) return own;
  unsigned kibibytes = 0;
  const char* end = std::to_address(text.end());
  if (std::from_chars(std::to_address(text.begin()), end, kibibytes).ptr != end || kibibytes < 64) {
    detail::fail(ErrorCode::invalid_argument, "LANEFOLD_SHARED_MEMORY is \"", text,
                 "\"; use a number of KiB, from 64");
  }
  return std::min(own, std::size_t{kibibytes} << 10);
}

}  // namespace lanefold::gpu
