#include "backends/cpu/run/segment_layout.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/cpu/fold/column_kernels.hpp"
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/stager.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// Whether the leading operand has all segments' elements at one position right after those at the
/// last.
bool has_dense_rows(const detail::Pass& pass) {
  const detail::Operand* leader = detail::leading_operand(pass);
  return leader != nullptr && pass.segment_rank == 1 && segments_interleave(pass) &&
         leader->strides[pass.shape.rank() - 1] == pass.shape[0] * leader->strides[0];
}

/// Whether it is a scan whose target has segments side by side. Scanning along those stores one
/// element to each cache line.
bool writes_columns(const detail::Pass& pass) {
  return pass.prefix && pass.prefix->targets.front().operand.strides[0] == 1;
}

/// What the body touches for each element.
std::int64_t bytes_of_element(const detail::Pass& pass) {
  std::size_t bytes = 0;
  for (const detail::Operand& operand : pass.body.operands) {
    if (operand.strides[0] != 0 && operand.strides[pass.shape.rank() - 1] != 0)
      bytes += itemsize(operand.type);
  }
  return static_cast<std::int64_t>(std::max<std::size_t>(bytes, 1));
}

/// How many rows of `width` lanes to take as one: whole blocks of lanes, if that is not too many.
std::int64_t abreast_for(std::int64_t width, std::int64_t length) {
  const std::int64_t unit =
      std::int64_t{tile_padding} / std::gcd(width, std::int64_t{tile_padding});
  const std::int64_t enough = pieces(tuning::fewest_lanes, width);
  const std::int64_t whole = round_up(enough, unit);
  return std::min(enough > 1 && whole * width <= tuning::most_columns ? whole : enough,
                  std::max<std::int64_t>(length / 4, 1));
}

/// Of folds side by side: as many as keep their runs in the first-level cache, if that is enough to
/// stream from memory.
std::int64_t folded_columns(const detail::Pass& pass) {
  std::size_t bytes = 0;
  for (const detail::Fold& fold : pass.folds)
    bytes += find_column_kernels(fold, pass.body.code[fold.value].type).run_bytes;
  const auto fitting = std::bit_floor(tuning::column_run_bytes / std::max<std::size_t>(bytes, 1));
  return std::clamp(static_cast<std::int64_t>(fitting), tuning::fewest_lanes, tuning::most_columns);
}

/// Of scans side by side. Long runs stream best, so the blocks are as few as give each thread an
/// equal share. None is cut once it is down to `enough`. No result depends on them.
std::int64_t scanned_columns(std::int64_t segments, std::int64_t enough, std::int64_t most) {
  const std::int64_t blocks =
      std::min(round_up(pieces(segments, most), static_cast<std::int64_t>(thread_count())),
               pieces(segments, enough));
  return round_up(pieces(segments, blocks), tile_padding);
}

}  // namespace

SegmentLayout::SegmentLayout(const detail::Pass& pass)
    : segments(pass.segments()), length(pass.segment_length()), tiling(tiling_of(pass)) {
  const bool interleaved = segments_interleave(pass);
  const std::int64_t side_by_side = interleaved ? pass.shape[pass.segment_rank - 1] : 1;
  const std::int64_t whole = std::max<std::int64_t>(length, 1);
  const bool is_exact = pass.exact_folds() > 0;
  const bool may_widen = interleaved && !is_exact && !pass.prefix;
  const bool is_short = length < tuning::short_segment && segments >= length;
  const std::int64_t bytes = whole * bytes_of_element(pass);
  const bool only_folds = !is_exact && !pass.prefix && pass.body.stores.empty();
  const bool is_small = only_folds && segments >= length && length <= tuning::staged_segment &&
                        bytes <= tuning::staged_segment_bytes;
  const bool turns_scan = !is_short && !interleaved && writes_columns(pass) &&
                          pass.shape[0] >= tuning::fewest_turned_scans;
  staged = (is_short || is_small || turns_scan) && pass.shape.rank() == 2 &&
           Stager::row_axis(segments_last(pass)) == 0;
  across =
      side_by_side >= (pass.prefix ? tuning::fewest_scanned_columns : tuning::fewest_columns) ||
      is_short || staged ||
      (may_widen && side_by_side > tuning::longest_vector_step && has_dense_rows(pass));
  if (!across) {
    // Segments that share cache lines go to one thread, and take turns.
    const bool shares_target =
        pass.segment_rank == 1 && writes_columns(pass) && segments < tuning::fewest_turned_scans;
    block = std::min(round_up(std::clamp<std::int64_t>(tuning::shortest_chunk / whole, 1, 256),
                              shares_target ? segments : side_by_side),
                     segments);
    split = pass.prefix ? whole
                        : round_up(pass.count() / tuning::most_chunks + 1, tuning::shortest_chunk);
    stretch = interleaved || shares_target ? tuning::interleaved_stretch
              : pass.prefix                ? tuning::prefix_chunk
                                           : split;
    return;
  }
  turned = is_exact;
  const auto columns = [&] {
    // A scan has only its blocks to share among threads.
    if (staged && turns_scan)
      return scanned_columns(segments, tile_padding, tuning::gathered_columns);
    if (staged && only_folds) {
      return std::clamp(round_up(tuning::staged_bytes / bytes, tile_padding),
                        tuning::gathered_columns, tuning::most_staged_columns);
    }
    if (turned || side_by_side < tuning::fewest_columns) return tuning::gathered_columns;
    if (!pass.prefix) return folded_columns(pass);
    return scanned_columns(
        segments, tuning::gathered_columns,
        writes_columns(pass) ? tuning::most_columns : tuning::most_staged_columns);
  };
  block = std::min(columns(), segments);
  if (may_widen && !staged && block == segments) abreast = abreast_for(segments, length);
  const std::int64_t even = pass.count() / tuning::column_parts / (block * abreast);
  const std::int64_t fewest_rows = turned ? tuning::most_rows : tuning::fewest_rows;
  split = pass.prefix ? whole
                      : abreast * round_up(std::clamp(even, fewest_rows, tuning::most_rows), 16);
  if (staged) tiling.ahead = 0;
  staged_rows = turns_scan ? std::min(length, tuning::staged_scan_rows) : length;
  const detail::Operand* leader = detail::leading_operand(pass);
  if (block < segments && interleaved && length >= tuning::short_segment && leader != nullptr)
    tiling.prefetch_rows(pass.shape.rank() - pass.segment_rank - 1, block * itemsize(leader->type));
}

detail::Pass segments_last(detail::Pass pass) {
  const auto rotate = [&pass](Dims& dims) {
    std::rotate(&dims[0], &dims[0] + pass.segment_rank, &dims[0] + dims.rank());
  };
  rotate(pass.shape);
  for (detail::Operand* operand : detail::segment_operands(pass)) rotate(operand->strides);
  for (std::size_t i = 0; pass.prefix && i < pass.prefix->targets.size(); ++i)
    pass.prefix->targets[i].shape = pass.shape;
  return pass;
}

}  // namespace lanefold::cpu
