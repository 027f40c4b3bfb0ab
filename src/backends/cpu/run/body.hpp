// A pass's body in its forms, from the quickest to the one that is always right. Each tile goes to
// the first form that can take it, so rare values slow only their own tiles.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "backends/cpu/fold/fold_reductions.hpp"
#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/run/tile_program.hpp"
#include "backends/cpu/threads.hpp"

namespace lanefold::cpu {

class Body {
 public:
  /// Unless it `folds`, `readers` has the folds' terms too, and the caller adds those.
  Body(const detail::Pass& pass, bool folds, Readers readers, const Tiling& tiling,
       std::optional<Isa> target);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  /// How most tiles are computed, for `explain`.
  [[nodiscard]] std::string method() const;

  /// One thread's use of it in one run.
  struct Cursor {
    std::byte* memory;
    const detail::Arguments& arguments;
    std::size_t begun;  ///< forms
    /// The instructions that are the same for every element have their tiles here.
    [[nodiscard]] const Input* uniform_values() const { return TileProgram::values_in(memory); }
  };
  Cursor begin(std::byte* memory, const detail::Arguments& arguments) const {
    forms_.front()->program.begin(memory, arguments);
    return {memory, arguments, 1};
  }

  /// Consecutive flat indices.
  struct Stretch {
    std::int64_t first;
    std::int64_t end;
    std::int64_t origin;     ///< of the folds' positions
    std::int64_t fresh_end;  ///< those before this start a segment
    std::int64_t distance;   ///< to the element before in the same segment
  };

  static constexpr auto nothing = [](auto... /*ignored*/) {};

  /// Computes and stores the elements, and adds them to `states`. Each tile is shown to
  /// `take(values, first, n)` before it is stored, and to `stored(first, n)` afterwards.
  template <class Take, class Stored>
  void run(Cursor& cursor, Stretch rest, FoldState* states, const Take& take, const Stored& stored,
           std::size_t level = 0) const {
    const Form& form = *forms_[level];
    std::byte* memory = cursor.memory + form.home;
    if (cursor.begun == level) {
      form.program.begin(memory, cursor.arguments);
      ++cursor.begun;
    }
    while (rest.first < rest.end) {
      Stretch tile = rest;
      const std::size_t n = form.program.tile_at(rest.first, rest.end, rest.first < rest.fresh_end);
      tile.end = rest.first += static_cast<std::int64_t>(n);
      if (form.take(memory, cursor.arguments, tile, states)) {
        take(TileProgram::values_in(memory), tile.first, n);
        form.program.store(memory, cursor.arguments, tile.first, n);
        stored(tile.first, n);
        checkpoint(tile.first, tile.end);
      } else {
        run(cursor, tile, states, take, stored, level + 1);
      }
    }
  }

 private:
  struct Form {
    Form(detail::Pass given, bool folds, const std::vector<int>& tested, Purpose purpose,
         const Tiling& tiling);

    /// Computes a tile and adds it to `states`; or gives false, and has changed neither.
    bool take(std::byte* memory, const detail::Arguments& arguments, const Stretch& tile,
              FoldState* states) const;

    [[nodiscard]] Purpose completed(Purpose purpose) const;

    detail::Pass pass;
    FoldReductions reductions;
    Folder folder;  ///< adds to the other folds
    /// In place, a tile cannot be computed twice. The terms are then kept in tiles, and this adds
    /// them where the reductions do not hold.
    std::optional<Folder> careful;
    TileProgram program;
    std::size_t home = 0;
  };

  std::vector<std::unique_ptr<Form>> forms_;
  std::optional<Isa> target_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace lanefold::cpu
