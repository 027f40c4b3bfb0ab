#include "backends/cpu/run/concurrent_runner.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>

#include "backends/cpu/backend.hpp"
#include "backends/cpu/run/worker.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;

class ConcurrentRunner final : public detail::Kernel {
 public:
  ConcurrentRunner(std::span<const Pass> passes, std::optional<Isa> target) {
    std::vector<std::reference_wrapper<const Pass>> sorted(passes.begin(), passes.end());
    // The shortest come last, and fill the gaps at the end.
    std::ranges::stable_sort(sorted, std::greater(), &Pass::count);
    std::int64_t left = 0;
    for (const Pass& pass : passes) left += pass.count() + tuning::elements_per_start;
    for (const Pass& pass : sorted) {
      // One thread would still be at such a pass when the others had done all the rest.
      const bool is_long = claimed_.empty() && pass.count() > left / (2 * thread_count());
      const auto& runner = (is_long ? shared_ : claimed_).emplace_back(make_runner(pass, target));
      std::size_t& bytes = is_long ? shared_bytes_ : thread_bytes_;
      bytes = std::max(bytes, detail::round_up(runner->scratch_bytes(), detail::scratch_alignment));
      if (is_long) left -= pass.count() + tuning::elements_per_start;
    }
    helpers_ = helpers_for(left);
  }

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return std::max(shared_bytes_, (helpers_ + 1) * thread_bytes_);
  }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    for (const auto& runner : shared_) {
      runner->launch(queue, arguments);
      checkpoint();
    }
    std::atomic<std::size_t> next = 0;
    std::atomic<std::size_t> threads = 0;
    std::atomic_flag has_failed;
    std::exception_ptr failure;
    work_with_memory(helpers_, 0, [&](std::byte* /*memory*/) {
      Arguments own = arguments;
      if (thread_bytes_ > 0) own.scratch += threads++ * thread_bytes_;
      try {
        for (std::size_t pass = next++; pass < claimed_.size(); pass = next++) {
          claimed_[pass]->launch(queue, own);
          checkpoint();
        }
      } catch (const std::exception&) {
        // A runner may allocate, and a helper must not throw.
        next = claimed_.size();
        if (!has_failed.test_and_set()) failure = std::current_exception();
      }
    });
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::vector<std::unique_ptr<Kernel>> shared_;
  std::vector<std::unique_ptr<Kernel>> claimed_;
  std::size_t shared_bytes_ = 0;  ///< these two are of scratch
  std::size_t thread_bytes_ = 0;
  std::size_t helpers_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_concurrent_runner(std::span<const Pass> passes,
                                                       std::optional<Isa> target) {
  return std::make_unique<ConcurrentRunner>(passes, target);
}

}  // namespace lanefold::cpu
