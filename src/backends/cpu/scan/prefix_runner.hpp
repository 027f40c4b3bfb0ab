// The scan or the selections of a pass, chunk by chunk.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/run/access.hpp"
#include "backends/cpu/scan/long_scan_kernels.hpp"
#include "backends/cpu/scan/position_kernels.hpp"
#include "backends/cpu/scan/prefix_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// What one chunk hands to the next.
struct Carry {
  std::uint64_t bits = 0;  ///< of a count, of a scan's carry, or of the value of a long one
  double excess = 0;       ///< of a long carry
};

/// A thread works a chunk into memory of its own, which stays in its cache. It then needs only the
/// carry of all earlier chunks to write the results, so the input is read once.
///
/// A scan with a long carry runs in plain arithmetic until a tile leaves the range that is safe.
class PrefixRunner {
 public:
  /// `pass` has a prefix operation, and outlives this. With `past_cache`, results bypass the cache.
  PrefixRunner(const detail::Pass& pass, bool past_cache);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }

  /// The carry into the first chunk. `values` has a tile for each instruction.
  [[nodiscard]] Carry first_carry(const Input* values) const;
  /// Adds a tile to a chunk that has `length` results so far, and gives how many it has then.
  /// A selection's tile starts at flat index `first`; a scan ignores that.
  std::size_t add(std::byte* memory, std::size_t length, const Input* values, std::int64_t first,
                  std::size_t n) const;
  /// The carry out of the chunk.
  [[nodiscard]] Carry next_carry(std::byte* memory, std::size_t length, Carry carry) const;
  /// Writes the results of the chunk that starts at flat index `first`.
  void write(std::byte* memory, std::size_t length, Carry given, std::int64_t first,
             const detail::Arguments& arguments) const;

 private:
  struct Output {
    const detail::Target* target;
    OperandAccess access;
    std::size_t bytes;  ///< of a part
    std::size_t home;   ///< of a selection's first part; a second follows it
    CompressKernel compress;
    ScanKernels scan;
    bool has_positions;  ///< see position_kernels.hpp
  };

  [[nodiscard]] static std::size_t room(std::size_t bytes);
  /// The running results of a scan's chunk; their excess is only set once `make_long` has run.
  [[nodiscard]] static LongCarries running_in(std::byte* memory);
  /// Gives no excess to the first `length` running results, unless the chunk has some already.
  static void make_long(std::byte* memory, std::size_t length);

  /// Writes `n` positions, from place `start` of the output at `base`.
  void write_positions(const Output& output, std::byte* base, std::int64_t start, std::size_t n,
                       const std::byte* memory, std::int64_t first) const;

  const detail::Prefix& prefix_;
  bool past_cache_;
  std::size_t carry_bytes_;
  const LongScanKernels* long_;
  PositionKernels positions_ = find_position_kernels();
  std::vector<Output> outputs_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace lanefold::cpu
