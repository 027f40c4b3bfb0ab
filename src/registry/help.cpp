// A function, described for people.
#include "registry/help.hpp"

#include "ir/fail.hpp"
#include "lanefold/registry.hpp"

namespace lanefold::registry {
namespace {

using detail::join;

/// `text` in short lines, of which all but the first start with `indent`.
std::string wrapped(std::string_view text, std::string_view indent = "") {
  constexpr std::size_t width = 88;
  std::string lines;
  while (text.size() > width) {
    const std::size_t end = text.rfind(' ', width);
    if (end == std::string_view::npos) break;
    lines += join(text.substr(0, end), "\n", indent);
    text.remove_prefix(end + 1);
  }
  return lines.append(text);
}

}  // namespace

std::string listed(std::span<const std::string_view> items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 < items.size() ? ", " : join(" ", conjunction, " ");
    text += items[i];
  }
  return text;
}

std::string signature(const Function& function) {
  std::string text;
  Passing before = Passing::by_place;
  for (const Parameter& parameter : function.parameters) {
    if (!text.empty()) text += ", ";
    if (parameter.passing == Passing::by_name && before != Passing::by_name) text += "*, ";
    text += parameter.name;
    if (!parameter.is_required()) text += join("=", parameter.fallback);
    before = parameter.passing;
  }
  return join(function.name, "(", text, ")");
}

std::string explanation(const Parameter& parameter) {
  if (!parameter.option || words(*parameter.option).empty()) return std::string(parameter.summary);
  return join(parameter.summary, ": ", listed(words(*parameter.option), "or"));
}

std::string help(const Function& function) {
  std::string text = wrapped(join(function.summary, "."));
  if (!function.details.empty()) text += "\n" + wrapped(function.details);
  if (!function.restriction.empty())
    text +=
        "\n" + wrapped(join("To avoid a mix-up with NumPy's meaning, ", function.restriction, "."));
  if (!function.results.empty()) text += "\nIt gives " + listed(function.results, "and") + ".";
  std::string_view gap = "\n\n";
  for (const Parameter& parameter : function.parameters) {
    if (parameter.summary.empty()) continue;
    text += join(gap, wrapped(join(parameter.name, ": ", explanation(parameter), "."), "    "));
    gap = "\n";
  }
  return text;
}

}  // namespace lanefold::registry
