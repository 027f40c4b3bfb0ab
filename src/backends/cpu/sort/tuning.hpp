// The sizes that sorts and selections are tuned with.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu::tuning {

/// Keys that wait in the first-level cache for the kernels that sift them.
inline constexpr std::int64_t key_tile = 2048;
/// Results that are this close in the input are read again together.
inline constexpr std::int64_t reread_window = 256;

/// A thread stores the keys of segments up to this length. With enough segments for all threads, it
/// takes longer ones too.
inline constexpr std::int64_t longest_stored_segment = 1 << 17;
inline constexpr std::int64_t longest_own_selection = 1 << 19;
inline constexpr std::int64_t longest_own_sort = 1 << 21;
/// It takes whole segments of about this many elements at a time; or, if they lie side by side, up
/// to this many bytes.
inline constexpr std::int64_t ordered_block = 4096;
inline constexpr std::int64_t staged_order_bytes = 1 << 20;
/// Ordering an element takes as long as this many of a plain pass, so threads pay sooner.
inline constexpr std::int64_t ordered_weight = 4;
/// The first elements of a segment up to this length are found by sorting it all.
inline constexpr std::int64_t longest_unchosen = 32;
/// In a longer one, the minima of groups give a bound, if there are this many for each result.
inline constexpr std::int64_t groups_per_result = 2;

/// From these lengths, a sort's pivot comes from 16 and 64 keys, rather than 9.
inline constexpr std::int64_t sampled_part = 512;
inline constexpr std::int64_t well_sampled_part = 4096;
/// From this length, places are counted into classes if a sample has this few different keys.
inline constexpr std::int64_t shortest_classified = 1024;
inline constexpr std::size_t most_common_keys = 16;
/// Threads sort about this many parts each, of at least this length.
inline constexpr std::int64_t parts_per_thread = 4;
inline constexpr std::int64_t shortest_shared_part = 1 << 14;

/// A selection's scratch is this share of its input, within these limits.
inline constexpr std::size_t input_per_scratch = 12;
inline constexpr std::size_t least_selection_bytes = 1280 << 10;
inline constexpr std::size_t most_selection_bytes = 192 << 20;
/// One read tests each key against up to this many brackets, or counts it in one of this many bins.
inline constexpr std::size_t most_brackets = 8;
inline constexpr std::int64_t most_bins = 1 << 14;
/// Brackets are joined across gaps of up to this share of what a read can keep.
inline constexpr std::int64_t gaps_per_read = 32;
/// A bracket has room for this many times the keys that it should get.
inline constexpr double bracket_headroom = 1.3;
/// Drawing an element takes half as long as keeping this many, and as long as counting this many.
inline constexpr double keys_per_draw = 100;
inline constexpr std::int64_t fewest_keys_per_draw = 32;
inline constexpr double fewest_draws_per_level = 1024;
inline constexpr std::int64_t sampled_batch = 512;

}  // namespace lanefold::cpu::tuning
