// What the two kinds of table share: their cells, and their look on a terminal.
#pragma once

#include <algorithm>

#include "lanefold/tables.hpp"

namespace lanefold::tables {

/// Adds a report's fields, which are blank unless `is_known`.
template <class Report>
void add_fields(Cells& cells, const Report& report, bool is_known,
                std::initializer_list<std::string_view> left_out = {}) {
  report.for_each_field([&](std::string_view key, const Number& value) {
    if (std::ranges::count(left_out, key) == 0) cells.emplace_back(key, is_known ? value : Cell());
  });
}

void add_quantiles(Cells& cells, std::span<const std::string> keys, std::span<const Number> values);

/// Such as "3 arrays".
std::string counted(std::int64_t count, std::string_view noun);

/// Text in aligned columns.
class Columns {
 public:
  /// They show the cells with these keys.
  Columns(std::vector<std::string_view> keys, std::span<const std::string> more_keys);

  /// A key that `cells` lacks is blank. A `remark` takes the place of all but the first `kept`.
  void add(const Cells& cells, const std::string& remark = "", std::size_t kept = 0);
  /// A line that belongs to no column.
  void add_line(std::string line) { lines_.push_back({std::move(line)}); }
  /// Says how many rows of a table are not shown, if any.
  void add_omission(std::size_t rows, std::size_t most_rows);

  [[nodiscard]] std::string text() const;

 private:
  std::vector<std::string_view> keys_;
  /// The last of a line's cells may run on, and sets no width.
  std::vector<std::vector<std::string>> lines_;
};

}  // namespace lanefold::tables
