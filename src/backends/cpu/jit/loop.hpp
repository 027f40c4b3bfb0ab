// A loop over a tile, compiled at run time.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backends/cpu/jit/assembler.hpp"
#include "backends/cpu/jit/code_memory.hpp"
#include "backends/cpu/jit/source.hpp"

namespace lanefold::cpu::jit {

/// What loops are compiled for. Nothing if the build, the processor, the system or LANEFOLD_JIT
/// rules them out.
std::optional<Isa> target();

/// What a reduction has found. Each word is written as the first lane of a vector.
struct Reduced {
  alignas(64) std::uint64_t first;
  alignas(64) std::uint64_t second;  ///< of a compensated sum: its rounding errors

  /// Of a sum of floats of this type.
  [[nodiscard]] double real(DType type = DType::float64) const {
    return type == DType::float64 ? std::bit_cast<double>(first)
                                  : std::bit_cast<float>(static_cast<std::uint32_t>(first));
  }
  [[nodiscard]] __int128_t total() const {
    return static_cast<std::int64_t>(second) * (__int128_t{1} << 32) +
           static_cast<std::int64_t>(first);
  }
};

/// Any number of threads may run it at once, each with a frame of its own, aligned to 64.
class Loop {
 public:
  /// From the calling thread's cache, or else new. Throws as `CodeMemory` does.
  static std::shared_ptr<const Loop> find(const Source& source);

  explicit Loop(const Source& source);

  [[nodiscard]] std::size_t frame_bytes() const { return frame_bytes_; }
  /// In rows of this many elements or more, it touches nothing beyond them.
  [[nodiscard]] std::size_t shortest_row() const { return shortest_row_; }
  /// For the caller to fill before each run.
  static Pointer* pointers(std::byte* frame) {
    return reinterpret_cast<Pointer*>(frame + sizeof(FrameHead));
  }
  /// There are at most `longest_loop` elements. In place, a row is a multiple of `shortest_row`, or
  /// no output is an input: some elements may be computed twice.
  void run(std::byte* frame, std::size_t rows, std::size_t n, unsigned mode) const {
    reinterpret_cast<FrameHead*>(frame)->rows = rows;
    reinterpret_cast<Function>(code_->address())(frame, n, constants_.data(), mode);
  }
  [[nodiscard]] const Reduced* reduced(const std::byte* frame) const {
    return reinterpret_cast<const Reduced*>(frame + reduced_home_);
  }

 private:
  std::size_t reduced_home_;
  std::size_t frame_bytes_;
  std::size_t shortest_row_;
  std::vector<Constant> constants_;
  std::optional<CodeMemory> code_;
};

}  // namespace lanefold::cpu::jit
