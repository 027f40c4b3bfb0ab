// Computes the elements of a pass with an ordering, as keys. Positions are flat indices of the
// pass.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/stager.hpp"
#include "backends/cpu/run/worker.hpp"
#include "backends/cpu/scan/prefix_kernels.hpp"
#include "backends/cpu/sort/crew.hpp"
#include "backends/cpu/sort/key_kernels.hpp"

namespace lanefold::cpu {

class KeyReader {
 public:
  /// With a stager, only the elements of the block that was last staged can be read.
  KeyReader(const detail::Pass& pass, std::optional<Stager> stager, std::optional<Isa> target);

  /// The most that is read into a cursor at a time.
  static constexpr std::int64_t tile = tuning::key_tile;

  /// One thread's use of it.
  struct Cursor {
    Body::Cursor body;
    std::byte* memory;
    std::size_t seat;   ///< from 0, among the threads that share the work
    std::byte* spare;   ///< the thread's own memory that `share` was asked for
    unsigned seen = 0;  ///< what `KeyKernels::encode` gave, of masked elements too
  };

  /// Calls `work(cursor, task)` for each task from 0 to `tasks`. Gives what all the cursors saw.
  template <class Work>
  unsigned share(const detail::Arguments& arguments, Crew crew, std::int64_t tasks,
                 const Work& work, std::size_t spare_bytes = 0) const {
    std::atomic<std::int64_t> next = 0;
    std::atomic<std::size_t> seats = 0;
    std::atomic<unsigned> seen = 0;
    const auto claim = [&](std::byte* memory) {
      Cursor cursor = begin(memory, arguments, seats++);
      for (std::int64_t task = next++; task < tasks; task = next++) {
        if (task > 0) checkpoint();
        work(cursor, task);
      }
      seen |= cursor.seen;
    };
    work_with_memory(std::min<std::size_t>(crew.helpers, std::max<std::int64_t>(tasks - 1, 0)),
                     memory_bytes_ + spare_bytes, claim);
    return seen;
  }

  /// Where `read` writes. Any may be null, and `keep` is left alone if there is no mask.
  struct Outputs {
    void* keys = nullptr;
    std::uint8_t* keep = nullptr;
    void* elements = nullptr;
  };
  void read(Cursor& cursor, std::int64_t first, std::int64_t n, Outputs outputs) const;

  /// Up to a tile, in the cursor's memory until its next use. There is a tile's padding after it.
  struct Tile {
    void* keys;
    std::uint8_t* keep;
    std::byte* elements;
  };
  [[nodiscard]] static Tile tile_of(const Cursor& cursor) {
    return {cursor.memory, reinterpret_cast<std::uint8_t*>(cursor.memory + 2 * tile_bytes),
            cursor.memory + tile_bytes};
  }
  /// The keys that the mask keeps of up to a tile, in the cursor's.
  template <class K>
  std::span<K> kept(Cursor& cursor, std::int64_t first, std::int64_t n) const {
    const Tile own = tile_of(cursor);
    read(cursor, first, n, {own.keys, own.keep});
    return {static_cast<K*>(own.keys),
            static_cast<std::size_t>(drop_masked(own.keys, own.keep, n))};
  }
  /// Packs the keys in place, and gives their number.
  std::int64_t drop_masked(void* keys, const std::uint8_t* keep, std::int64_t n) const;

  /// Of up to a tile, packs the elements that `KeyKernels::match` flags in the cursor's, and gives
  /// their number. It ignores the mask.
  std::int64_t matching(Cursor& cursor, std::int64_t first, std::int64_t n, unsigned kind) const;
  /// As `kept`, of single elements. Gives their number.
  std::int64_t kept_at(Cursor& cursor, std::span<const std::int64_t> positions) const;
  void stage(const Cursor& cursor, const Block& block) const;

  [[nodiscard]] const std::optional<Stager>& stager() const { return stager_; }
  [[nodiscard]] bool is_masked() const { return mask_ >= 0; }
  [[nodiscard]] std::string method() const { return body_.method(); }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] std::size_t key_bytes() const { return std::max<std::size_t>(element_bytes_, 4); }
  [[nodiscard]] const KeyKernels& coding() const { return coding_; }

 private:
  static constexpr std::size_t tile_bytes = (tile + tile_padding) * sizeof(std::int64_t);
  static constexpr std::size_t stager_home = 2 * tile_bytes + tile + tile_padding;

  Cursor begin(std::byte* memory, const detail::Arguments& arguments, std::size_t seat) const;
  [[nodiscard]] const std::byte* address_of(const Cursor& cursor, const detail::Instruction& load,
                                            std::int64_t position) const;

  const detail::Pass& pass_;
  int value_;
  int mask_;
  std::size_t element_bytes_;
  KeyKernels coding_;
  MoveKernel move_elements_;
  MoveKernel move_bools_;
  CompressKernel compress_keys_;
  CompressKernel compress_elements_;
  std::optional<Stager> stager_;
  Body body_;
  std::size_t body_home_;
  std::size_t memory_bytes_;
};

}  // namespace lanefold::cpu
