// Runs the parts of a pass whose vectors lie across its segments: a row of them at each position.
#pragma once

#include <optional>

#include "backends/cpu/fold/columns.hpp"
#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/fold/row_stack.hpp"
#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/segment_layout.hpp"
#include "backends/cpu/run/stager.hpp"
#include "backends/cpu/run/tile_transposer.hpp"
#include "backends/cpu/scan/column_scan.hpp"
#include "backends/cpu/scan/column_writer.hpp"
#include "backends/cpu/table/tables.hpp"

namespace lanefold::cpu {

class AcrossRunner {
 public:
  /// `pass` has its `segments_last`, and `folder` adds to every fold if the layout is `turned`. All
  /// four outlive it.
  AcrossRunner(const detail::Pass& pass, const SegmentLayout& layout, const Folder& folder,
               const Tables& tables, std::optional<Isa> target);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  [[nodiscard]] std::string method() const { return (stack_ ? stack_ : row_)->body.method(); }
  /// Unless the layout is `turned`, they keep the states, at the start of the memory.
  [[nodiscard]] const Columns& columns() const { return columns_; }

  /// One thread's use of it in one run.
  struct Cursor {
    std::byte* memory;
    const detail::Arguments& arguments;
    const detail::Arguments& staged;
    Body::Cursor row;
    std::optional<Body::Cursor> stack;
  };
  [[nodiscard]] Cursor begin(std::byte* memory, const detail::Arguments& arguments) const;
  /// `states` are used only if the layout is `turned`.
  void run(Cursor& cursor, const Part& part, FoldState* states, Tables::ThreadCounts& counts) const;

 private:
  /// A body for some positions at once.
  struct Rows {
    Rows(const detail::Pass& given, std::optional<RowStack> stacking, Readers readers,
         bool in_columns, const Tiling& tiling, std::optional<Isa> target);
    [[nodiscard]] std::size_t memory_bytes() const;
    /// The arguments of `body`, which may be the given ones.
    const detail::Arguments& point(std::byte* memory, const detail::Arguments& arguments) const;
    void point(std::byte* memory, detail::Arguments&& arguments) const = delete;
    [[nodiscard]] Body::Cursor begin(std::byte* memory, const detail::Arguments& arguments) const;

    std::optional<RowStack> stack;
    const detail::Pass& pass;
    Body body;
    std::size_t home = 0;
  };

  [[nodiscard]] std::optional<Rows> rows_of(std::int64_t count, const Tables& tables,
                                            std::optional<Isa> target) const;
  [[nodiscard]] std::int64_t lanes_at(const Part& part, std::int64_t position) const;
  template <class Take, class Stored>
  void run_row(const Rows& rows, Body::Cursor& cursor, const Part& part, std::int64_t position,
               const Take& take, const Stored& stored) const;
  /// Transposes the operands, from this position of the part on.
  void stage(Cursor& cursor, const Part& part, std::int64_t position) const;
  void run_turned(Cursor& cursor, const Part& part, FoldState* states,
                  Tables::ThreadCounts& counts) const;
  void run_columns(Cursor& cursor, const Part& part, Tables::ThreadCounts& counts) const;

  const detail::Pass& pass_;
  const SegmentLayout& layout_;
  const Folder& folder_;
  std::optional<Stager> stager_;
  std::int64_t stacked_rows_;
  std::optional<Rows> row_;
  std::optional<Rows> stack_;
  Columns columns_;
  std::optional<ColumnScan> scan_;
  std::vector<std::pair<ColumnWriter, std::size_t>> writers_;  ///< of the scan, with their homes
  std::optional<TileTransposer> transposer_;
  std::size_t stager_home_ = 0;
  std::size_t memory_bytes_ = 0;
};

}  // namespace lanefold::cpu
