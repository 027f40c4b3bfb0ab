#include "backends/cpu/backend.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/groups/group_runner.hpp"
#include "backends/cpu/isa.hpp"
#include "backends/cpu/jit/loop.hpp"
#include "backends/cpu/rows/fetched_sums.hpp"
#include "backends/cpu/rows/row_runner.hpp"
#include "backends/cpu/run/batch_runner.hpp"
#include "backends/cpu/run/concurrent_runner.hpp"
#include "backends/cpu/run/pass_runner.hpp"
#include "backends/cpu/run/segment_runner.hpp"
#include "backends/cpu/scan/row_selection.hpp"
#include "backends/cpu/sort/order_runner.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/tuning.hpp"
#include "backends/cpu/windows/window_runner.hpp"
#include "ir/fail.hpp"
#include "planner/batches.hpp"

namespace lanefold::cpu {
namespace {

using detail::Memory;

class HostQueue final : public detail::Queue {
 public:
  [[nodiscard]] void* native_handle() const override { return nullptr; }
  void copy(void* target, const void* source, std::size_t bytes) override {
    constexpr std::size_t piece = std::size_t{1} << 20;
    std::atomic<std::size_t> next = 0;
    auto work = [&] {
      for (std::size_t at = next.fetch_add(piece); at < bytes; at = next.fetch_add(piece)) {
        if (at > 0) checkpoint();
        std::memcpy(static_cast<std::byte*>(target) + at,
                    static_cast<const std::byte*>(source) + at, std::min(piece, bytes - at));
      }
    };
    share_work(std::clamp<std::size_t>(bytes / piece, 1, thread_count()) - 1, work);
  }
  void synchronize() override {}
  std::shared_ptr<detail::Fence> record() override { return nullptr; }
  void wait(const detail::Fence& fence) override {
    if (!fence.done()) fence.synchronize();
  }
};

template <class Make>
std::unique_ptr<detail::Kernel> for_best_target(const Make& make) {
  try {
    return make(jit::target());
  } catch (const jit::Forbidden&) {
    return make(std::nullopt);
  }
}

class Host final : public detail::Backend {
 public:
  Host() { name = "cpu"; }

  [[nodiscard]] std::string_view kind() const override { return "cpu"; }
  [[nodiscard]] int index() const override { return 0; }
  [[nodiscard]] std::string description() const override {
    return detail::join(cpu::name(active_isa()), " vectors, ", thread_count(),
                        thread_count() == 1 ? " thread" : " threads");
  }
  [[nodiscard]] std::size_t memory_bytes() const override { return memory_bytes_; }
  [[nodiscard]] detail::IdleLimits idle_limits() const override {
    return detail::IdleLimits::of_host(memory_bytes_);
  }
  [[nodiscard]] bool is_host() const override { return true; }

  void* allocate(std::size_t bytes, Memory /*memory*/) override {
    // Huge pages spare a large array most of its page faults and TLB misses.
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool large = bytes >= 2 * huge_page;
    void* address = nullptr;
    if (posix_memalign(&address, large ? huge_page : detail::scratch_alignment, bytes) != 0)
      return nullptr;
    if (large) madvise(address, bytes, MADV_HUGEPAGE);
    return address;
  }
  void deallocate(void* address, Memory /*memory*/) noexcept override {
    // malloc keeps the pages of a free block that lies below one in use. Warm loops do not come
    // here, since their workspace holds on to their memory.
    const std::size_t bytes = malloc_usable_size(address);
    if (bytes >= 4 * page_bytes_) {
      const std::size_t lead = -reinterpret_cast<std::uintptr_t>(address) % page_bytes_;
      madvise(static_cast<std::byte*>(address) + lead, (bytes - lead) / page_bytes_ * page_bytes_,
              MADV_DONTNEED);
    }
    std::free(address);
  }

  std::unique_ptr<detail::Queue> create_queue() override { return std::make_unique<HostQueue>(); }
  std::unique_ptr<detail::Queue> adopt_queue(void* native) override {
    if (native != nullptr) {
      detail::fail(ErrorCode::invalid_argument, "Stream: the cpu has no native streams to adopt");
    }
    return create_queue();
  }

  [[nodiscard]] detail::CostModel cost_model() const override { return tuning::costs; }

  std::unique_ptr<detail::Kernel> prepare(const detail::Pass& pass) override {
    return for_best_target([&](std::optional<Isa> target) { return make_runner(pass, target); });
  }
  std::unique_ptr<detail::Kernel> prepare_batch(std::span<const detail::Pass> passes) override {
    const auto make = is_simple(passes.front()) ? make_batch_runner : make_concurrent_runner;
    return for_best_target([&](std::optional<Isa> target) { return make(passes, target); });
  }

 private:
  std::size_t page_bytes_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t memory_bytes_ = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes_;
};

// Made while the library loads, so that no fork finds a thread in the middle of that.
[[maybe_unused]] const detail::Backend& early_host = backend();

}  // namespace

std::unique_ptr<detail::Kernel> make_runner(const detail::Pass& pass, std::optional<Isa> target) {
  if (pass.ordering) return make_order_runner(pass, target);
  if (pass.grouping) return make_group_runner(pass, target);
  if (pass.segment_rank == 0)
    return skipping_dropped_rows(pass, target, make_pass_runner(pass, target));
  if (auto runner = make_window_runner(pass, target)) return runner;
  if (auto runner = make_fetched_sums(pass, target)) return runner;
  if (auto runner = make_row_runner(pass, target)) return runner;
  return std::make_unique<SegmentRunner>(pass, SegmentLayout(pass), target);
}

detail::Backend& backend() {
  static auto* const host = new Host;
  return *host;
}

}  // namespace lanefold::cpu
