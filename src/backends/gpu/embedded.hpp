#pragma once

#include <string>
#include <string_view>

namespace lanefold::gpu {

/// The text of a kernel source file that the build embeds, by its path under src/.
std::string_view embedded(std::string_view path);

/// The text of a sink's description, by the name that its row gives.
inline std::string_view description(std::string_view file) {
  return embedded("portable/sinks/" + std::string(file) + ".h");
}

}  // namespace lanefold::gpu
