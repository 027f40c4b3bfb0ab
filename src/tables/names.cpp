#include "tables/names.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "ir/fail.hpp"

namespace lanefold::tables {
namespace {

using detail::fail;

bool matches(const std::string& pattern, const std::string& name) {
  if (pattern == "*" || pattern == name) return true;
  if (name.find('\0') == name.npos) return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  // Otherwise the name would seem to end there.
  std::string whole = name;
  std::ranges::replace(whole, '\0', '\1');
  return fnmatch(pattern.c_str(), whole.c_str(), 0) == 0;
}

std::string replaced(const std::string& name, std::string_view from, const std::string& to) {
  const bool at_start = from.starts_with('^');
  if (at_start) from.remove_prefix(1);
  const bool at_end = from.ends_with('$');
  if (at_end) from.remove_suffix(1);
  if (at_start && at_end) return name == from ? to : name;
  if (at_start) return name.starts_with(from) ? to + name.substr(from.size()) : name;
  if (at_end) return name.ends_with(from) ? name.substr(0, name.size() - from.size()) + to : name;
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = name.find(from, done)) != name.npos; done = at + from.size())
    result.append(name, done, at - done).append(to);
  return result.append(name, done);
}

}  // namespace

NameFilter::NameFilter(const Rules& rules) : rules_(rules) {
  for (const std::string& pattern : rules.include) unused_.emplace_back("include", pattern);
  for (const auto& [option, given] : {std::pair{"atol", &rules.atol}, {"rtol", &rules.rtol}}) {
    for (const auto& [pattern, tolerance] : *given) {
      if (pattern != "*") unused_.emplace_back(option, pattern);
    }
  }
  for (const auto& [from, to] : rules.rename) {
    if (from.empty()) fail(ErrorCode::invalid_argument, "rename: the text to replace is empty");
  }
  for (const auto& [pattern, atol] : rules.atol) {
    if (!(atol >= 0))
      fail(ErrorCode::invalid_argument, "atol is ", Number(atol), ", not 0 or more");
  }
  for (const auto& [pattern, rtol] : rules.rtol) {
    if (!(rtol >= 0) || std::isinf(rtol))
      fail(ErrorCode::invalid_argument, "rtol is ", Number(rtol), ", not finite and 0 or more");
  }
  for (const double level : rules.quantiles) {
    if (!(level >= 0 && level <= 1))
      fail(ErrorCode::invalid_argument, "the quantile ", Number(level), " is not from 0 to 1");
  }
}

bool NameFilter::keeps(const std::string& name) {
  const auto fits = [&name](const std::string& pattern) { return matches(pattern, name); };
  std::erase_if(unused_, [&fits](const auto& each) { return fits(each.second); });
  return (rules_.include.empty() || std::ranges::any_of(rules_.include, fits)) &&
         std::ranges::none_of(rules_.exclude, fits);
}

void NameFilter::check_used() const {
  if (unused_.empty()) return;
  const auto& [option, pattern] = unused_.front();
  fail(ErrorCode::invalid_argument, option, ": no name matches '", detail::printable(pattern),
       "'; a pattern must match the whole name");
}

std::string renamed(std::string name, const Rules& rules) {
  for (const auto& [from, to] : rules.rename) name = replaced(name, from, to);
  return name;
}

double tolerance_for(const std::string& name,
                     std::span<const std::pair<std::string, double>> rules) {
  for (const auto& [pattern, tolerance] : rules) {
    if (matches(pattern, name)) return tolerance;
  }
  return 0;
}

std::vector<std::string> quantile_keys(const Rules& rules) {
  std::vector<std::string> keys;
  keys.reserve(rules.quantiles.size());
  for (const double level : rules.quantiles) keys.push_back("q" + to_string(Number(level)));
  return keys;
}

}  // namespace lanefold::tables
