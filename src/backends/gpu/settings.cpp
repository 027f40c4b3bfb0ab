#include "backends/gpu/settings.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "ir/fail.hpp"

namespace lanefold::gpu {
namespace {

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::optional<bool> chooses_first(const char* variable, std::string_view first,
                                  std::string_view second) {
  const std::string_view word = setting(variable);
  if (word.empty()) return std::nullopt;
  if (word != first && word != second) {
    detail::fail(ErrorCode::invalid_argument, variable, " is \"", word, "\"; use ", first, " or ",
                 second);
  }
  return word == first;
}

bool has_slow_float64(bool by_itself) {
  return chooses_first("LANEFOLD_FLOAT64", "slow", "fast").value_or(by_itself);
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
