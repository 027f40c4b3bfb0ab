// The sizes that the CPU back end is tuned with.
#pragma once

#include <cstddef>
#include <cstdint>

#include "planner/cost_model.hpp"

namespace lanefold::cpu::tuning {

/// A pass that touches more than this is taken to stream from memory.
inline constexpr std::int64_t cached_bytes = 1 << 20;
/// From memory, short tiles keep every operand's prefetches in flight. In cache, long tiles spread
/// the cost of starting each kernel.
inline constexpr std::size_t streaming_tile_bytes = 4096;
inline constexpr std::size_t cached_tile_bytes = 8192;
/// A loop that has the pass to itself prefetches all the time, so its tiles are as long as the
/// accuracy of a float64 sum, and the search for an index, allow. With neither they are longer.
inline constexpr std::size_t lone_tile_bytes = 16384;
/// Tiles shrink, down to the shortest, until a pass's values fit this much of the first-level
/// cache.
inline constexpr std::size_t working_bytes = 24 << 10;
/// What a lone loop writes to tiles is seldom read, and may go on to the second level.
inline constexpr std::size_t lone_working_bytes = 64 << 10;
inline constexpr std::size_t shortest_tile = 256;
/// An interpreted fold starts and merges its lanes in every tile. That costs more than reading
/// tiles of this many elements from the second-level cache.
inline constexpr std::size_t interpreted_fold_tile = 2048;
inline constexpr std::size_t interpreted_fold_working_bytes = 512 << 10;
inline constexpr std::size_t prefetch_bytes = 4096;
/// Operands that start within this many bytes of each other are taken for the points of a stencil.
inline constexpr std::int64_t stencil_bytes = 64 << 10;
/// Outputs this large would only evict each other, so their stores bypass the cache where
/// that pays; see tiling.cpp.
inline constexpr std::int64_t uncached_store_bytes = 32 << 20;
/// Unrolled rows have many outputs. Past the cache, 12 of them take twice as long on Zen 3.
inline constexpr std::size_t most_uncached_stores = 4;

/// A loop aligns each row of its output to bypass the cache, if rows have this length.
inline constexpr std::int64_t shortest_aligned_row = 128;

/// Chunks are what threads claim. A second thread pays from two of the shortest.
inline constexpr std::int64_t shortest_chunk = 1 << 15;
inline constexpr std::int64_t most_chunks = 512;
/// A thread claims up to this many neighbouring chunks at once.
inline constexpr std::int64_t longest_claim = 16;
/// Starting and finishing a pass of a batch takes as long as this many elements.
inline constexpr std::int64_t elements_per_start = 1024;
/// A flat pass has fewer chunks, down to half, so that their states fit this much. The NPP drop-in
/// promises a buffer of that size.
inline constexpr std::int64_t saved_state_bytes = 64 << 10;
/// The results of a scan or a selection wait in the second-level cache for their turn.
inline constexpr std::size_t prefix_chunk = 1 << 14;
/// A selection of rows skips those that it drops, unless starting each one that it keeps costs more
/// than reading them all. Starting a plain copy, or a tile, takes as long as this many elements.
inline constexpr std::int64_t elements_per_copy = 16;
inline constexpr std::int64_t elements_per_tile = 128;
/// Its threads claim this share of the rows at a time, but those of at least this many elements,
/// most of which they may skip.
inline constexpr std::int64_t row_chunks = 128;
inline constexpr std::int64_t shortest_selected_chunk = 1 << 18;
/// Tiles stop at the ends of rows this long, so that kernels can read them where they are.
inline constexpr std::int64_t long_row = 256;
/// A loop goes from row to row itself, and so reads far shorter ones where they are.
inline constexpr std::int64_t short_row = 8;
/// Copies of these sizes are loops over vectors, and others are left to the C library.
inline constexpr std::size_t fewest_looped_bytes = 2 << 10;
inline constexpr std::size_t most_looped_bytes = 32 << 10;
/// A gather of small blocks prefetches the block that is this many further on.
inline constexpr std::int64_t planes_ahead = 32;
/// A loop picks elements that are up to this far apart out of whole vectors.
inline constexpr std::int64_t longest_record = 8;

/// Transposed operands are copied to the second-level cache in blocks of this size, which take a
/// run of this many bytes from each of their columns.
inline constexpr std::int64_t staged_bytes = 256 << 10;
inline constexpr std::int64_t staged_run_bytes = 256;
/// Gathering costs less than starting a body on fewer consecutive elements than this.
inline constexpr std::int64_t shortest_staged_run = 128;
/// Results are transposed in place of the operands only if both axes have this length.
inline constexpr std::int64_t shortest_turned_axis = 128;
/// They are written in runs of this many elements, or of two cache lines if that is more. Longer
/// runs gain less than the operands' shorter ones lose.
inline constexpr std::int64_t turned_run = 64;

/// Vectors lie across segments if this many are side by side in memory, or if segments are this
/// short.
inline constexpr std::int64_t fewest_columns = 16;
inline constexpr std::int64_t short_segment = 48;
/// A scan's step across segments takes four calls, so it needs this many side by side.
inline constexpr std::int64_t fewest_scanned_columns = 32;
/// Transposing longer ones, up to this length and size, costs less than starting a fold in each.
inline constexpr std::int64_t staged_segment = 200;
inline constexpr std::int64_t staged_segment_bytes = 1024;
/// Segments that a thread takes together: rows long enough to stream from memory, or few enough
/// short segments that all their elements stay in the first-level cache while each position is
/// gathered.
inline constexpr std::int64_t most_columns = 2048;
inline constexpr std::int64_t gathered_columns = 256;
inline constexpr std::int64_t most_staged_columns = 1024;
/// Fewer are taken if their folds' runs would outgrow this much of the first-level cache.
inline constexpr std::size_t column_run_bytes = 32 << 10;
/// Vectors lie across this many scans or more, if only their target has them side by side. Their
/// operands are then transposed this many rows at a time.
inline constexpr std::int64_t fewest_turned_scans = 64;
inline constexpr std::int64_t staged_scan_rows = 128;
/// Gathers with steps of up to this many elements are vector code; see move_kernels.cpp.
inline constexpr std::int64_t longest_vector_step = 4;
/// Fewer segments than this are taken at several positions at once.
inline constexpr std::int64_t fewest_lanes = 512;
/// One loop folds up to this many rows, if it then has no more than this many instructions.
inline constexpr std::int64_t stacked_rows = 8;
inline constexpr std::int64_t stacked_instructions = 160;
/// Columns are cut into about this many parts for the threads. Fewer rows to a part would make its
/// states a large share of the traffic, and more would let plain float64 moments drift.
inline constexpr std::int64_t column_parts = 32;
inline constexpr std::int64_t fewest_rows = 256;
inline constexpr std::int64_t most_rows = 4096;
/// Beside an exact fold, this many rows of `gathered_columns` wait in the second-level cache to be
/// added segment by segment.
inline constexpr std::size_t turned_rows = 128;
/// A few interleaved segments take turns this often, so that their memory is fetched once.
inline constexpr std::int64_t interleaved_stretch = 2048;

/// A thread takes whole segments of about this many elements through all the phases of a pass.
inline constexpr std::int64_t phased_block = 8192;
/// Its tiles may spill to the second-level cache, which costs less than starting more of them.
inline constexpr std::size_t phased_working_bytes = 128 << 10;
/// A value that costs this many additions waits in the cache for a later phase.
inline constexpr std::size_t kept_cost = 5;
/// A loop reduces segments of up to this length at once. The length bounds a plain sum's error.
inline constexpr std::int64_t longest_reduced_row = 4096;
/// In longer ones than this, a search finds an extreme's position sooner than a second sweep.
inline constexpr std::int64_t longest_searched_row = 128;
/// Segments up to this length are unrolled, unless that takes more instructions than this.
inline constexpr std::int64_t longest_unrolled_row = 8;
inline constexpr std::int64_t longest_unrolled_column = 16;  ///< if they lie side by side
inline constexpr std::int64_t unrolled_instructions = 600;

/// The last bits of results follow from these, so they must not depend on the number of threads.
/// The back end unrolls short folds by itself.
inline constexpr detail::CostModel costs{.fewest_phased_segments = 16,
                                         .short_segment = 1 << 15,
                                         .longest_phased_segment = 1 << 19,
                                         .longest_interleaved_segment = longest_unrolled_column,
                                         .transposes_segments = false,
                                         .unrolled_window_bytes = 96};

/// A thread has its own counters for a table of up to this many, and several copies of each while
/// they fit the first-level cache.
inline constexpr std::int64_t most_own_counters = 1 << 21;
inline constexpr std::int64_t cached_counters = 4096;
inline constexpr int most_copy_bits = 3;

/// A chunk of a grouped segment has this many elements for each slot of its table, so that starting
/// and merging the tables costs little. A pass is cut into no more than this many chunks.
inline constexpr std::int64_t elements_per_slot = 32;
inline constexpr std::int64_t most_grouped_chunks = 64;
/// A group's part takes this many joins before it spills to its state; see
/// portable/sinks/README.md.
inline constexpr std::int64_t most_joins = 128;
/// A group has four slots while they fit this much, so that neighbours with the same label do not
/// wait for each other's stores.
inline constexpr std::int64_t copied_slot_bytes = 128 << 10;
/// Larger tables are prefetched, and threads may share one by its labels.
inline constexpr std::int64_t cached_slot_bytes = 1 << 20;
/// Vectors lie across grouped segments if this many are side by side.
inline constexpr std::int64_t fewest_grouped_columns = 24;
/// Fewer will do if groups have this many rows on average, as the rows are then read in order. A
/// chunk of those has more for each group, so that merging the chunks costs little.
inline constexpr std::int64_t fewest_grouped_lanes = 8;
inline constexpr std::int64_t fewest_rows_per_group = 16;
inline constexpr std::int64_t rows_per_group = 128;

/// A line is cut into blocks of at most this many elements for its windows, and the blocks' totals
/// into shorter ones. Together they bound the joins that an element goes through.
inline constexpr std::int64_t longest_window_block = 32;
inline constexpr std::int64_t longest_upper_block = 8;
/// A thread takes about this many elements of one line at a time. Of lines that lie side by side,
/// it takes up to this many.
inline constexpr std::int64_t window_tile = 4096;
inline constexpr std::int64_t window_columns = 256;

}  // namespace lanefold::cpu::tuning
