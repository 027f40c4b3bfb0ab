// The two ends of a sliding pass: its body over the elements, and its epilogue over the windows.
//
// The lines are taken as one table. Those that lie side by side are its columns, and the others
// follow each other down its positions. A window that would span two of those has no result.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "backends/cpu/run/body.hpp"
#include "backends/cpu/windows/level.hpp"
#include "planner/sliding.hpp"

namespace lanefold::cpu {

/// The body alone, with each element of a line once.
detail::Pass over_lines(const detail::Pass& pass, const detail::Sliding& sliding);

class Lines {
 public:
  Lines(const detail::Pass& pass, const detail::Sliding& sliding, std::optional<Isa> target);
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;

  [[nodiscard]] std::int64_t positions() const { return positions_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  /// Its flat indices are those of the table.
  [[nodiscard]] const Body& body() const { return body_; }

  /// Whether a window with a result starts at one of these positions.
  [[nodiscard]] bool has_results(std::int64_t first, std::int64_t end) const {
    return windows_before(first) < windows_before(end);
  }

  [[nodiscard]] std::size_t epilogue_bytes() const;
  void begin_epilogue(std::byte* memory, const detail::Arguments& arguments) const;

  /// Results that are evenly spaced among those of every start in a tile.
  struct Run {
    std::int64_t done;  ///< the results before it, in the epilogue's tile
    std::int64_t count;
    std::int64_t place;  ///< these two are in the order of the windows' tile
    std::int64_t step;
  };
  using Read =
      std::function<void(const detail::Instruction& result, std::span<const Run>, std::byte* out)>;
  /// The most results that a `Read` is asked for.
  static constexpr std::size_t longest_read = 512;

  /// Runs the epilogue of the windows that start in the tile, whose positions are from `first` to
  /// `end`.
  void finish(std::byte* memory, const detail::Arguments& arguments, const WindowTile& tile,
              std::int64_t first, std::int64_t end, const Read& read) const;

 private:
  [[nodiscard]] std::int64_t windows_before(std::int64_t position) const;

  detail::Pass pass_;
  detail::Sliding sliding_;
  Shape segment_shape_;
  std::int64_t columns_;
  std::int64_t positions_;
  Body body_;
  detail::Pass shortened_;              ///< see `shorten_integers`
  TileProgram epilogue_;                ///< of that
  std::optional<TileProgram> careful_;  ///< for the tiles that it gives up; its memory comes next
};

}  // namespace lanefold::cpu
