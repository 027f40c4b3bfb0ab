#include "gpu/geometry.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "fold/host.hpp"
#include "plan/axes.hpp"

namespace lanefold::gpu {
namespace {

using detail::Operand;
using detail::Pass;
using detail::Prim;

// From sweeps of threads, resident groups and depth over 19 workloads on an H200. Light folds reach
// the floor with 1,024 threads per multiprocessor and four loads per thread and input. Heavier ones
// lose more from spilled registers or idle threads than they gain from loads in flight.
constexpr int vector_bytes = 16;
constexpr int map_threads = 256;
constexpr int fold_threads = 512;
constexpr int most_fold_groups = 512;
constexpr int chain_threads = 256;  ///< a warp for each level of the look back, and one more
constexpr int chain_shared_bytes = 40 << 10;
constexpr int bytes_in_flight = 128;  ///< per thread of a fold
/// Instructions, over all of a thread's elements, past which unrolling only slows the compiler.
constexpr int unrolled_work = 1536;
/// The 32-bit registers that loads and fold states may take of the 64 that a thread has.
constexpr int spare_registers = 44;

int work_per_element(const Pass& pass) {
  int work = 3 * static_cast<int>(pass.folds.size());
  for (const detail::Instruction& instruction : pass.body.code) {
    const bool divides = instruction.prim == Prim::div || instruction.prim == Prim::ratio ||
                         instruction.prim == Prim::sqrt;
    work += divides ? 16 : is_math(instruction.prim) ? 48 : 1;
  }
  return std::max(work, 1);
}

std::int64_t step_of(const Operand& operand) { return operand.strides[operand.strides.rank() - 1]; }

bool is_vectorisable(const Operand& operand, const Geometry& geometry) {
  if (geometry.width == 1) return detail::is_pair(operand.type);
  return step_of(operand) == 1 &&
         std::all_of(operand.strides.begin(), operand.strides.end() - 1,
                     [&geometry](std::int64_t stride) { return stride % geometry.width == 0; });
}

}  // namespace

int stashed_bytes(const Pass& pass) {
  std::size_t bytes = itemsize(pass.body.code[pass.chain->term].type);
  for (const detail::Target& target : pass.chain->targets)
    bytes += pass.chain->selects ? itemsize(target.operand.type) : 0;
  return static_cast<int>(bytes);
}

std::size_t states_bytes(const Pass& pass) {
  std::size_t bytes = 0;
  for (const detail::Fold& fold : pass.folds) {
    switch (fold.kind) {
      case Prim::fold_sum: bytes += sizeof(scalar::lf_sum); break;
      case Prim::fold_squares: bytes += sizeof(scalar::lf_squares); break;
      case Prim::fold_moments: bytes += sizeof(scalar::lf_moments); break;
      case Prim::fold_total: bytes += sizeof(scalar::lf_total); break;
      default: bytes += sizeof(scalar::lf_extreme);
    }
  }
  return bytes;
}

Geometry choose_geometry(const Pass& pass) {
  int widest = 1;
  int element_bytes = 0;
  bool any_adjacent = false;
  for (const Operand& operand : pass.body.operands) {
    if (is_uniform(operand)) continue;
    widest = std::max(widest, static_cast<int>(itemsize(operand.type)));
    element_bytes += static_cast<int>(itemsize(operand.type));
    any_adjacent = any_adjacent || step_of(operand) == 1;
  }
  if (pass.chain) {
    widest = std::max(widest, static_cast<int>(itemsize(pass.body.code[pass.chain->term].type)));
    for (const detail::Target& target : pass.chain->targets)
      widest = std::max(widest, static_cast<int>(itemsize(target.operand.type)));
  }
  const int most_elements = std::max(unrolled_work / work_per_element(pass), 1);
  if (pass.line_rank > 0) {
    const auto depth = static_cast<int>(std::bit_floor<unsigned>(std::clamp(
        std::min(most_elements, bytes_in_flight / 2 / std::max(element_bytes, 1)), 1, 8)));
    return {map_threads, 2, 1, depth};
  }
  int width = any_adjacent && pass.count() > 1 ? std::max(vector_bytes / widest, 1) : 1;
  // A vector stays within one row.
  const std::int64_t row = pass.shape.rank() > 1 ? pass.shape[pass.shape.rank() - 1] : 0;
  while (width > 1 && (width > most_elements || row % width != 0)) width /= 2;

  if (pass.chain) {
    // Tiles as long as shared memory allows: each costs a look back.
    const int room = chain_shared_bytes / chain_threads / stashed_bytes(pass);
    width = std::clamp(static_cast<int>(std::bit_floor(static_cast<unsigned>(room))), 1, width);
    const int longest =
        std::min({room / width, std::max(most_elements / width, 1), width > 1 ? 16 : 32});
    const int depth = static_cast<int>(std::bit_floor(static_cast<unsigned>(longest)));
    const bool crowded =
        depth * width * element_bytes + static_cast<int>(states_bytes(pass)) > 4 * spare_registers;
    return {chain_threads, crowded ? 2 : 4, width, depth};
  }

  const int vector = std::max(element_bytes, 1) * width;
  const int wanted = pass.folds.empty() ? vector_bytes : bytes_in_flight;
  int depth = width > 1 || widest == vector_bytes ? 4 : 8;
  while (depth > 1 &&
         (depth * vector > wanted || depth * width > most_elements || pass.count() <= 1))
    depth /= 2;
  if (pass.folds.empty()) return {map_threads, 1, width, depth};

  const auto fits = [&](int loads) {
    return (loads * vector + static_cast<int>(states_bytes(pass))) / 4 <= spare_registers;
  };
  if (fits(depth)) return {fold_threads, 2, width, depth};
  if (depth * vector == bytes_in_flight && fits(depth / 2))
    return {fold_threads, 2, width, std::max(depth / 2, 1)};
  return {fold_threads / 2, 3, width, depth};
}

std::int64_t group_count(const Pass& pass, const Geometry& geometry, int multiprocessors) {
  const std::int64_t tile = std::int64_t{geometry.threads} * geometry.depth * geometry.width;
  if (pass.chain) {
    const std::int64_t tiles = std::max<std::int64_t>(pass.count() - 1, 0) / tile + 1;
    if (tiles > 1 << 30)
      detail::fail(ErrorCode::shape, pass.count(),
                   " elements are too many for a scan or a selection on a GPU");
    return tiles;
  }
  const std::int64_t wanted =
      pass.count() / tile + (pass.count() % tile + geometry.threads - 1) / geometry.threads;

  const std::int64_t most = pass.folds.empty()
                                ? 1 << 30
                                : std::min(multiprocessors * geometry.resident, most_fold_groups);
  return std::clamp<std::int64_t>(wanted, 1, most);
}

void find_alignment(const Pass& pass, const Geometry& geometry, const detail::Arguments* arguments,
                    Alignment& aligned) {
  aligned.clear();
  const auto add = [&](const Operand& operand) {
    const auto address = reinterpret_cast<std::uintptr_t>(
        arguments != nullptr ? arguments->address(operand) : nullptr);
    aligned.push_back(is_vectorisable(operand, geometry) &&
                      (address & (itemsize(operand.type) * geometry.width - 1)) == 0);
  };
  std::for_each(pass.body.operands.begin(), pass.body.operands.end(), add);
  if (!pass.chain || pass.chain->selects) return;
  for (const detail::Target& target : pass.chain->targets) add(target.operand);
}

}  // namespace lanefold::gpu
