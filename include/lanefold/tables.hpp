// Reports on many named arrays: a row for each name, and totals. A table decides which arrays
// belong together and how their figures add up. Its user reads the arrays, whole or in parts, and
// fills the rows.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lanefold/array.hpp"
#include "lanefold/entries.hpp"
#include "lanefold/reports.hpp"

namespace lanefold::tables {

/// A pattern is a name, or has the shell's `*`, `?` and `[...]`. A `*` also matches `.` and `/`.
struct Rules {
  /// If there are any, only names that match one get a row. It is an error if one matches no name.
  std::vector<std::string> include{};
  std::vector<std::string> exclude{};
  /// In the names of `got`, each first text is replaced by the second, in turn and before anything
  /// else. `^` ties it to the start of the name, and `$` to the end.
  std::vector<std::pair<std::string, std::string>> rename{};
  /// The first pattern that matches a name gives its tolerance, which is otherwise 0.
  std::vector<std::pair<std::string, double>> atol{};
  std::vector<std::pair<std::string, double>> rtol{};
  /// Levels from 0 to 1, each of which adds a column.
  std::vector<double> quantiles{};
};

/// Every row of a table has the same keys, and `std::monostate` where one does not apply.
using Cell = std::variant<std::monostate, Number, std::string, Dims>;
using Cells = std::vector<std::pair<std::string_view, Cell>>;

/// The mismatch with the largest error, or the first of those.
struct Worst {
  std::int64_t index;
  Number want;
  Number got;
  Number error;
};

struct Measurement {
  Comparison report;
  std::optional<Worst> worst;
};

/// `compare`, of the elements where `mask` is not zero. It reads the arrays again only if the
/// largest error is within its tolerance and several others are not.
LANEFOLD_API Measurement measure(const Stream& stream, const AnyArray& want, const AnyArray& got,
                                 double atol, double rtol, const std::optional<AnyExpr>& mask = {});
/// `describe`, in the same way.
LANEFOLD_API Description measure(const Stream& stream, const AnyArray& x,
                                 const std::optional<AnyExpr>& mask = {});

/// abs(got - want) in float64, by the rules of `compare` for what is not finite.
LANEFOLD_API AnyExpr errors(const AnyExpr& want, const AnyExpr& got);

/// The figures of a part of an array, with each flat index changed to its place in the whole.
using Place = std::function<std::int64_t(std::int64_t)>;
LANEFOLD_API Measurement placed(Measurement part, const Place& place);
LANEFOLD_API Description placed(const Description& part, const Place& place);

/// The figures of all the parts together. Ties go to the lowest index.
LANEFOLD_API Measurement joined(std::span<const Measurement> parts);
LANEFOLD_API Description joined(std::span<const Description> parts);

/// The index along each axis of the element with a flat index.
LANEFOLD_API Dims position_of(std::int64_t index, const Shape& shape);
/// A view of one element, with no axes.
LANEFOLD_API AnyArray element_at(AnyArray array, const Dims& position);

inline std::int64_t finite_count(const Description& report) {
  return report.count() - report.nan_count() - report.inf_count();
}

/// The entries must outlive it.
class LANEFOLD_API ComparisonTable {
 public:
  /// In the order of the rows, which is worst first.
  enum class Status { only_in_want, only_in_got, shape_mismatch, unread, mismatch, match, skipped };

  struct Row {
    /// Whether both sides have an array of one shape, for the table's user to measure.
    [[nodiscard]] bool is_pair() const {
      return status == Status::mismatch || status == Status::match;
    }

    std::string name;
    const ArrayEntry* want = nullptr;
    const ArrayEntry* got = nullptr;
    Status status = Status::mismatch;
    double atol = 0;
    double rtol = 0;
    Measurement measured{};
    std::vector<Number> quantiles{};  ///< of the `errors`
  };

  ComparisonTable(std::span<const ArrayEntry> want, std::span<const ArrayEntry> got,
                  const Rules& rules);

  [[nodiscard]] std::span<Row> rows() { return rows_; }
  /// Call it once, when each pair has been measured. It sorts the rows, and what follows needs it.
  void finish();

  [[nodiscard]] bool ok() const { return mismatched_ == 0; }
  [[nodiscard]] Cells cells(const Row& row) const;
  [[nodiscard]] Cells totals() const;
  /// Aligned columns for up to this many rows, then the totals and a verdict.
  [[nodiscard]] std::string text(std::size_t most_rows = SIZE_MAX) const;

 private:
  [[nodiscard]] std::string verdict() const;

  std::vector<Row> rows_;
  std::vector<std::string> quantile_keys_;
  Comparison all_;
  std::int64_t mismatched_ = 0;
  std::int64_t skipped_ = 0;
};

/// The same for `describe`, with the rows in the order of the entries.
class LANEFOLD_API DescriptionTable {
 public:
  struct Row {
    [[nodiscard]] bool is_array() const { return entry->kind == ArrayEntry::Kind::array; }

    const ArrayEntry* entry;
    Description measured{};
    std::vector<Number> quantiles{};  ///< of the finite elements; none if they are complex
  };

  DescriptionTable(std::span<const ArrayEntry> entries, const Rules& rules);

  [[nodiscard]] std::span<Row> rows() { return rows_; }
  void finish();

  [[nodiscard]] Cells cells(const Row& row) const;
  [[nodiscard]] Cells totals() const;
  [[nodiscard]] std::string text(std::size_t most_rows = SIZE_MAX) const;

 private:
  std::vector<Row> rows_;
  std::vector<std::string> quantile_keys_;
  Description all_;
  std::int64_t arrays_ = 0;
};

}  // namespace lanefold::tables
