// The compiled forms of one kernel, and how to launch them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "backends/cuda/queue.hpp"
#include "backends/gpu/generator.hpp"

namespace lanefold::cuda {

class Variants {
 public:
  /// `table_words` is the size of the argument of a batch, or else 0.
  Variants(Gpu& gpu, const detail::Pass& pass, const gpu::Geometry& geometry,
           std::size_t table_words = 0)
      : gpu_(gpu),
        pass_(pass),
        geometry_(geometry),
        parameters_(pass, geometry_),
        table_words_(table_words) {}

  [[nodiscard]] const gpu::Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const gpu::Parameters& parameters() const { return parameters_; }

  Function& find(const gpu::Variant& variant) const {
    driver();  // throws after a fork, when the lock may be held for ever
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Function>& function = functions_[variant];
    if (function == nullptr) {
      function = gpu_.function(
          gpu::generate(pass_, geometry_, parameters_, variant, dialect, table_words_));
    }
    return *function;
  }

  /// The kernel to launch on the stream. The context must be current.
  Handle ready(const gpu::Variant& variant, const StreamQueue& stream) const {
    Function& chosen = find(variant);
    if (!chosen.captured && stream.is_capturing()) chosen.captured = true;
    // Only new kernels crowd out old ones, so only they pay for the wait, which no capture allows.
    if (!chosen.has_run) {
      chosen.has_run = true;
      if (!chosen.captured) gpu_.unload_retired();
    }
    return chosen.kernel;
  }

  void launch(Handle kernel, const StreamQueue& stream, std::int64_t groups, void* words) const {
    check(driver().cuLaunchKernel(kernel, static_cast<unsigned>(groups), 1, 1,
                                  static_cast<unsigned>(geometry_.threads), 1, 1, 0,
                                  stream.native_handle(), &words, nullptr),
          "launching a kernel");
  }

 private:
  Gpu& gpu_;
  const detail::Pass& pass_;
  gpu::Geometry geometry_;
  gpu::Parameters parameters_;
  std::size_t table_words_;

  mutable std::mutex mutex_;
  mutable std::map<gpu::Variant, std::shared_ptr<Function>> functions_;
};

}  // namespace lanefold::cuda
