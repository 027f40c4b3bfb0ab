#include <unordered_set>

#include "ir/fail.hpp"
#include "lanefold/tables.hpp"
#include "tables/names.hpp"
#include "tables/text.hpp"

namespace lanefold::tables {
namespace {

std::string status_of(const ArrayEntry& entry) {
  if (entry.kind == ArrayEntry::Kind::array) return "read";
  return entry.kind == ArrayEntry::Kind::skipped ? "skipped" : "unread";
}

}  // namespace

DescriptionTable::DescriptionTable(std::span<const ArrayEntry> entries, const Rules& rules)
    : quantile_keys_(quantile_keys(rules)) {
  NameFilter filter(rules);
  std::unordered_set<std::string_view> names;
  for (const ArrayEntry& entry : entries) {
    if (!filter.keeps(entry.name)) continue;
    if (!names.insert(entry.name).second) {
      detail::fail(ErrorCode::invalid_argument, "two entries would both have the name '",
                   detail::printable(entry.name), "'");
    }
    rows_.push_back({&entry});
  }
  filter.check_used();
}

void DescriptionTable::finish() {
  std::vector<Description> parts;
  for (const Row& row : rows_) {
    if (row.is_array()) parts.push_back(row.measured);
  }
  arrays_ = std::ssize(parts);
  all_ = joined(parts);
}

Cells DescriptionTable::cells(const Row& row) const {
  const ArrayEntry& entry = *row.entry;
  Cells cells{{"name", entry.name},
              {"status", status_of(entry)},
              {"shape", row.is_array() ? entry.shape : Cell()},
              {"dtype", row.is_array() ? std::string(name(entry.dtype)) : Cell()}};
  add_fields(cells, row.measured, row.is_array());
  add_quantiles(cells, quantile_keys_, row.quantiles);
  cells.emplace_back("reason", row.is_array() ? Cell() : entry.reason);
  return cells;
}

Cells DescriptionTable::totals() const {
  Cells cells{{"arrays", Number(arrays_)}, {"skipped", Number(std::ssize(rows_) - arrays_)}};
  add_fields(cells, all_, true, {"argmin", "argmax"});
  return cells;
}

std::string DescriptionTable::text(std::size_t most_rows) const {
  Columns columns({"name", "shape", "dtype", "count", "nan_count", "inf_count", "min", "max",
                   "mean", "stddev", "norm_l2"},
                  quantile_keys_);
  for (const Row& row : std::span(rows_).first(std::min(most_rows, rows_.size())))
    columns.add(cells(row), row.is_array() ? "" : status_of(*row.entry) + ": " + row.entry->reason,
                1);
  columns.add_omission(rows_.size(), most_rows);
  Cells last = totals();
  last.emplace_back("name", "total of " + counted(arrays_, "array"));
  columns.add_line("");
  columns.add(last);
  return columns.text();
}

}  // namespace lanefold::tables
