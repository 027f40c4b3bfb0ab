// Going through JSON within stated limits, without building all of it in memory.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/archive/archives.hpp"

namespace lanefold::io {

using Json = nlohmann::json;

/// Refuses JSON of this many bytes if that is too many. `what` says what it is.
inline void check_json_size(std::uint64_t bytes, const std::string& what) {
  if (bytes <= longest_json) return;
  refuse(what + " has " + std::to_string(bytes) + " bytes, over the limit of " +
         std::to_string(longest_json));
}

/// The keys that lead to a value. That of a list's element is empty.
using JsonPath = std::span<const std::string>;

/// Calls `visit(path, value)` for each value in turn. An object or a list is given as an empty one,
/// before its members.
template <class Visit>
class JsonWalker {
 public:
  JsonWalker(std::string what, const Visit& visit) : what_(std::move(what)), visit_(visit) {}

  void walk(std::string_view text) { Json::sax_parse(text, this); }

  // What the parser calls.
  bool null() { return give(nullptr); }
  bool boolean(bool value) { return give(value); }
  bool number_integer(std::int64_t value) { return give(value); }
  bool number_unsigned(std::uint64_t value) { return give(value); }
  bool number_float(double value, const std::string& /*text*/) { return give(value); }
  bool string(const std::string& value) { return give(value); }
  bool binary(Json::binary_t& /*value*/) { return true; }
  bool start_object(std::size_t /*size*/) { return enter(object_); }
  bool start_array(std::size_t /*size*/) { return enter(list_); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }
  bool key(std::string& name) {
    path_.back() = name;
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*e*/) {
    refuse("damaged " + what_ + ": it stops being JSON at its byte " + std::to_string(position) +
           (path_.empty() ? "" : ", in or after " + in_quotes(path_.front())));
  }

 private:
  bool give(const Json& value) {
    visit_(JsonPath(path_), value);
    return true;
  }
  bool enter(const Json& empty) {
    if (std::ssize(path_) == deepest_nesting)
      refuse("its " + what_ + " is nested more than " + std::to_string(deepest_nesting) + " deep");
    give(empty);
    path_.emplace_back();
    return true;
  }
  bool leave() {
    path_.pop_back();
    return true;
  }

  std::string what_;
  const Visit& visit_;
  std::vector<std::string> path_;
  Json object_ = Json::object();
  Json list_ = Json::array();
};

}  // namespace lanefold::io
