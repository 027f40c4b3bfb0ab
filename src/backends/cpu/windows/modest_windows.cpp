#include "backends/cpu/windows/modest_windows.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/windows/lines.hpp"

namespace lanefold::cpu {
namespace {

/// Asks whether the bool is true anywhere in the lines.
detail::Pass search_for(const ModestForm& form, const detail::Sliding& sliding) {
  detail::Pass search = over_lines(form.pass, sliding);
  search.folds = {{detail::Prim::fold_max, form.is_too_large, -1, false}};
  return search;
}

class ModestOrGeneral final : public detail::Kernel {
 public:
  ModestOrGeneral(const detail::Pass& search, std::optional<Isa> target,
                  std::unique_ptr<Kernel> modest, std::unique_ptr<Kernel> general)
      : count_(search.count()),
        search_(search, true, {}, tiling_of(search), target),
        modest_(std::move(modest)),
        general_(std::move(general)) {}

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return std::max(modest_->scratch_bytes(), general_->scratch_bytes());
  }
  [[nodiscard]] std::string method() const override { return modest_->method(); }

  void launch(detail::Queue& queue, const detail::Arguments& arguments) const override {
    (has_too_large(arguments) ? general_ : modest_)->launch(queue, arguments);
  }

 private:
  [[nodiscard]] bool has_too_large(const detail::Arguments& arguments) const {
    std::atomic<bool> found = false;
    const Tasks tasks{pieces(count_, tuning::shortest_chunk), count_};
    tasks.share(search_.memory_bytes(), [&](std::byte* memory, std::size_t /*seat*/) {
      return [&, cursor = search_.begin(memory, arguments)](std::int64_t task) mutable {
        if (found.load(std::memory_order_relaxed)) return;
        const std::int64_t first = task * tuning::shortest_chunk;
        FoldState any{};
        state_kernels(detail::Prim::fold_max).start(any);
        search_.run(cursor, {first, std::min(first + tuning::shortest_chunk, count_), 0, 0, 1},
                    &any, Body::nothing, Body::nothing);
        if (any.max.key != 0) found.store(true, std::memory_order_relaxed);
      };
    });
    return found;
  }

  std::int64_t count_;
  Body search_;
  std::unique_ptr<Kernel> modest_;
  std::unique_ptr<Kernel> general_;
};

}  // namespace

std::unique_ptr<detail::Kernel> modest_or_general(const ModestForm& form,
                                                  const detail::Sliding& sliding,
                                                  std::optional<Isa> target,
                                                  std::unique_ptr<detail::Kernel> modest,
                                                  std::unique_ptr<detail::Kernel> general) {
  return std::make_unique<ModestOrGeneral>(search_for(form, sliding), target, std::move(modest),
                                           std::move(general));
}

}  // namespace lanefold::cpu
