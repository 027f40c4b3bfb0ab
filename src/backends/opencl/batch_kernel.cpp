#include "backends/opencl/batch_kernel.hpp"

#include <algorithm>
#include <array>

#include "backends/gpu/batch_kinds.hpp"
#include "backends/opencl/grid.hpp"
#include "backends/opencl/pass_kernel.hpp"
#include "backends/opencl/variants.hpp"
#include "ir/counters.hpp"
#include "ir/per_thread.hpp"
#include "planner/axes.hpp"

namespace lanefold::opencl {
namespace {

using detail::Arguments;
using gpu::BatchGrid;
using gpu::Parameters;

/// A kernel chooses among them for each operand, so its size grows with this.
constexpr std::size_t most_buffers = 256;
/// An address is the number of its buffer from this bit up, and an offset. See prelude.cl.
constexpr int buffer_shift = 48;

std::vector<std::size_t> with_scratch(std::vector<std::size_t> address_words) {
  address_words.push_back(Parameters::scratch_word);
  return address_words;
}

/// The words of the operands that a step touches. Each buffer costs a launch about a microsecond.
std::vector<std::size_t> words_for(Step step, const detail::Pass& pass,
                                   const Parameters& parameters) {
  std::vector<std::size_t> words;
  for (const detail::Operand& operand : pass.body.operands) {
    if (step == Step::main || is_uniform(operand)) words.push_back(parameters.word_of(operand));
  }
  for (std::size_t i = 0; pass.prefix && i < pass.prefix->targets.size(); ++i)
    words.push_back(parameters.word_of(pass.prefix->targets[i].operand));
  for (const detail::Operand& operand : pass.epilogue.operands) {
    if (step == Step::finish || pass.segment_rank > 0) words.push_back(parameters.word_of(operand));
  }
  return words;
}

/// What one launch is given.
struct Table {
  /// Turns an address into the number of its buffer and an offset.
  void resolve(std::size_t word, const AddressSpace& addresses) {
    const Spot spot = addresses.find(reinterpret_cast<const void*>(words[word]));
    const auto index =
        static_cast<std::size_t>(std::ranges::find(buffers, spot.buffer) - buffers.begin());
    if (index == buffers.size()) buffers.push_back(spot.buffer);
    words[word] = index << buffer_shift | spot.offset;
  }

  std::vector<std::uint64_t> words;
  std::vector<Handle> buffers;
};

class BatchKernel final : public detail::Kernel {
 public:
  BatchKernel(Context& context, BatchGrid grid)
      : context_(context),
        grid_(std::move(grid)),
        buffers_(std::min(most_buffers, Variants::most_buffers(context.hardware()))),
        variants_(context, grid_.pass(), grid_.geometry(),
                  with_scratch(Parameters(grid_.pass(), grid_.geometry()).address_words()), false,
                  buffers_) {
    const detail::Pass& pass = grid_.pass();
    const Parameters parameters(pass, grid_.geometry());
    steps_.push_back({Step::main, words_for(Step::main, pass, parameters)});
    if (pass.segment_rank == 0 && !pass.epilogue.stores.empty())
      steps_.push_back({Step::finish, words_for(Step::finish, pass, parameters)});
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return grid_.states_bytes(); }

  void warm(const Arguments& arguments) const override { function(arguments); }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    Function& chosen = function(arguments);
    auto& tables = detail::per_thread<std::array<Table, 2>, BatchKernel>();
    const std::lock_guard lock(chosen.mutex);
    for (std::size_t entry = 0; entry < grid_.entries();) {
      // The runtime counts one launch for each kernel.
      if (entry > 0) detail::count(detail::Counter::launches);
      const std::size_t steps = grid_.only_clears(entry) ? 1 : steps_.size();
      const std::int64_t groups = fill(tables, entry, arguments);
      for (std::size_t i = 0; i < steps; ++i) {
        Table& table = tables[i];
        table.buffers.resize(buffers_);
        for (std::size_t k = 0; k < buffers_; ++k)
          Variants::set_buffer(chosen, k, table.buffers[k]);
        variants_.launch(
            chosen, queue, table.words, steps_[i].step,
            steps_[i].step == Step::main ? groups : table.words[BatchGrid::members_word]);
      }
    }
    check(api().clFlush(queue.native_handle()), "submitting work");
  }

 private:
  struct StepWords {
    Step step;
    std::vector<std::size_t> words;
  };

  /// Takes entries from `next` on, while every step has room for their buffers. Gives their groups.
  std::int64_t fill(std::array<Table, 2>& tables, std::size_t& next,
                    const Arguments& arguments) const {
    for (Table& table : tables) {
      table.words.assign({0, reinterpret_cast<std::uintptr_t>(arguments.scratch), 0});
      table.buffers.clear();
      table.resolve(BatchGrid::scratch_word, context_.addresses());
    }
    std::array<std::int64_t, 2> groups{};
    const std::size_t first = next;
    for (bool has_room = true; has_room && grid_.can_share_launch(first, next); ++next) {
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        const std::size_t start = tables[i].words.size();
        grid_.add(next, arguments, tables[i].words, groups[i]);
        for (const std::size_t word : steps_[i].words)
          tables[i].resolve(start + BatchGrid::place_of(word), context_.addresses());
        has_room = has_room && tables[i].buffers.size() + steps_[i].words.size() <= buffers_;
      }
    }
    return groups[0];
  }

  Function& function(const Arguments& arguments) const {
    auto& variant = detail::per_thread<gpu::Variant, BatchKernel>();
    grid_.find_variant(arguments, variant);
    return variants_.find(variant);
  }

  Context& context_;
  BatchGrid grid_;
  std::vector<StepWords> steps_;
  std::size_t buffers_;
  Variants variants_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_batch_kernel(Context& context,
                                                  std::span<const detail::Pass> passes) {
  // A kernel with that many arguments is slow to compile and to launch.
  constexpr std::size_t fewest_passes = 8;
  const Hardware& hardware = context.hardware();
  return gpu::make_batch_kernel(
      passes,
      {.geometry = [&](const detail::Pass& pass) { return geometry_of(pass, hardware, true); },
       .together =
           [&](BatchGrid grid) { return std::make_unique<BatchKernel>(context, std::move(grid)); },
       .alone = [&](const detail::Pass& pass) { return make_pass_kernel(context, pass); },
       .fewest_members = fewest_passes,
       .multiprocessors = hardware.compute_units});
}

}  // namespace lanefold::opencl
