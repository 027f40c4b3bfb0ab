#include "archive_reports.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "archive_parts.hpp"
#include "record.hpp"

namespace lanefold::cli {
namespace {

/// Sets `measured` in each row to that of its group's blocks, joined.
template <class Row, class Measure>
void measure_rows(std::span<Row* const> rows, const ArchiveParts& parts, const Device& device,
                  std::string_view label, const Measure& measure) {
  std::vector<std::vector<decltype(Row::measured)>> found(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (parts.blocks_in(i) > 1) found[i].resize(parts.blocks_in(i));
  }
  parts.for_each(
      device, label, [&](std::size_t group, std::size_t number, const Block& block, auto arrays) {
        auto own = measure(*rows[group], arrays);
        if (found[group].empty()) {
          rows[group]->measured = own;
          return;
        }
        found[group][number] = tables::placed(own, std::bind_front(&Block::index_in_whole, &block));
      });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!found[i].empty()) rows[i]->measured = tables::joined(found[i]);
  }
}

Record record_of(const tables::Cells& cells) {
  Record record;
  for (const auto& [key, cell] : cells) {
    std::visit([&record, own = key](const auto& value) { record.add(own, value); }, cell);
  }
  return record;
}

/// In JSON, `head` starts the object. The rows are written one by one, as there may be very many.
template <class Table>
void print(Table& table, Record head, std::size_t most_rows, bool as_json, std::ostream& out) {
  if (!as_json) {
    out << head.text() << "\n" << table.text(most_rows);
    return;
  }
  head.add("totals", record_of(table.totals()));
  const std::string start = head.json();
  out << start.substr(0, start.size() - 1) << ", \"arrays\": [";
  const char* separator = "";
  for (const auto& row : table.rows().first(std::min(most_rows, table.rows().size())))
    out << std::exchange(separator, ", ") << record_of(table.cells(row)).json();
  out << "]}\n";
}

[[noreturn]] void refuse_option(const std::string& option, const io::Archive& file) {
  throw Error(ErrorCode::invalid_argument,
              file.path().string() + ": " + option + " takes one array; pick it with FILE:NAME");
}

}  // namespace

void print_description_table(const io::Archive& file, const StatsRequest& request,
                             const Settings& settings, std::string_view separator,
                             std::ostream& out) {
  if (!request.axes.empty()) refuse_option("--axis", file);
  if (request.exact) refuse_option("--exact", file);
  if (request.distribution.bins) refuse_option("--histogram", file);
  const Device device(settings.device);
  tables::Rules rules = request.table.rules;
  rules.quantiles = request.distribution.levels;
  using Table = tables::DescriptionTable;
  Table table(file.entries(), rules);

  std::vector<Table::Row*> rows;
  std::vector<Group> groups;
  for (Table::Row& row : table.rows()) {
    if (!row.is_array()) continue;
    rows.push_back(&row);
    groups.push_back({row.entry});
  }
  const ArchiveParts parts({&file, 1}, std::move(groups));
  measure_rows<Table::Row>(rows, parts, device, "stats",
                           [&](const Table::Row& /*row*/, auto arrays) {
                             return tables::measure(default_stream(device), arrays[0]);
                           });
  for (std::size_t i = 0; i < rows.size() && !rules.quantiles.empty(); ++i) {
    Table::Row& row = *rows[i];
    if (detail::is_pair(row.entry->dtype)) continue;
    row.quantiles = find_distributions(parts.open(i).front(), Channels(row.entry->shape, {}),
                                       {&row.measured, 1}, request.distribution, device)
                        .all.front()
                        .quantiles;
  }
  table.finish();

  Record head;
  head.add("file", std::string_view(file.path().native()));
  out << separator;
  print(table, head, request.table.most_rows, settings.json, out);
}

ExitStatus print_comparison_table(const io::Archive& want, const io::Archive& got,
                                  const CompareRequest& request, const Settings& settings,
                                  std::ostream& out) {
  if (request.diff) refuse_option("--diff", want);
  if (request.peak) refuse_option("--peak", want);
  const Device device(settings.device);
  const tables::Rules& rules = request.table.rules;
  using Table = tables::ComparisonTable;
  Table table(want.entries(), got.entries(), rules);
  if (std::ranges::all_of(table.rows(), [](const Table::Row& row) {
        return row.status == Table::Status::skipped;
      })) {
    throw std::runtime_error(want.path().string() + " and " + got.path().string() +
                             " have no arrays to compare");
  }

  std::vector<Table::Row*> rows;
  std::vector<Group> groups;
  for (Table::Row& row : table.rows()) {
    if (!row.is_pair()) continue;
    rows.push_back(&row);
    groups.push_back({row.want, row.got});
  }
  const std::array files{want, got};
  const ArchiveParts parts(files, std::move(groups));
  measure_rows<Table::Row>(rows, parts, device, "compare", [&](const Table::Row& row, auto arrays) {
    return tables::measure(default_stream(device), arrays[0], arrays[1], row.atol, row.rtol);
  });
  for (std::size_t i = 0; i < rows.size() && !rules.quantiles.empty(); ++i)
    rows[i]->quantiles =
        error_quantiles(parts.open(i), rows[i]->measured.report, rules.quantiles, device);
  table.finish();

  Record head;
  head.add("want", std::string_view(want.path().native()));
  head.add("got", std::string_view(got.path().native()));
  if (settings.json) head.add("ok", Number(table.ok()));
  print(table, head, request.table.most_rows, settings.json, out);
  return table.ok() ? ExitStatus::success : ExitStatus::mismatch;
}

}  // namespace lanefold::cli
