#include "backends/cpu/run/move_kernels.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/real_types.hpp"
#include "backends/cpu/tuning.hpp"
#include "ir/fail.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/run/move_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// With steps that are constants, the loop becomes vector code.
template <class T>
HWY_INLINE void move_by(T* HWY_RESTRICT to, std::int64_t to_step, const T* HWY_RESTRICT from,
                        std::int64_t from_step, std::size_t n) {
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(n); ++i)
    to[i * to_step] = from[i * from_step];
}

/// As `memmove`. That copies a few KiB with one string instruction, which takes Zen 5 several times
/// as long as vectors do.
void move_bytes(void* to, const void* from, std::size_t bytes) {
  constexpr hn::ScalableTag<scalar::u8> d;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  const auto place = reinterpret_cast<std::uintptr_t>(to);
  const std::uintptr_t gap = place - reinterpret_cast<std::uintptr_t>(from);
  if (bytes < tuning::fewest_looped_bytes || bytes > tuning::most_looped_bytes ||
      std::min(gap, -gap) < bytes) {
    std::memmove(to, from, bytes);
    return;
  }
  const auto copy = [=](std::size_t at) HWY_ATTR {
    hn::StoreU(hn::LoadU(d, static_cast<const scalar::u8*>(from) + at), d,
               static_cast<scalar::u8*>(to) + at);
  };
  copy(0);
#pragma GCC unroll 4
  for (std::size_t at = -place % lanes; at + lanes < bytes; at += lanes) copy(at);
  copy(bytes - lanes);
}

template <class T>
void move(void* to, std::int64_t to_step, const void* from, std::int64_t from_step, std::size_t n) {
  auto* target = static_cast<T*>(to);
  const auto* source = static_cast<const T*>(from);
  if (to_step == 1) {
    switch (from_step) {
      case 1: return move_bytes(to, from, n * sizeof(T));
      case 0: return move_by(target, 1, source, 0, n);
      case 2: return move_by(target, 1, source, 2, n);
      case 3: return move_by(target, 1, source, 3, n);
      case 4: return move_by(target, 1, source, 4, n);
      case -1: return move_by(target, 1, source, -1, n);
      default: break;  // of a number
    }
  }
  move_by(target, to_step, source, from_step, n);
}

template <class T>
void interleave(void* to, const void* re, const void* im, std::size_t n) {
  auto* HWY_RESTRICT target = static_cast<T*>(to);
  LANEFOLD_INDEPENDENT
  for (std::size_t i = 0; i < n; ++i) {
    target[2 * i] = static_cast<const T*>(re)[i];
    target[2 * i + 1] = static_cast<const T*>(im)[i];
  }
}

template <class D>
HWY_INLINE bool stream_if_aligned(D d, void* to, const void* from, std::size_t bytes) {
  if ((reinterpret_cast<std::uintptr_t>(to) | bytes) % hn::Lanes(d) != 0) return false;
  for (std::size_t i = 0; i < bytes; i += hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, static_cast<const scalar::u8*>(from) + i), d,
               static_cast<scalar::u8*>(to) + i);
  }
  return true;
}

/// Unless both ends are aligned, the lines that it fills only in part go through the cache.
void stream(void* to, const void* from, std::size_t bytes) {
  constexpr hn::ScalableTag<scalar::u8> d;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % 64;
  if (HWY_TARGET == HWY_SCALAR || bytes < head) {
    std::memcpy(to, from, bytes);
  } else if (!stream_if_aligned(d, to, from, bytes) &&
             !stream_if_aligned(hn::CappedTag<scalar::u8, 16>(), to, from, bytes)) {
    auto* target = static_cast<std::byte*>(to);
    const auto* source = static_cast<const std::byte*>(from);
    const std::size_t end = bytes - (bytes - head) % 64;
    std::memcpy(target, source, head);
    stream_if_aligned(d, target + head, source + head, end - head);
    std::memcpy(target + end, source + end, bytes - end);
  }
}

/// The rows are apart in `from` if it `Packs`, and otherwise in `to`.
template <bool Packs, class Copy>
HWY_INLINE void move_rows_by(void* to, const void* from, std::size_t bytes, Spaced rows,
                             Spaced planes, const Copy& copy) {
  // Where planes lie side by side, as an image's blocks do, each of their rows is a stream.
  const std::int64_t ahead =
      std::abs(planes.step) <= line_bytes ? tuning::planes_ahead * planes.step : 0;
  std::int64_t packed = 0;
  for (std::int64_t plane = 0; plane < planes.count; ++plane) {
    std::int64_t apart = plane * planes.step;
#pragma GCC unroll 4
    for (std::int64_t row = 0; row < rows.count; ++row, apart += rows.step) {
      if constexpr (Packs) __builtin_prefetch(static_cast<const std::byte*>(from) + apart + ahead);
      copy(static_cast<std::byte*>(to) + (Packs ? packed : apart),
           static_cast<const std::byte*>(from) + (Packs ? apart : packed));
      packed += static_cast<std::int64_t>(bytes);
    }
  }
}

/// Rows of `Size` to twice as many bytes take one or two copies of a fixed size, which may overlap.
template <bool Packs, std::size_t Size = 64>
void move_rows(void* to, const void* from, std::size_t bytes, Spaced rows, Spaced planes) {
  if constexpr (Size > 1) {
    if (bytes < Size) return move_rows<Packs, Size / 2>(to, from, bytes, rows, planes);
  }
  const auto whole = [](std::byte* target, const std::byte* source) HWY_ATTR {
    constexpr hn::CappedTag<scalar::u8, Size> d;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Size; i += hn::Lanes(d)) {
      hn::StoreU(hn::LoadU(d, reinterpret_cast<const scalar::u8*>(source) + i), d,
                 reinterpret_cast<scalar::u8*>(target) + i);
    }
  };
  if (bytes == Size) return move_rows_by<Packs>(to, from, bytes, rows, planes, whole);
  move_rows_by<Packs>(to, from, bytes, rows, planes,
                      [=](std::byte* target, const std::byte* source) HWY_ATTR {
                        if (bytes > 2 * Size) {
                          std::memcpy(target, source, bytes);
                        } else {
                          whole(target, source);
                          whole(target + bytes - Size, source + bytes - Size);
                        }
                      });
}

#if HWY_TARGET != HWY_SCALAR
/// Stores each 16 bytes of a vector `step` after the last.
template <class D, class T>
HWY_INLINE void store_apart(D d, hn::Vec<D> all, T* to, std::int64_t step) {
  constexpr std::int64_t parts = hn::MaxLanes(D()) * sizeof(T) / 16;
  if constexpr (parts == 1) {
    hn::StoreU(all, d, to);
  } else {
    const hn::Half<D> half;
    store_apart(half, hn::LowerHalf(half, all), to, step);
    store_apart(half, hn::UpperHalf(half, all), to + parts / 2 * step, step);
  }
}

/// Of as many vectors as 16 bytes have elements. Interleaving the first half of those with the
/// second, once for each bit of their number, transposes every square in them.
template <class D, std::size_t Side>
HWY_INLINE void transpose_within_blocks(D d, std::array<hn::Vec<D>, Side>& now) {
  constexpr std::int64_t side = Side;
#pragma GCC unroll 4
  for (std::int64_t bit = 1; bit < side; bit *= 2) {
    const auto before = now;
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < side / 2; ++i) {
      now[2 * i] = hn::InterleaveLower(d, before[i], before[i + side / 2]);
      now[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + side / 2]);
    }
  }
}

/// Takes a vector from each of as many columns as fill 16 bytes.
template <class D, class T>
HWY_INLINE void transpose_squares(D d, T* to, std::int64_t pitch, const T* from,
                                  std::int64_t step) {
  constexpr std::int64_t side = 16 / sizeof(T);
  // Without the braces, GCC calls a constructor that is not compiled for this instruction set.
  std::array<hn::Vec<D>, side> now{};
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < side; ++i) now[i] = hn::LoadU(d, from + i * step);
  transpose_within_blocks(d, now);
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < side; ++i) store_apart(d, now[i], to + i * pitch, side * pitch);
}

/// With the widest vectors that fit, if any do. The last squares each way overlap their neighbours.
template <class D, class T>
bool transpose_in_vectors(D d, T* to, std::int64_t pitch, const T* from, std::int64_t step,
                          std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t side = 16 / sizeof(T);
  constexpr std::int64_t lanes = hn::MaxLanes(D());
  if constexpr (lanes > side) {
    if (rows < lanes)
      return transpose_in_vectors(hn::Half<D>(), to, pitch, from, step, rows, columns);
  }
  if (rows < lanes || columns < side) return false;
  const std::int64_t ahead = (tuning::prefetch_bytes / sizeof(T) / rows / side + 1) * side * step;
  for (std::int64_t next = 0; next < columns; next += side) {
    const std::int64_t column = std::min(next, columns - side);
    const T* source = from + column * step;
    for (std::int64_t i = 0; i < side; ++i) {
      const T* later = source + i * step + ahead;
      for (std::int64_t row = 0; row < rows; row += 64 / sizeof(T)) prefetch(later + row);
      prefetch(later + rows - 1);
    }
    for (std::int64_t done = 0; done < rows; done += lanes) {
      const std::int64_t row = std::min(done, rows - lanes);
      transpose_squares(d, to + row * pitch + column, pitch, source + row, step);
    }
  }
  return true;
}
#endif

template <class T>
void transpose(void* to, std::int64_t pitch, const void* from, std::array<std::int64_t, 2> steps,
               std::int64_t rows, std::int64_t columns) {
  auto* target = static_cast<T*>(to);
  const auto* source = static_cast<const T*>(from);
  if (steps[0] == -1) {
    // From the last row up, as a rotated image needs.
    return transpose<T>(target + (rows - 1) * pitch, -pitch, source - (rows - 1), {1, steps[1]},
                        rows, columns);
  }
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_integral_v<T>) {
    if (steps[0] == 1 && transpose_in_vectors(hn::CappedTag<T, 64 / sizeof(T)>(), target, pitch,
                                              source, steps[1], rows, columns))
      return;
  }
#endif
  // In strips whose memory stays in the first-level cache until all of it is used.
  const std::int64_t strip =
      std::max<std::int64_t>(tuning::working_bytes / 4 / sizeof(T) / rows, 8);
  for (std::int64_t first = 0; first < columns; first += strip) {
    const std::int64_t end = std::min(first + strip, columns);
    for (std::int64_t row = 0; row < rows && end - first >= rows; ++row)
      move<T>(target + row * pitch + first, 1, source + row * steps[0] + first * steps[1], steps[1],
              end - first);
    for (std::int64_t column = first; column < end && end - first < rows; ++column)
      move<T>(target + column, pitch, source + column * steps[1], steps[0], rows);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Loads each 16 bytes of a vector from `step` after the last.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_apart(D d, const T* from, std::int64_t step) {
  constexpr std::int64_t parts = hn::MaxLanes(D()) * sizeof(T) / 16;
  if constexpr (parts == 1) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_apart(half, from + parts / 2 * step, step),
                       load_apart(half, from, step));
  }
}

template <class D, class T>
HWY_INLINE void transpose_to_vectors(D d, T* to, std::int64_t pitch, const T* from,
                                     std::int64_t step) {
  constexpr std::int64_t side = 16 / sizeof(T);
  std::array<hn::Vec<D>, side> now{};
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < side; ++i) now[i] = load_apart(d, from + i * step, side * step);
  transpose_within_blocks(d, now);
#pragma GCC unroll 16
  for (std::int64_t i = 0; i < side; ++i) hn::StoreU(now[i], d, to + i * pitch);
}

/// The inner loop runs the shorter way, so that the lines in use are few. The last squares each way
/// overlap their neighbours.
template <class T, std::size_t Bytes = 32>
void transpose_cached(void* out, std::int64_t pitch, const void* in,
                      std::array<std::int64_t, 2> steps, std::int64_t rows, std::int64_t columns) {
  const hn::CappedTag<T, Bytes / sizeof(T)> d;
  constexpr std::int64_t side = 16 / sizeof(T);
  constexpr std::int64_t lanes = hn::MaxLanes(decltype(d)());
  if (rows < side || columns < side) return transpose<T>(out, pitch, in, steps, rows, columns);
  if constexpr (lanes > side) {
    if (columns < lanes) return transpose_cached<T, 16>(out, pitch, in, steps, rows, columns);
  }
  const std::int64_t step = steps[1];
  const std::int64_t last_row = rows - side;
  const std::int64_t last_column = columns - lanes;
  for (std::int64_t next = 0; rows > columns && next < rows; next += side) {
    T* to = static_cast<T*>(out) + std::min(next, last_row) * pitch;
    const T* from = static_cast<const T*>(in) + std::min(next, last_row);
    for (std::int64_t column = 0; column < last_column; column += lanes)
      transpose_to_vectors(d, to + column, pitch, from + column * step, step);
    transpose_to_vectors(d, to + last_column, pitch, from + last_column * step, step);
  }
  for (std::int64_t next = 0; rows <= columns && next < columns; next += lanes) {
    T* to = static_cast<T*>(out) + std::min(next, last_column);
    const T* from = static_cast<const T*>(in) + std::min(next, last_column) * step;
    for (std::int64_t row = 0; row < last_row; row += side)
      transpose_to_vectors(d, to + row * pitch, pitch, from + row, step);
    transpose_to_vectors(d, to + last_row * pitch, pitch, from + last_row, step);
  }
}
#endif

TransposeKernel find_transposes(std::size_t bytes, [[maybe_unused]] bool is_cached) {
#if HWY_TARGET != HWY_SCALAR
  if (is_cached && bytes == 4) return transpose_cached<scalar::u32>;
  if (is_cached && bytes == 8) return transpose_cached<scalar::u64>;
#endif
  constexpr std::array by_size{transpose<scalar::u8>, transpose<scalar::u16>,
                               transpose<scalar::u32>, transpose<scalar::u64>,
                               transpose<std::array<scalar::u64, 2>>};
  return by_size.at(std::countr_zero(bytes));
}

template <class T>
MoveKernels kernels() {
  return {move<T>, interleave<T>, stream, move_rows<true>, move_rows<false>};
}

MoveKernels find_moves(std::size_t bytes) {
  switch (bytes) {
    case 1: return kernels<scalar::u8>();
    case 2: return kernels<scalar::u16>();
    case 4: return kernels<scalar::u32>();
    case 8: return kernels<scalar::u64>();
    case sizeof(scalar::wide):
      return {move<scalar::wide>, nullptr, stream, move_rows<true>, move_rows<false>};
    default: detail::impossible("elements of ", bytes, " bytes");  // of a number
  }
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

MoveKernels find_move_kernels(std::size_t bytes) { return LANEFOLD_FOR_ISA(find_moves)(bytes); }

TransposeKernel find_transpose_kernel(std::size_t bytes, bool is_cached) {
  return LANEFOLD_FOR_ISA(find_transposes)(bytes, is_cached);
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace lanefold::cpu
#endif
