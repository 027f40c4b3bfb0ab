#include "backends/gpu/batch_kinds.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "ir/counters.hpp"
#include "planner/axes.hpp"

namespace lanefold::gpu {
namespace {

using detail::Operand;
using detail::Pass;

/// The groups of a flat scan wait for one another, which those of a batch cannot. So it becomes a
/// scan of one segment, if its pass has nothing that must be flat.
std::optional<Pass> as_one_segment(Pass pass) {
  const auto is_in_step = [&pass](const detail::Target& target) {
    return target.shape == pass.shape;
  };
  if (pass.shape.rank() > 1 || pass.count() < 2 || !pass.folds.empty() ||
      !pass.epilogue.code.empty() || !std::ranges::all_of(pass.prefix->targets, is_in_step))
    return std::nullopt;
  const std::int64_t length = pass.count();
  pass.shape = {1, length};
  pass.segment_rank = 1;
  for (Operand* operand : segment_operands(pass))
    operand->strides = {operand->strides[0] * length, operand->strides[0]};
  for (detail::Target& target : pass.prefix->targets) target.shape = pass.shape;
  return pass;
}

/// All that a kernel's source takes from the shape and the strides of a pass; empty if the pass
/// must run alone.
std::vector<int> kind_of(const Pass& pass, const Geometry& geometry) {
  if (geometry.skeleton == Skeleton::tiles || geometry.cluster > 1 ||
      (pass.prefix && pass.segment_rank == 0))
    return {};
  std::vector<int> kind{static_cast<int>(geometry.skeleton),
                        geometry.threads,
                        geometry.resident,
                        geometry.width,
                        geometry.depth,
                        geometry.run,
                        geometry.table_counters,
                        geometry.holds_rows ? 1 : 0,
                        geometry.pairs ? 1 : 0,
                        geometry.skeleton == Skeleton::rows ? geometry.subgroup : 0,
                        pass.shape.rank(),
                        pass.segment_rank,
                        has_short_offsets(pass) ? 1 : 0};
  const std::vector<Operand>& body = pass.body.operands;
  const auto add = [&](const Operand& operand) {
    const auto alike = std::ranges::find(body, operand.strides, &Operand::strides) - body.begin();
    kind.insert(kind.end(), {follows_flat_index(pass, operand) ? 1 : 0, static_cast<int>(alike)});
    for (const std::int64_t stride : operand.strides)
      kind.push_back(stride == 0 || stride == 1 ? static_cast<int>(stride) : 2);
  };
  std::ranges::for_each(body, add);
  std::ranges::for_each(pass.epilogue.operands, add);
  if (pass.prefix) std::ranges::for_each(pass.prefix->targets, add, &detail::Target::operand);
  return kind;
}

class Kinds final : public detail::Kernel {
 public:
  Kinds(std::span<const Pass> passes, const BatchMaker& maker) {
    std::map<std::vector<int>, Kind> kinds;
    for (const Pass& given : passes) {
      std::optional<Pass> scan =
          given.prefix && given.segment_rank == 0 ? as_one_segment(given) : std::nullopt;
      const Pass& pass = scan ? scans_.emplace_back(std::move(*scan)) : given;
      const Geometry geometry = maker.geometry(pass);
      Kind& kind = kinds[kind_of(pass, geometry)];
      kind.members.push_back({&pass, geometry});
      kind.given.push_back(&given);
    }
    for (const auto& [name, kind] : kinds) {
      if (!name.empty() && kind.members.size() >= maker.fewest_members) {
        BatchGrid grid(kind.members, maker.multiprocessors);
        if (grid.member_words() <= BatchGrid::most_member_words) {
          kernels_.push_back(maker.together(std::move(grid)));
          continue;
        }
      }
      for (const Pass* pass : kind.given) kernels_.push_back(maker.alone(*pass));
    }
  }

  [[nodiscard]] std::size_t size() const { return kernels_.size(); }

  [[nodiscard]] std::size_t scratch_bytes() const override {
    std::size_t most = 0;
    for (const auto& kernel : kernels_) most = std::max(most, kernel->scratch_bytes());
    return most;
  }

  void warm(const detail::Arguments& arguments) const override {
    for (const auto& kernel : kernels_) kernel->warm(arguments);
  }

  void launch(detail::Queue& queue, const detail::Arguments& arguments) const override {
    // A failed compilation must not leave some outputs written.
    if (size() > 1) warm(arguments);
    for (const auto& kernel : kernels_) kernel->launch(queue, arguments);
    // The runtime counts one launch for the whole batch.
    detail::count(detail::Counter::launches, std::ssize(kernels_) - 1);
  }

 private:
  struct Kind {
    std::vector<BatchMember> members;
    std::vector<const Pass*> given;  ///< the same passes, as they would run alone
  };

  std::deque<Pass> scans_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_batch_kernel(std::span<const Pass> passes,
                                                  const BatchMaker& maker) {
  auto kinds = std::make_unique<Kinds>(passes, maker);
  return kinds->size() < passes.size() ? std::move(kinds) : nullptr;
}

}  // namespace lanefold::gpu
