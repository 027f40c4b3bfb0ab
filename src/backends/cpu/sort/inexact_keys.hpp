// Zeros have one key, and so have NaNs. A sort that has met -0 or a NaN reads those elements again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/sort/key_reader.hpp"

namespace lanefold::cpu {

/// Calls `visit(kind, first, count)` for each run of such keys among sorted ones. The kind is
/// one of the bits of `seen`.
template <class K, class Visit>
void for_inexact_runs(const KeyReader& reader, unsigned seen, const K* keys, std::int64_t n,
                      const Visit& visit) {
  for (const unsigned kind : {saw_negative_zero, saw_nan}) {
    if ((seen & kind) == 0) continue;
    const auto key = static_cast<K>(kind == saw_nan ? reader.coding().nan : reader.coding().zero);
    const auto [first, end] = std::equal_range(keys, keys + n, key);
    if (first != end) visit(kind, first - keys, end - first);
  }
}

/// Copies the elements at `origin + positions[i]`, which rise.
void copy_elements(const KeyReader& reader, KeyReader::Cursor& cursor, std::int64_t origin,
                   const std::int64_t* positions, std::int64_t n, std::byte* out);

}  // namespace lanefold::cpu
