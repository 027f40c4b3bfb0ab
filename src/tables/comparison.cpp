#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "ir/fail.hpp"
#include "lanefold/tables.hpp"
#include "tables/names.hpp"
#include "tables/numbers.hpp"
#include "tables/text.hpp"

namespace lanefold::tables {
namespace {

using Kind = ArrayEntry::Kind;
using Row = ComparisonTable::Row;
using Status = ComparisonTable::Status;

constexpr std::size_t most_cells = 32;

std::string name_of(Status status) {
  constexpr std::array names{"only_in_want", "only_in_got", "shape_mismatch", "unread",
                             "mismatch",     "match",       "skipped"};
  return names.at(static_cast<std::size_t>(status));
}

bool is(const ArrayEntry* entry, Kind kind) { return entry != nullptr && entry->kind == kind; }

/// A pair counts as a mismatch until it has been measured.
Status status_of(const Row& row) {
  const bool in_want = row.want != nullptr && row.want->kind != Kind::skipped;
  const bool in_got = row.got != nullptr && row.got->kind != Kind::skipped;
  if (in_want != in_got) return in_want ? Status::only_in_want : Status::only_in_got;
  if (!in_want) return Status::skipped;
  if (is(row.want, Kind::unread) || is(row.got, Kind::unread)) return Status::unread;
  return row.want->shape == row.got->shape ? Status::mismatch : Status::shape_mismatch;
}

/// Why an entry is no array; empty if neither side has such a one.
std::string reason_of(const Row& row) {
  const auto of = [](const ArrayEntry* entry) { return entry != nullptr ? entry->reason : ""; };
  std::string want = of(row.want);
  const std::string got = of(row.got);
  if (want == got) return want;
  return (want.empty() ? "" : "in want, " + want + (got.empty() ? "" : "; ")) +
         (got.empty() ? "" : "in got, " + got);
}

/// What is shown of a row that has no figures.
std::string remark_on(const Row& row) {
  std::string remark;
  for (const ArrayEntry* entry : {row.want, row.got}) {
    if (!is(entry, Kind::array)) continue;
    remark += (remark.empty() ? "" : " against ") + to_string(entry->shape) + " ";
    remark += name(entry->dtype);
  }
  const std::string reason = reason_of(row);
  return remark + (remark.empty() || reason.empty() ? "" : "; ") + reason;
}

/// What orders the rows of one status. Within the tolerances, that is the largest error of all.
Number badness_of(const Row& row) {
  return row.measured.worst ? row.measured.worst->error : row.measured.report.max_error();
}

}  // namespace

ComparisonTable::ComparisonTable(std::span<const ArrayEntry> want, std::span<const ArrayEntry> got,
                                 const Rules& rules)
    : quantile_keys_(quantile_keys(rules)) {
  NameFilter filter(rules);
  std::unordered_map<std::string, std::size_t> places;
  rows_.reserve(std::max(want.size(), got.size()));
  places.reserve(rows_.capacity());
  const auto add = [&](const std::string& name, const ArrayEntry& entry, auto side) {
    if (!filter.keeps(name)) return;
    const auto [place, is_new] = places.emplace(name, rows_.size());
    if (is_new) rows_.push_back({name});
    if (const ArrayEntry* other = std::exchange(rows_[place->second].*side, &entry)) {
      detail::fail(ErrorCode::invalid_argument, "'", detail::printable(other->name), "' and '",
                   detail::printable(entry.name), "' would both have the name '",
                   detail::printable(name), "'");
    }
  };
  for (const ArrayEntry& entry : want) add(entry.name, entry, &Row::want);
  for (const ArrayEntry& entry : got) add(renamed(entry.name, rules), entry, &Row::got);
  filter.check_used();
  for (Row& row : rows_) {
    row.status = status_of(row);
    row.atol = tolerance_for(row.name, rules.atol);
    row.rtol = tolerance_for(row.name, rules.rtol);
  }
}

void ComparisonTable::finish() {
  std::vector<Measurement> parts;
  parts.reserve(rows_.size());
  for (Row& row : rows_) {
    if (row.is_pair()) parts.push_back(row.measured);
    if (row.is_pair() && row.measured.report.ok()) row.status = Status::match;
    mismatched_ += row.status < Status::match;
    skipped_ += row.status == Status::skipped;
  }
  all_ = joined(parts).report;

  // A row is large, so the order is found first, and each row is then swapped into its place.
  std::vector<std::tuple<Status, Wide, std::size_t>> order;
  order.reserve(rows_.size());
  for (const Row& row : rows_) order.emplace_back(row.status, -wide(badness_of(row)), order.size());
  std::ranges::sort(order);
  std::vector<std::size_t> places(rows_.size());
  for (std::size_t i = 0; i < order.size(); ++i) places[std::get<std::size_t>(order[i])] = i;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    while (places[i] != i) {
      std::swap(rows_[i], rows_[places[i]]);
      std::swap(places[i], places[places[i]]);
    }
  }
}

Cells ComparisonTable::cells(const Row& row) const {
  const auto shape = [](const ArrayEntry* x) { return is(x, Kind::array) ? x->shape : Cell(); };
  const auto type = [](const ArrayEntry* x) {
    return is(x, Kind::array) ? std::string(name(x->dtype)) : Cell();
  };
  const std::string reason = reason_of(row);
  Cells cells{{"name", row.name},
              {"status", name_of(row.status)},
              {"ok", Number(row.status >= Status::match)},
              {"shape", shape(row.want)},
              {"got_shape", shape(row.got)},
              {"dtype", type(row.want)},
              {"got_dtype", type(row.got)},
              {"atol", Number(row.atol)},
              {"rtol", Number(row.rtol)}};
  cells.reserve(most_cells + quantile_keys_.size());
  add_fields(cells, row.measured.report, row.is_pair(), {"ok"});
  const std::optional<Worst>& worst = row.measured.worst;
  cells.emplace_back("worst_position", worst ? position_of(worst->index, row.want->shape) : Cell());
  cells.emplace_back("worst_want", worst ? worst->want : Cell());
  cells.emplace_back("worst_got", worst ? worst->got : Cell());
  cells.emplace_back("worst_error", worst ? worst->error : Cell());
  add_quantiles(cells, quantile_keys_, row.quantiles);
  cells.emplace_back("reason", reason.empty() ? Cell() : reason);
  return cells;
}

Cells ComparisonTable::totals() const {
  Cells cells{{"ok", Number(ok())},
              {"arrays", Number(std::ssize(rows_) - skipped_)},
              {"mismatched_arrays", Number(mismatched_)},
              {"skipped", Number(skipped_)}};
  add_fields(cells, all_, true, {"ok", "first_mismatch", "max_error_index"});
  return cells;
}

std::string ComparisonTable::text(std::size_t most_rows) const {
  Columns columns({"name", "status", "shape", "dtype", "mismatches", "worst_position", "max_error",
                   "max_ulp_error", "rmse", "snr_db", "cosine"},
                  quantile_keys_);
  for (const Row& row : std::span(rows_).first(std::min(most_rows, rows_.size()))) {
    Cells own = cells(row);
    if (row.is_pair() && row.want->dtype != row.got->dtype) {
      std::get<std::string>(std::ranges::find(own, "dtype", &Cells::value_type::first)->second) +=
          "/" + std::string(name(row.got->dtype));
    }
    columns.add(own, row.is_pair() ? "" : remark_on(row), 2);
  }
  columns.add_omission(rows_.size(), most_rows);
  // The totals of nothing would look like those of a perfect match.
  if (all_.count() > 0) {
    Cells last = totals();
    last.emplace_back("name", "total of " + counted(all_.count(), "element"));
    columns.add_line("");
    columns.add(last);
  }
  return columns.text() + "\n" + verdict();
}

std::string ComparisonTable::verdict() const {
  std::string text = (ok() ? "MATCH: " : "MISMATCH: ") + std::to_string(mismatched_) + " of " +
                     counted(std::ssize(rows_) - skipped_, "array") +
                     (mismatched_ == 1 ? " differs" : " differ");
  const auto first = std::ranges::find_if(rows_, &Row::is_pair);
  const auto unpaired = std::min<std::int64_t>(first - rows_.begin(), mismatched_);
  if (unpaired > 0) text += "; " + std::to_string(unpaired) + " could not be compared";
  if (skipped_ > 0) text += "; " + std::to_string(skipped_) + " more skipped";
  if (first == rows_.end() || !first->measured.worst) return text + "\n";
  const Worst& worst = *first->measured.worst;
  return text + "; the worst element:\n  " + detail::printable(first->name) + " at " +
         to_string(position_of(worst.index, first->want->shape)) + ": want " +
         to_string(worst.want) + ", got " + to_string(worst.got) + ", error " +
         to_string(worst.error) + "\n";
}

}  // namespace lanefold::tables
