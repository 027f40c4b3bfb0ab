#include "backends/cpu/run/tiling.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/scan/position_kernels.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

/// Unlike Zen, these Xeons lose 15% to streaming stores, and a fold gains 6% by prefetching into
/// the first-level cache.
bool is_skylake_server() {
#ifdef __x86_64__
  return __builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
         __builtin_cpu_is("cooperlake");
#else
  return false;
#endif
}

/// One stream of addresses gets about four fifths of the bandwidth that such a core can have.
bool is_icelake_server() {
#ifdef __x86_64__
  return __builtin_cpu_is("icelake-server");
#else
  return false;
#endif
}

/// Data in its third-level cache is read 10% to 30% sooner by prefetching into the first. AMD's
/// earlier cores lack the extension that tells it apart.
bool is_zen5() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
#else
  return false;
#endif
}

/// The most bytes of an array that is taken to stay in the last-level cache. With 300 MiB of that,
/// Emerald Rapids gains up to 80% on stencils of 32 or 64 MiB, and loses up to 45% on larger ones.
std::size_t largest_held_array() {
#if defined(__x86_64__) && defined(_SC_LEVEL3_CACHE_SIZE)
  if (__builtin_cpu_is("intel") && __builtin_cpu_supports("avx512bf16"))
    return static_cast<std::size_t>(std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L)) / 4;
#endif
  return 0;
}

/// Whether stores of so many bytes, for each of `count` elements, should bypass the cache.
bool streams_stores(const detail::Pass& pass, std::size_t count, std::size_t element_bytes) {
  const double bytes = static_cast<double>(count) * static_cast<double>(element_bytes);
  if (bytes < tuning::uncached_store_bytes || pass.in_place || is_skylake_server()) return false;
  // Rows that end within a line are streamed in pieces, or from a copy. That takes up to twice as
  // long as storing to the last-level cache, though less than storing through it to memory.
  const std::int64_t row = pass.segment_length();
  const bool splits_lines =
      pass.phases > 1 && row <= tuning::phased_block && row * element_bytes % line_bytes != 0;
  return !splits_lines || bytes > static_cast<double>(largest_held_array());
}

/// Whether it is the iota of a selection of positions, which takes no memory and no tile.
bool is_only_selected(const detail::Pass& pass, const detail::Operand& operand) {
  return pass.prefix && pass.folds.empty() &&
         std::ranges::any_of(pass.prefix->targets, [&](const detail::Target& target) {
           return takes_positions(pass, target) &&
                  &pass.body.operands[pass.body.code[target.values[0]].immediate] == &operand;
         });
}

}  // namespace

jit::Prefetching best_prefetching(bool lone) {
  if (lone && is_icelake_server()) return jit::Prefetching::interleaved;
  return is_skylake_server() || is_zen5() ? jit::Prefetching::first_level
                                          : jit::Prefetching::second_level;
}

/// Leaving them to the processor gains 10% to 20% on Zen 3. It loses up to 40% on Zen 5, and up to
/// 30% on Emerald Rapids for data that comes from memory.
bool prefetches_stencils() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

Tiling tiling_of(const detail::Pass& pass) {
  const std::size_t count = std::bit_ceil(static_cast<std::size_t>(pass.count()));
  const auto bytes = [](const detail::Operand& operand) -> std::size_t {
    return is_uniform(operand) ? 0 : itemsize(operand.type);
  };
  double touched = 0;
  std::size_t stored = 0;  // for each element
  std::size_t widest = 1;
  for (const detail::Operand& operand : pass.body.operands) {
    if (is_only_selected(pass, operand)) continue;
    touched += static_cast<double>(count) * static_cast<double>(bytes(operand));
    widest = std::max(widest, itemsize(operand.type));
  }
  // The length of a tile bounds a float fold's error, however narrow the memory behind it.
  for (const detail::Fold& fold : pass.folds) {
    if (detail::is_float(pass.body.code[fold.value].type)) widest = std::max(widest, sizeof(float));
  }
  for (const detail::Store& store : pass.body.stores)
    stored += bytes(pass.body.operands[store.operand]);
  for (std::size_t i = 0; pass.prefix && !pass.prefix->selects && i < pass.prefix->targets.size();
       ++i)
    stored += bytes(pass.prefix->targets[i].operand);
  const std::size_t longest = std::clamp(count, tile_padding, jit::longest_loop);
  const auto tile = [=](std::size_t bytes_per_tile) {
    return std::min(std::bit_floor(std::max(bytes_per_tile / widest, tuning::shortest_tile)),
                    longest);
  };
  const bool any_length =
      !pass.prefix && pass.segment_rank == 0 &&
      std::ranges::none_of(pass.folds, [&pass](const detail::Fold& fold) {
        return fold.indexed || detail::is_float(pass.body.code[fold.value].type);
      });
  const std::size_t lone = any_length ? longest : tile(tuning::lone_tile_bytes);
  if (touched <= tuning::cached_bytes) return {tile(tuning::cached_tile_bytes), lone, 0, false};
  return {tile(tuning::streaming_tile_bytes),
          lone,
          tuning::prefetch_bytes,
          streams_stores(pass, count, stored),
          best_prefetching(false) == jit::Prefetching::first_level,
          count <= largest_held_array() / widest};
}

Tiling for_interpreted_folds(Tiling tiling) {
  tiling.tile = std::max(tiling.tile, std::min(tiling.lone_tile, tuning::interpreted_fold_tile));
  tiling.working_bytes = tuning::interpreted_fold_working_bytes;
  return tiling;
}

}  // namespace lanefold::cpu
