#include "backends/cpu/sort/inexact_keys.hpp"

#include <cstring>

namespace lanefold::cpu {

void copy_elements(const KeyReader& reader, KeyReader::Cursor& cursor, std::int64_t origin,
                   const std::int64_t* positions, std::int64_t n, std::byte* out) {
  const std::size_t bytes = reader.element_bytes();
  std::byte* window = KeyReader::tile_of(cursor).elements;
  for (std::int64_t i = 0, end = 0; i < n;) {
    const std::int64_t first = positions[i];
    while (end < n && positions[end] < first + tuning::reread_window) ++end;
    reader.read(cursor, origin + first, positions[end - 1] - first + 1, {.elements = window});
    for (; i < end; ++i)
      std::memcpy(out + i * bytes, window + (positions[i] - first) * bytes, bytes);
  }
}

}  // namespace lanefold::cpu
