#include "backends/cpu/run/tile_transposer.hpp"

#include <set>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {

static_assert(tuning::turned_rows % tile_padding == 0);

TileTransposer::TileTransposer(const detail::Stage& body, const std::vector<int>& values,
                               std::size_t width)
    : memory_bytes_(detail::round_up(body.code.size() * sizeof(Input), 64)) {
  for (const int value : std::set(values.begin(), values.end())) {
    if (value < 0) continue;
    const std::size_t bytes = itemsize(body.code[value].type);
    // One cache line more, so that a row falls in different sets of the cache.
    const std::size_t pitch = tuning::turned_rows + 64 / bytes;
    shelves_.push_back({value, bytes, pitch, memory_bytes_, find_move_kernels(bytes).move});
    memory_bytes_ += width * pitch * bytes;
  }
}

void TileTransposer::put(std::byte* memory, const Input* values, std::size_t row,
                         std::size_t segment, std::size_t n) const {
  for (const Shelf& shelf : shelves_) {
    const Input& from = values[shelf.value];
    from.prefetch_for(0, n);
    shelf.move(shelf.at(memory, segment, row), static_cast<std::int64_t>(shelf.pitch), from.data,
               from.index_mask != 0 ? 1 : 0, n);
  }
}

const Input* TileTransposer::tiles_of(std::byte* memory, std::size_t segment) const {
  auto* tiles = reinterpret_cast<Input*>(memory);
  for (const Shelf& shelf : shelves_)
    tiles[shelf.value] = Input::of_tile(shelf.at(memory, segment, 0));
  return tiles;
}

}  // namespace lanefold::cpu
