#pragma once

#include <span>
#include <string>
#include <string_view>

namespace lanefold::registry {

/// Such as "a, b or c".
std::string listed(std::span<const std::string_view> items, std::string_view conjunction);

}  // namespace lanefold::registry
