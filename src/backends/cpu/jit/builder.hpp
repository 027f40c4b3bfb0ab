// Collects a loop's instructions, and gives equal ones in a block the same value.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "backends/cpu/jit/machine_code.hpp"

namespace lanefold::cpu::jit {

class Builder {
 public:
  /// The first `frame_bytes` of the frame are the caller's.
  Builder(Isa isa, int frame_bytes);

  [[nodiscard]] bool has_avx512() const { return code.isa == Isa::avx512; }
  /// How many elements of this size a vector holds.
  [[nodiscard]] int lanes(int size) const { return code.vector_bytes() / size; }

  /// Instructions go to this block from now on. Only variables and memory carry over to it.
  void enter(Block block);

  Vec emit(Opcode opcode, Vec a, Vec b = no_vec, Vec c = no_vec) {
    return emit_with(opcode, 0, a, b, c);
  }
  Vec emit_with(Opcode opcode, int immediate, Vec a, Vec b = no_vec, Vec c = no_vec);

  Vec at(Address address);
  /// The same memory, from `bytes` further on; or `no_vec`, if `x` is computed.
  Vec further(Vec x, int bytes);
  Vec constant(const Constant& bytes);
  /// `bits` in each lane of `size` bytes.
  Vec splat(std::uint64_t bits, int size);
  Vec zero() { return splat(0, 8); }
  Vec ones() { return splat(~std::uint64_t{0}, 8); }

  Vec variable(Vec initial);
  /// Keeps `x` in the frame, for later blocks.
  Vec saved(Vec x);
  /// Nothing else may read `value` afterwards.
  void assign(Vec variable, Vec value);
  void store(Address address, Vec x, bool may_stream = false);

  Code<Op> code;
  std::vector<Value> values;
  std::vector<Constant> constants;

 private:
  struct OpHash {
    std::size_t operator()(const Op& op) const;
  };

  Vec add_value(Value value);
  [[nodiscard]] bool reads_variable(const Op& op) const;

  Block block_ = start;
  std::unordered_map<Op, Vec, OpHash> known_;
  std::vector<Vec> constant_values_;  ///< of those after the validity lanes
};

}  // namespace lanefold::cpu::jit
