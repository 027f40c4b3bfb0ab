#include "backends/gpu/embedded.hpp"

#include <initializer_list>
#include <utility>

#include "ir/fail.hpp"

namespace lanefold::gpu {

std::string_view embedded(std::string_view path) {
  static const std::initializer_list<std::pair<std::string_view, std::string_view>> files{
#include "embedded_files.inc"
  };
  for (const auto& [name, text] : files) {
    if (name == path) return text;
  }
  detail::fail(ErrorCode::compilation, "the build did not embed ", path);
}

}  // namespace lanefold::gpu
