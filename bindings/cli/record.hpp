#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lanefold/array.hpp"

namespace lanefold::cli {

/// The elements of an array on the CPU, in nested brackets, with a line for each row.
std::string text_of(const AnyArray& array);

/// With a space or an escape for each control character, which names and damaged headers can hold.
std::string one_line(std::string text);

/// Named values in order, to be shown as text or as a JSON object.
class Record {
 public:
  void add(std::string_view key, const Number& number);
  void add(std::string_view key, const Shape& shape);
  void add(std::string_view key, std::string_view words);
  void add(std::string_view key, const std::string& words) { add(key, std::string_view(words)); }
  /// JSON's null.
  void add(std::string_view key, std::monostate nothing);
  /// The elements of an array on the CPU.
  void add(std::string_view key, const AnyArray& array);
  void add(std::string_view key, const Record& record);
  void add(std::string_view key, const std::vector<Record>& records);
  /// Adds each value of `other`.
  void append(const Record& other);

  /// One aligned line per value.
  [[nodiscard]] std::string text() const;
  /// Aligned columns, with a line of keys and a line for each record. All have the same keys.
  static std::string table(const std::vector<Record>& records);
  /// One line, with no newline. Integers keep every digit, a complex number is [re, im], and NaN
  /// and the infinities are the strings "NaN", "Infinity" and "-Infinity".
  [[nodiscard]] std::string json() const;

 private:
  struct Field {
    std::string key;
    std::string text;
    std::string json;
  };
  std::vector<Field> fields_;
};

}  // namespace lanefold::cli
