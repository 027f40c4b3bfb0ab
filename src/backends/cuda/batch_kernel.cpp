#include "backends/cuda/batch_kernel.hpp"

#include <algorithm>
#include <bit>

#include "backends/cuda/pass_kernel.hpp"
#include "backends/cuda/variants.hpp"
#include "backends/gpu/batch_kinds.hpp"
#include "ir/counters.hpp"
#include "ir/per_thread.hpp"

namespace lanefold::cuda {
namespace {

using detail::Arguments;
using gpu::BatchGrid;

/// A launch copies the whole argument, and each size of it is another kernel.
std::size_t table_words(const Gpu& gpu, const BatchGrid& grid) {
  const std::size_t most = gpu.parameter_bytes() / sizeof(std::uint64_t);
  const std::size_t wanted = BatchGrid::header_words + grid.members() * grid.member_words();
  return wanted <= 512 ? 512 : std::min(std::bit_ceil(wanted), most);
}

class BatchKernel final : public detail::Kernel {
 public:
  BatchKernel(Gpu& gpu, BatchGrid grid)
      : gpu_(gpu),
        grid_(std::move(grid)),
        table_words_(table_words(gpu, grid_)),
        variants_(gpu, grid_.pass(), grid_.geometry(), table_words_),
        tickets_(grid_.pass().folds.empty() || grid_.pass().segment_rank > 0 ? 0
                                                                             : grid_.members()) {}

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return grid_.states_bytes() + tickets_ * sizeof(std::uint32_t);
  }

  void warm(const Arguments& arguments) const override { variants_.find(variant(arguments)); }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    const ContextScope api(gpu_.context());
    const auto& stream = static_cast<StreamQueue&>(queue);
    Handle kernel = variants_.ready(variant(arguments), stream);
    std::byte* tickets = arguments.scratch + grid_.states_bytes();
    if (tickets_ > 0) {
      check(api->cuMemsetD32Async(tickets, 0, tickets_, stream.native_handle()),
            "clearing the scratch");
    }
    auto& table = detail::per_thread<std::vector<std::uint64_t>, BatchKernel>();
    for (std::size_t entry = 0; entry < grid_.entries();) {
      // The runtime counts one launch for each kernel.
      if (entry > 0) detail::count(detail::Counter::launches);
      table.assign({0, reinterpret_cast<std::uintptr_t>(arguments.scratch),
                    reinterpret_cast<std::uintptr_t>(tickets)});
      std::int64_t groups = 0;
      const std::size_t first = entry;
      while (grid_.can_share_launch(first, entry) &&
             table.size() + grid_.member_words() <= table_words_)
        grid_.add(entry++, arguments, table, groups);
      table.resize(table_words_);
      variants_.launch(kernel, stream, groups, table.data());
    }
  }

 private:
  const gpu::Variant& variant(const Arguments& arguments) const {
    auto& found = detail::per_thread<gpu::Variant, BatchKernel>();
    grid_.find_variant(arguments, found);
    return found;
  }

  Gpu& gpu_;
  BatchGrid grid_;
  std::size_t table_words_;
  Variants variants_;
  std::size_t tickets_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_batch_kernel(Gpu& gpu, std::span<const detail::Pass> passes) {
  gpu::Abilities device = gpu.abilities();
  device.in_batch = true;
  return gpu::make_batch_kernel(
      passes,
      {.geometry =
           [&device](const detail::Pass& pass) { return gpu::choose_geometry(pass, device); },
       .together =
           [&gpu](BatchGrid grid) { return std::make_unique<BatchKernel>(gpu, std::move(grid)); },
       .alone = [&gpu](const detail::Pass& pass) { return make_pass_kernel(gpu, pass); },
       .fewest_members = 2,
       .multiprocessors = gpu.multiprocessors()});
}

}  // namespace lanefold::cuda
