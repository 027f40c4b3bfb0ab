#include "backends/cpu/sort/key_reader.hpp"

#include <cstring>
#include <utility>

namespace lanefold::cpu {

KeyReader::KeyReader(const detail::Pass& pass, std::optional<Stager> stager,
                     std::optional<Isa> target)
    : pass_(pass),
      value_(pass.ordering->value),
      mask_(pass.ordering->mask),
      element_bytes_(itemsize(pass.body.code[value_].type)),
      coding_(find_key_kernels(pass.body.code[value_].type, pass.ordering->descending)),
      move_elements_(find_move_kernels(element_bytes_).move),
      move_bools_(find_move_kernels(1).move),
      compress_keys_(find_compress_kernel(key_bytes())),
      compress_elements_(find_compress_kernel(element_bytes_)),
      stager_(std::move(stager)),
      body_(stager_ ? stager_->staged() : pass, false, {{value_, mask_}, {value_}, 1},
            stager_ ? stager_->within_blocks(tiling_of(pass)) : tiling_of(pass), target),
      body_home_(stager_home + (stager_ ? stager_->memory_bytes() : 0)),
      memory_bytes_(detail::round_up(body_home_ + body_.memory_bytes(), 64)) {}

KeyReader::Cursor KeyReader::begin(std::byte* memory, const detail::Arguments& arguments,
                                   std::size_t seat) const {
  return {body_.begin(memory + body_home_,
                      stager_ ? stager_->begin(memory + stager_home, arguments) : arguments),
          memory, seat, memory + memory_bytes_};
}

void KeyReader::stage(const Cursor& cursor, const Block& block) const {
  stager_->fill(cursor.memory + stager_home, block);
}

void KeyReader::read(Cursor& cursor, std::int64_t first, std::int64_t n, Outputs outputs) const {
  const auto take = [&](const Input* values, std::int64_t start, std::size_t count) {
    const auto done = static_cast<std::size_t>(start - first);
    const auto copy = [&](MoveKernel move, void* to, const Input& from) {
      move(to, 1, from.data, from.index_mask != 0 ? 1 : 0, count);
    };
    if (outputs.keys != nullptr) {
      cursor.seen |= coding_.encode(static_cast<std::byte*>(outputs.keys) + done * key_bytes(),
                                    values[value_], count, coding_.format);
    }
    if (outputs.keep != nullptr && is_masked())
      copy(move_bools_, outputs.keep + done, values[mask_]);
    if (outputs.elements != nullptr) {
      copy(move_elements_, static_cast<std::byte*>(outputs.elements) + done * element_bytes_,
           values[value_]);
    }
  };
  body_.run(cursor.body, {first, first + n, 0, 0, 1}, nullptr, take, Body::nothing);
}

std::int64_t KeyReader::drop_masked(void* keys, const std::uint8_t* keep, std::int64_t n) const {
  if (!is_masked()) return n;
  return static_cast<std::int64_t>(compress_keys_(keys, Input::of_tile(keys), Input::of_tile(keep),
                                                  static_cast<std::size_t>(n)));
}

std::int64_t KeyReader::matching(Cursor& cursor, std::int64_t first, std::int64_t n,
                                 unsigned kind) const {
  const Tile own = tile_of(cursor);
  std::size_t found = 0;
  const auto take = [&](const Input* values, std::int64_t /*start*/, std::size_t count) {
    coding_.match(own.keep, values[value_], count, kind, coding_.format);
    found += compress_elements_(own.elements + found * element_bytes_, values[value_],
                                Input::of_tile(own.keep), count);
  };
  body_.run(cursor.body, {first, first + n, 0, 0, 1}, nullptr, take, Body::nothing);
  return static_cast<std::int64_t>(found);
}

const std::byte* KeyReader::address_of(const Cursor& cursor, const detail::Instruction& load,
                                       std::int64_t position) const {
  const detail::Operand& operand = pass_.body.operands[load.immediate];
  return cursor.body.arguments.address(operand) + load.part * itemsize(load.type) +
         offset_of(pass_.shape, operand.strides, position) *
             static_cast<std::int64_t>(itemsize(operand.type));
}

std::int64_t KeyReader::kept_at(Cursor& cursor, std::span<const std::int64_t> positions) const {
  constexpr std::size_t ahead = 16;
  const Tile own = tile_of(cursor);
  const std::vector<detail::Instruction>& code = pass_.body.code;
  // Starting the body for one element takes several times as long as loading that.
  const bool only_loads = code[value_].prim == detail::Prim::array && !is_masked();
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (const detail::Instruction& step : code) {
      if (step.prim == detail::Prim::array && i + ahead < positions.size())
        prefetch(address_of(cursor, step, positions[i + ahead]));
    }
    std::byte* element = own.elements + i * element_bytes_;
    if (only_loads) {
      std::memcpy(element, address_of(cursor, code[value_], positions[i]), element_bytes_);
    } else {
      read(cursor, positions[i], 1, {.keep = own.keep + i, .elements = element});
    }
  }
  coding_.encode(own.keys, Input::of_tile(own.elements), positions.size(), coding_.format);
  return drop_masked(own.keys, own.keep, std::ssize(positions));
}

}  // namespace lanefold::cpu
