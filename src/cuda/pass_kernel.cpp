#include "cuda/pass_kernel.hpp"

#include "cuda/queue.hpp"

namespace lanefold::cuda {
namespace {

using detail::Arguments;
using gpu::Parameters;

class PassKernel final : public detail::Kernel {
 public:
  PassKernel(Gpu& gpu, const detail::Pass& pass)
      : gpu_(gpu),
        pass_(pass),
        geometry_(gpu::choose_geometry(pass)),
        parameters_(pass),
        groups_(static_cast<unsigned>(gpu::group_count(pass, geometry_, gpu.multiprocessors()))),
        states_bytes_(groups_ > 1 ? groups_ * gpu::states_bytes(pass) : 0) {}

  /// The groups' states, and then room for a ticket.
  [[nodiscard]] std::size_t scratch_bytes() const override {
    return states_bytes_ > 0 ? states_bytes_ + sizeof(unsigned) : 0;
  }

  void warm(const Arguments& arguments) const override { function(arguments); }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    const ContextScope api(gpu_.context());
    Handle kernel = function(arguments);
    auto& stream = static_cast<StreamQueue&>(queue);
    Handle ticket = states_bytes_ > 0 && !arguments.callers_scratch ? stream.ticket() : nullptr;
    if (states_bytes_ > 0 && ticket == nullptr) {
      ticket = arguments.scratch + states_bytes_;
      check(api->cuMemsetD32Async(ticket, 0, 1, stream.native_handle()), "clearing a counter");
    }
    thread_local std::vector<std::uint64_t> words;
    parameters_.fill(arguments, words);
    words[Parameters::scratch_word] = reinterpret_cast<std::uintptr_t>(arguments.scratch);
    words[Parameters::ticket_word] = reinterpret_cast<std::uintptr_t>(ticket);
    void* parameter = words.data();
    check(api->cuLaunchKernel(kernel, groups_, 1, 1, static_cast<unsigned>(geometry_.threads), 1, 1,
                              0, stream.native_handle(), &parameter, nullptr),
          "launching a kernel");
  }

 private:
  /// The variant of the kernel for the alignment of these addresses.
  Handle function(const Arguments& arguments) const {
    thread_local gpu::Alignment aligned;
    aligned.clear();
    for (const detail::Operand& operand : pass_.body.operands) {
      const auto address = reinterpret_cast<std::uintptr_t>(arguments.address(operand));
      aligned.push_back(gpu::is_vectorisable(operand, geometry_) &&
                        (address & (itemsize(operand.type) * geometry_.width - 1)) == 0);
    }
    const std::lock_guard lock(mutex_);
    Handle& variant = variants_[aligned];
    if (variant == nullptr)
      variant = gpu_.function(gpu::generate(pass_, geometry_, parameters_, aligned, dialect));
    return variant;
  }

  Gpu& gpu_;
  const detail::Pass& pass_;
  gpu::Geometry geometry_;
  Parameters parameters_;
  unsigned groups_;
  std::size_t states_bytes_;

  mutable std::mutex mutex_;
  mutable std::map<gpu::Alignment, Handle> variants_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_kernel(Gpu& gpu, const detail::Pass& pass) {
  return std::make_unique<PassKernel>(gpu, pass);
}

}  // namespace lanefold::cuda
