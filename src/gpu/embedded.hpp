#pragma once

#include <string_view>

namespace lanefold::gpu {

/// The text of a kernel source file that the build embeds, by its path under src/.
std::string_view embedded(std::string_view path);

}  // namespace lanefold::gpu
