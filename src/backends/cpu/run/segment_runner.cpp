#include "backends/cpu/run/segment_runner.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/run/worker.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {

using detail::Arguments;
using detail::Instruction;
using detail::Pass;

SegmentRunner::SegmentRunner(const Pass& given, SegmentLayout layout, std::optional<Isa> target)
    : layout_(std::move(layout)),
      pass_(layout_.across ? segments_last(given) : given),
      segment_shape_(given.segment_shape()),
      width_(static_cast<std::size_t>(layout_.block)),
      blocks_(pieces(layout_.segments, layout_.block)),
      splits_(pieces(layout_.length, layout_.split)),
      helpers_(helpers_for(std::max(given.count(), layout_.segments))),
      folder_(pass_, [this](std::size_t /*fold*/) { return layout_.turned; }),
      tables_(pass_, helpers_ + 1),
      slots_(folder_.slots()),
      in_columns_(layout_.across && !layout_.turned),
      epilogue_(pass_, pass_.epilogue, segment_shape_, {target},
                Tiling::in_cache(tuning::shortest_tile)) {
  if (layout_.across) {
    across_.emplace(pass_, layout_, folder_, tables_, target);
  } else {
    body_.emplace(pass_, true, tables_.readers(), layout_.tiling, target);
    if (pass_.prefix) prefix_runner_.emplace(pass_, layout_.tiling.past_cache);
  }
  const std::size_t states = in_columns_ ? 0 : width_ * std::max<std::size_t>(slots_, 1);
  work_home_ = detail::round_up(states * sizeof(FoldState), 64);
  body_home_ = work_home_ + (prefix_runner_ ? prefix_runner_->memory_bytes() : 0);
  epilogue_home_ = body_home_ + (across_ ? across_->memory_bytes() : body_->memory_bytes());
}

void SegmentRunner::launch(detail::Queue& /*queue*/, const Arguments& arguments) const {
  Tables::Run tables(tables_, arguments,
                     tables_.scratch_bytes() > 0 ? arguments.scratch + saved_bytes() : nullptr);
  share(arguments, tables, blocks_ * splits_, &SegmentRunner::run_part);
  if (splits_ > 1 && slots_ > 0) share(arguments, tables, blocks_, &SegmentRunner::merge_splits);
}

/// Of the splits' states, which come first in the scratch.
std::size_t SegmentRunner::saved_bytes() const {
  return splits_ > 1 ? splits_ * blocks_ * part_bytes() : 0;
}
std::size_t SegmentRunner::part_bytes() const {
  return in_columns_ ? across_->columns().saved_bytes() : width_ * slots_ * sizeof(FoldState);
}

// A thread's memory holds a block's states or carries, what works on them, and the epilogue's.
SegmentRunner::Worker SegmentRunner::begin(std::byte* memory, const Arguments& arguments,
                                           Tables::Run& tables) const {
  epilogue_.begin(memory + epilogue_home_, arguments);
  std::byte* own = memory + body_home_;
  return {memory, arguments, Tables::ThreadCounts(tables),
          body_ ? std::optional(body_->begin(own, arguments)) : std::nullopt,
          across_ ? std::optional(across_->begin(own, arguments)) : std::nullopt};
}

void SegmentRunner::run_alone(std::byte* memory, const Arguments& arguments, std::int64_t first,
                              std::int64_t end) const {
  Tables::Run tables(tables_, arguments, nullptr);
  Worker worker = begin(memory, arguments, tables);
  for (; first < end; first += layout_.block) {
    const Part part{first, static_cast<std::size_t>(std::min(layout_.block, end - first)), 0,
                    layout_.length};
    run_body(worker, part);
    if (!pass_.epilogue.stores.empty()) finish(worker, part);
  }
}

void SegmentRunner::share(const Arguments& arguments, Tables::Run& tables, std::int64_t count,
                          Task task) const {
  Claims claims(count, helpers_ + 1);
  const auto work = [&](std::byte* memory) {
    Worker worker = begin(memory, arguments, tables);
    claims.for_each([&](std::int64_t index) {
      if (index > 0) checkpoint();
      (this->*task)(worker, index);
    });
    worker.counts.flush();
    if (layout_.tiling.past_cache) finish_streaming();
  };
  work_with_memory(std::min<std::size_t>(helpers_, count - 1), memory_bytes(), work);
}

Part SegmentRunner::part_of(std::int64_t block, std::int64_t split) const {
  const std::int64_t segment = block * layout_.block;
  const std::int64_t start = split * layout_.split;
  return {segment, static_cast<std::size_t>(std::min(layout_.block, layout_.segments - segment)),
          start, std::min(start + layout_.split, layout_.length)};
}

std::byte* SegmentRunner::saved(const Worker& worker, std::int64_t part) const {
  return worker.arguments.scratch + part * part_bytes();
}

void SegmentRunner::run_body(Worker& worker, const Part& part) const {
  if (across_) {
    across_->run(*worker.across, part, reinterpret_cast<FoldState*>(worker.memory), worker.counts);
  } else if (prefix_runner_) {
    scan_along(worker, part);
  } else {
    fold_along(worker, part);
  }
}

void SegmentRunner::run_part(Worker& worker, std::int64_t index) const {
  const Part part = part_of(index / splits_, index % splits_);
  run_body(worker, part);
  if (slots_ == 0) return;
  if (splits_ == 1) return finish(worker, part);
  if (in_columns_) return across_->columns().save(worker.memory + work_home_, saved(worker, index));
  std::memcpy(saved(worker, index), worker.memory, part_bytes());
}

/// Calls `visit(segment, start, end)` for stretches that cover the part, each segment's in order.
template <class Visit>
void SegmentRunner::for_each_stretch(const Part& part, const Visit& visit) const {
  for (std::int64_t start = part.start; start < part.end; start += layout_.stretch) {
    for (std::size_t segment = 0; segment < part.segments; ++segment)
      visit(segment, start, std::min(start + layout_.stretch, part.end));
  }
}

/// Runs a stretch of one segment. `take(values, n)` sees each tile before it is stored.
template <class Take>
void SegmentRunner::run_stretch(Worker& worker, std::int64_t segment, std::int64_t start,
                                std::int64_t end, FoldState* states, const Take& take) const {
  const std::int64_t origin = segment * layout_.length;
  const auto take_all = [&](const Input* values, std::int64_t /*first*/, std::size_t n) {
    take(values, n);
    worker.counts.add(values, n);
  };
  body_->run(*worker.body, {origin + start, origin + end, origin, origin + 1, 1}, states, take_all,
             Body::nothing);
}

void SegmentRunner::fold_along(Worker& worker, const Part& part) const {
  auto* states = reinterpret_cast<FoldState*>(worker.memory);
  for (std::size_t segment = 0; segment < part.segments; ++segment)
    folder_.start(states + segment * slots_);
  for_each_stretch(part, [&](std::size_t segment, std::int64_t start, std::int64_t end) {
    run_stretch(worker, part.segment + segment, start, end, states + segment * slots_,
                Body::nothing);
  });
}

void SegmentRunner::scan_along(Worker& worker, const Part& part) const {
  auto* carries = reinterpret_cast<Carry*>(worker.memory);
  std::byte* work = worker.memory + work_home_;
  std::fill_n(carries, part.segments, prefix_runner_->first_carry(worker.body->uniform_values()));
  for_each_stretch(part, [&](std::size_t segment, std::int64_t start, std::int64_t end) {
    std::size_t length = 0;
    run_stretch(worker, part.segment + segment, start, end, nullptr,
                [&](const Input* values, std::size_t n) {
                  length = prefix_runner_->add(work, length, values, 0, n);
                });
    const Carry carry = carries[segment];
    carries[segment] = prefix_runner_->next_carry(work, length, carry);
    prefix_runner_->write(work, length, carry, (part.segment + segment) * layout_.length + start,
                          worker.arguments);
  });
}

void SegmentRunner::merge_splits(Worker& worker, std::int64_t block) const {
  const Part part = part_of(block, 0);
  std::byte* work = worker.memory + work_home_;
  auto* states = reinterpret_cast<FoldState*>(worker.memory);
  if (in_columns_) {
    across_->columns().restore(work, saved(worker, block * splits_));
  } else {
    std::memcpy(states, saved(worker, block * splits_), part_bytes());
  }
  for (std::int64_t split = 1; split < splits_; ++split) {
    std::byte* more = saved(worker, block * splits_ + split);
    if (in_columns_) across_->columns().merge(work, more, part.segments);
    for (std::size_t segment = 0; segment < part.segments && !in_columns_; ++segment)
      folder_.merge(states + segment * slots_,
                    reinterpret_cast<FoldState*>(more) + segment * slots_);
    checkpoint(split * layout_.block, (split + 1) * layout_.block);
  }
  finish(worker, part);
}

/// Runs the epilogue of the part's segments.
void SegmentRunner::finish(Worker& worker, const Part& part) const {
  std::byte* tile_program = worker.memory + epilogue_home_;
  auto* states = reinterpret_cast<FoldState*>(worker.memory);
  for (std::size_t segment = 0; segment < part.segments && !in_columns_; ++segment)
    folder_.finish(states + segment * slots_, worker.arguments, segment_shape_,
                   part.segment + segment);
  for (std::size_t segment = 0; segment < part.segments;) {
    const auto first = static_cast<std::int64_t>(part.segment + segment);
    const std::size_t n =
        epilogue_.tile_at(first, static_cast<std::int64_t>(part.segment + part.segments));
    const auto read = [&](const Instruction& result, std::byte* out) {
      if (in_columns_)
        return across_->columns().read(worker.memory + work_home_, result, segment, n, out);
      for (std::size_t i = 0; i < n; ++i)
        folder_.read(states + (segment + i) * slots_, result, out + i * itemsize(result.type));
    };
    epilogue_.compute(tile_program, worker.arguments, first, n, {}, std::cref(read));
    epilogue_.store(tile_program, worker.arguments, first, n);
    segment += n;
  }
}

}  // namespace lanefold::cpu
