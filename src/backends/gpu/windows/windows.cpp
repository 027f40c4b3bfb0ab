#include "backends/gpu/windows/windows.hpp"

#include <algorithm>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/sizing.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"
#include "planner/sliding.hpp"

namespace lanefold::gpu {
namespace {

using detail::Fold;
using detail::join;
using detail::Operand;
using detail::Pass;
using detail::Prim;
using detail::Sliding;

using i64 = std::int64_t;
#include "backends/gpu/windows/launch.h"

constexpr int most_local_bytes = 30 << 10;
/// Of a thread's windows, which it holds in registers.
constexpr int held_bytes = 128;

/// At least the size of lf_parts.
int parts_bytes(const Pass& pass) {
  auto bytes = static_cast<int>(states_bytes(pass));
  // These have one word, where their states have two.
  for (const Fold& fold : pass.folds)
    bytes -= fold.kind == Prim::fold_sum || (is_extreme(fold.kind) && !fold.indexed) ? 8 : 0;
  return bytes;
}

/// At least the size of a struct of these operands' elements.
template <class Operands>
int struct_bytes(const Operands& types) {
  std::size_t unit = 4;
  for (const DType type : types) unit = std::max<std::size_t>(unit, itemsize(type) > 4 ? 8 : 4);
  std::size_t bytes = 0;
  for (const DType type : types) bytes += detail::round_up(itemsize(type), unit);
  return static_cast<int>(std::max(bytes, unit));
}

int staged_bytes(const Pass& pass) {
  std::vector<DType> inputs;
  std::vector<DType> results;
  for (const Operand& operand : pass.body.operands) {
    if (!is_uniform(operand)) inputs.push_back(operand.type);
  }
  results.reserve(pass.epilogue.stores.size());
  for (const detail::Store& store : pass.epilogue.stores)
    results.push_back(pass.epilogue.operands[store.operand].type);
  return std::max(struct_bytes(inputs), struct_bytes(results));
}

/// The lines that are nearer to one another in memory than a line's elements are.
std::int64_t inner_lines(const Pass& pass, const Sliding& sliding) {
  std::int64_t lines = 1;
  for (int axis = sliding.axis + 1; axis < pass.segment_rank; ++axis) lines *= pass.shape[axis];
  return lines;
}

class WindowSteps final : public Steps {
 public:
  WindowSteps(const Pass& pass, const Geometry& geometry) {
    const Sliding sliding = *sliding_of(pass);
    const std::int64_t lanes = geometry.threads / geometry.columns;
    const std::int64_t tile = lanes * geometry.depth;
    lf_launch launch{.level = 0,
                     .levels = 0,
                     .lines = pass.segments() / sliding.windows,
                     .inner = inner_lines(pass, sliding),
                     .windows = sliding.windows,
                     .width = sliding.width,
                     .step = sliding.step,
                     .lanes = lanes};
    const std::int64_t sets = units(launch.lines, geometry.columns);
    // A level takes a launch and a read, so it must spare each tile more than that.
    std::int64_t all_blocks = 0;
    for (std::int64_t blocks = sliding.line_length() / tile, middle = sliding.width;
         middle >= 3 * tile; blocks /= tile, middle /= tile) {
      launch.levels = ++launch.level;
      add_launch(launch, sets * blocks);
      all_blocks += blocks;
    }
    reserve(all_blocks * launch.lines, parts_bytes(pass));
    launch.level = 0;
    launch.lanes = floor_power(sliding.width / geometry.depth, static_cast<int>(lanes));
    add_launch(launch, sets * units(sliding.line_length() - sliding.width + 1, tile));
  }
};

}  // namespace

std::optional<Geometry> window_geometry(const Pass& pass, const Abilities& device) {
  const std::optional<Sliding> sliding = sliding_of(pass);
  if (!sliding || sliding->width >= std::int64_t{1} << 31) return std::nullopt;
  const int parts = parts_bytes(pass);
  const int staged = staged_bytes(pass);
  // The windows of one thread have the same centre, and constant counts.
  const int held =
      parts - 16 * static_cast<int>(std::ranges::count_if(pass.folds, [](const Fold& fold) {
                return fold.kind == Prim::fold_moments && fold.second < 0;
              }));
  const int work = work_per_element(pass) + static_cast<int>(pass.epilogue.code.size());
  const int resident = parts > 16 ? 4 : 6;
  const int local_bytes = device.share(resident, most_local_bytes);
  Geometry geometry{floor_power(local_bytes / std::max(2 * parts, 3 * staged),
                                std::min(device.most_threads, 128)),
                    resident, 1, 1};
  geometry.skeleton = Skeleton::windows;
  geometry.row_axis = sliding->axis;
  const int most =
      geometry.threads > 1
          ? std::min({unrolled_work / 2 / work, held_bytes * (parts > 16 ? 2 : 1) / held, 16})
          : 64;
  const int room = local_bytes / geometry.threads / staged - 1;
  geometry.depth =
      std::max(floor_power(std::min<std::int64_t>({sliding->width, room}), std::max(most, 1)), 2);
  geometry.loads = std::min(geometry.depth, 8);

  // A line's threads read whole sectors, and are no more than its windows need.
  const int most_lines = std::max(geometry.threads / 8, 1);
  const std::int64_t inner = inner_lines(pass, *sliding);
  const std::int64_t starts = sliding->line_length() - sliding->width + 1;
  const int needed = ceil_power(units(starts, geometry.depth), geometry.threads);
  const int for_short_lines = std::min(geometry.threads / needed, most_lines);
  // A thread that has a line to itself needs many levels for a wide window.
  const int side_by_side =
      ceil_power(inner, sliding->width > 3 * geometry.depth ? 32 : geometry.threads);
  geometry.columns = std::min({std::max(side_by_side, for_short_lines), geometry.threads,
                               ceil_power(pass.segments() / sliding->windows, geometry.threads)});
  return geometry;
}

std::unique_ptr<Launches> window_launches(const Pass& pass, const Geometry& geometry) {
  return std::make_unique<WindowSteps>(pass, geometry);
}

std::string window_results(const Pass& pass) {
  std::string members;
  for (const detail::Store& store : pass.epilogue.stores) {
    for (std::size_t part = 0; part < 2 && store.values[part] >= 0; ++part) {
      members += join("  ", type_name(pass.epilogue.code[store.values[part]].type), " y",
                      store.operand, "_", part, ";\n");
    }
  }
  return structure("lf_results", members);
}

SteppedSource window_source(const Pass& pass, const Geometry& geometry,
                            const MemorySource& memory) {
  const Sliding sliding = *sliding_of(pass);
  std::string text = macros({{"LINES", geometry.columns},
                             {"INTERLEAVED", inner_lines(pass, sliding) > 1},
                             {"STEPS", sliding.step > 1}});
  text +=
      "LF_FN void lf_store_results(const lf_arguments* a, const lf_results* results, lf_place "
      "place) {\n";
  for (const detail::Store& store : pass.epilogue.stores) {
    for (std::size_t part = 0; part < 2 && store.values[part] >= 0; ++part) {
      text += join("  ", memory.element(pass.epilogue.operands[store.operand], part),
                   " = results->y", store.operand, "_", part, ";\n");
    }
  }
  return {
      "  lf_parts parts;\n", "",
      join(text, "}\n", embedded("backends/gpu/windows/launch.h"),
           embedded("backends/gpu/kernels/steps.h"), embedded("backends/gpu/windows/windows.h"))};
}

}  // namespace lanefold::gpu
