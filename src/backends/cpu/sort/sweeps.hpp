// The reads of a long segment that a search for ranks is made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/sort/key_reader.hpp"
#include "backends/cpu/sort/sort_kernels.hpp"

namespace lanefold::cpu {

/// A segment, and the threads that read it.
struct LongSegment {
  const KeyReader& reader;
  const detail::Arguments& arguments;
  Crew crew;
  std::int64_t origin;
  std::int64_t length;
};

/// Of the elements that the mask keeps.
struct Census {
  std::int64_t count = 0;
  bool has_nan = false;
};

/// Keys at the ends of its range are only counted, so that ties take no memory.
template <class K>
struct Bracket {
  KeyRange<K> range;
  K* kept = nullptr;  ///< gets the keys between the ends, in any order, if they all fit
  std::int64_t room = 0;
  std::int64_t below = 0;
  std::int64_t at_low = 0;
  std::int64_t between = 0;
  std::int64_t at_high = 0;
};

template <class K>
struct Bin {
  std::int64_t count;
  KeyRange<K> range;  ///< of the keys that it has counted
};

template <class K>
struct Sweeps {
  LongSegment segment;
  SortKernels<K> kernels;

  /// The keys that elements of their size can have.
  [[nodiscard]] KeyRange<K> possible() const {
    const auto high =
        static_cast<K>(KeyRange<K>().high >> 8 * (sizeof(K) - segment.reader.element_bytes()));
    return {static_cast<K>(-high - 1), high};
  }

  /// Writes the keys at the first `draws` sample positions that the mask keeps, in any order. Gives
  /// their number.
  std::int64_t sample(K* keys, std::int64_t draws) const;

  /// Of up to `tuning::most_brackets`, which may overlap.
  [[nodiscard]] Census fill(std::span<Bracket<K>> brackets) const;

  /// Cuts each range evenly in `each` bins, which is a power of two, and counts their keys. `bins`
  /// has room for all of them once for each thread.
  Census count(std::span<const KeyRange<K>> ranges, std::int64_t each, Bin<K>* bins) const;

 private:
  template <class Visit, class Finish>
  Census read(std::size_t spare_bytes, const Visit& visit, const Finish& finish) const;
  bool counted_whole(std::span<const K> keys, std::span<const KeyRange<K>> ranges,
                     Sifted* counts) const;
};

}  // namespace lanefold::cpu
