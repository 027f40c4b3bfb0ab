#include "backends/cpu/jit/builder.hpp"

#include <algorithm>
#include <cstring>

namespace lanefold::cpu::jit {
namespace {

constexpr std::size_t validity_constants = 3 * validity_bytes / sizeof(Constant);

}  // namespace

std::size_t Builder::OpHash::operator()(const Op& op) const {
  std::size_t hash = static_cast<std::size_t>(op.code) << 8 | op.immediate;
  for (const Vec operand : op.in) hash = hash * 0x9E3779B1U + static_cast<std::size_t>(operand);
  return hash;
}

Builder::Builder(Isa isa, int frame_bytes)
    : code{.isa = isa, .frame_bytes = frame_bytes}, constants(validity_constants) {
  for (std::size_t i = 0; i < validity_constants / 3; ++i)
    constants[validity_constants / 3 + i].bytes.fill(0xff);
}

void Builder::enter(Block block) {
  block_ = block;
  known_.clear();
}

Vec Builder::add_value(Value value) {
  values.push_back(value);
  return static_cast<Vec>(values.size()) - 1;
}

bool Builder::reads_variable(const Op& op) const {
  return std::ranges::any_of(op.in, [this](Vec x) { return x != no_vec && values[x].is_variable; });
}

Vec Builder::emit_with(Opcode opcode, int immediate, Vec a, Vec b, Vec c) {
  Op op{opcode, static_cast<std::uint8_t>(immediate), no_vec, {a, b, c}};
  if (!reads_variable(op)) {
    const auto [entry, is_new] = known_.try_emplace(op, static_cast<Vec>(values.size()));
    if (!is_new) return entry->second;
  }
  op.out = add_value({});
  code.blocks[block_].push_back(op);
  return op.out;
}

Vec Builder::at(Address address) { return add_value({address}); }

Vec Builder::further(Vec x, int bytes) {
  if (!values[x].home) return no_vec;
  Address address = *values[x].home;
  address.offset += bytes;
  return at(address);
}

Vec Builder::constant(const Constant& bytes) {
  const auto first = constants.begin() + validity_constants;
  const auto index = static_cast<std::size_t>(std::find(first, constants.end(), bytes) - first);
  if (index == constant_values_.size()) {
    constant_values_.push_back(
        at({Address::Base::constants, static_cast<int>(constants.size() * sizeof(Constant))}));
    constants.push_back(bytes);
  }
  return constant_values_[index];
}

Vec Builder::splat(std::uint64_t bits, int size) {
  for (int width = 8 * size; width < 64; width *= 2)
    bits = (bits & ((std::uint64_t{1} << width) - 1)) | bits << width;
  Constant all{};
  for (std::size_t byte = 0; byte < sizeof all; byte += 8) std::memcpy(&all.bytes[byte], &bits, 8);
  return constant(all);
}

Vec Builder::variable(Vec initial) {
  const Vec made = add_value({std::nullopt, true});
  assign(made, initial);
  return made;
}

Vec Builder::saved(Vec x) {
  const Address slot{Address::Base::frame, code.frame_bytes};
  code.frame_bytes += code.vector_bytes();
  store(slot, x);
  return at(slot);
}

void Builder::assign(Vec variable, Vec value) {
  std::vector<Op>& ops = code.blocks[block_];
  // An instruction that reads a variable is shared with no other, so it can write there itself.
  if (!ops.empty() && ops.back().out == value && reads_variable(ops.back()) &&
      (!form_of(ops.back().code).overwrites || ops.back().in[0] == variable)) {
    ops.back().out = variable;
  } else {
    ops.push_back({Opcode::move, 0, variable, {value, no_vec, no_vec}});
  }
}

void Builder::store(Address address, Vec x, bool may_stream) {
  if (may_stream) code.streams = code.needs_scratch = true;
  code.blocks[block_].push_back(
      {may_stream ? Opcode::stream : Opcode::store, 0, at(address), {x, no_vec, no_vec}});
}

}  // namespace lanefold::cpu::jit
