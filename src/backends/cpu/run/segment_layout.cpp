#include "backends/cpu/run/segment_layout.hpp"

#include <algorithm>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

SegmentLayout::SegmentLayout(const detail::Pass& pass)
    : segments(pass.segments()), length(pass.count() / segments), tiling(tiling_of(pass)) {
  const bool interleaved = segments_interleave(pass);
  const std::int64_t side_by_side = interleaved ? pass.shape[pass.segment_rank - 1] : 1;
  const std::int64_t whole = std::max<std::int64_t>(length, 1);
  across = side_by_side >= tuning::fewest_columns ||
           (length < tuning::short_segment && segments >= length);
  if (!across) {
    block =
        round_up(std::clamp<std::int64_t>(tuning::shortest_chunk / whole, 1, 256), side_by_side);
    split = pass.prefix ? whole
                        : round_up(pass.count() / tuning::most_chunks + 1, tuning::shortest_chunk);
    stretch = interleaved   ? tuning::interleaved_stretch
              : pass.prefix ? tuning::prefix_chunk
                            : split;
    return;
  }
  turned = std::ranges::any_of(
      pass.folds, [](const detail::Fold& fold) { return fold.kind == detail::Prim::fold_exact; });
  // A scan has only its blocks to share among threads.
  const std::int64_t columns =
      turned || side_by_side < tuning::fewest_columns ? tuning::gathered_columns
      : pass.prefix ? std::clamp(round_up(segments / 16, tile_padding), tuning::gathered_columns,
                                 tuning::most_columns)
                    : tuning::most_columns;
  block = std::min(columns, segments);
  const std::int64_t even = pass.count() / tuning::column_parts / block;
  const std::int64_t fewest_rows = turned ? tuning::most_rows : tuning::fewest_rows;
  split = pass.prefix ? whole : round_up(std::clamp(even, fewest_rows, tuning::most_rows), 16);
  if (tiling.ahead == 0 || block == segments || !interleaved || length < tuning::short_segment)
    return;
  // What follows a block's row in memory is another block's, so its own later rows are prefetched.
  const detail::Operand& leader = *detail::leading_operand(pass);
  const std::size_t bytes = itemsize(leader.type);
  tiling.ahead =
      (tiling.ahead / (block * bytes) + 1) * leader.strides[pass.shape.rank() - 1] * bytes;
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
