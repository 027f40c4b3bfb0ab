#include "backends/cuda/pass_kernel.hpp"

#include "backends/cuda/variants.hpp"
#include "backends/gpu/launches.hpp"
#include "ir/per_thread.hpp"

namespace lanefold::cuda {
namespace {

using detail::Arguments;
using gpu::Parameters;

/// The groups' states must fit the buffer that the NPP drop-in asks for, on a GPU of any size.
unsigned groups_for(const detail::Pass& pass, const gpu::Geometry& geometry, int multiprocessors) {
  if (gpu::states_bytes(pass) > 128) multiprocessors = std::min(multiprocessors, 200);
  return static_cast<unsigned>(gpu::group_count(pass, geometry, multiprocessors));
}

class PassKernel final : public detail::Kernel {
 public:
  PassKernel(Gpu& gpu, const detail::Pass& pass)
      : gpu_(gpu),
        pass_(pass),
        variants_(gpu, pass, gpu::choose_geometry(pass, gpu.abilities())),
        geometry_(variants_.geometry()),
        launches_(gpu::launches_of(pass, geometry_, gpu.multiprocessors())),
        groups_(launches_ ? 1 : groups_for(pass, geometry_, gpu.multiprocessors())),
        states_bytes_(detail::round_up(groups_ > 1 ? groups_ * gpu::saved_bytes(pass) : 0, 16)),
        // See look_back.cuh: a header, the first level of the tree, and six more.
        zeroed_bytes_(pass.prefix ? 16 + 2 * gpu::carry_bytes(pass) *
                                             (std::size_t{groups_} + 6 * (groups_ / 32 + 1))
                      : states_bytes_ > 0 ? 16
                                          : 0) {}

  /// The groups' states, and then what must be zero at the launch.
  [[nodiscard]] std::size_t scratch_bytes() const override {
    return launches_ ? launches_->scratch_bytes() : states_bytes_ + zeroed_bytes_;
  }

  void warm(const Arguments& arguments) const override { variants_.find(variant(arguments)); }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    const ContextScope api(gpu_.context());
    auto& stream = static_cast<StreamQueue&>(queue);
    Handle kernel = variants_.ready(variant(arguments), stream);
    auto& words = detail::per_thread<std::vector<std::uint64_t>, PassKernel>();
    variants_.parameters().fill(arguments, words);
    words[Parameters::scratch_word] = reinterpret_cast<std::uintptr_t>(arguments.scratch);
    const auto enqueue = [&](std::int64_t groups) {
      variants_.launch(kernel, stream, groups, words.data());
    };
    for (const detail::Table& table : pass_.tables) {
      check(api->cuMemsetD32Async(arguments.address(pass_.body.operands[table.target]), 0,
                                  2 * table.size, stream.native_handle()),
            "clearing a table");
    }
    if (launches_) return launches_->run(variants_.parameters(), words, std::cref(enqueue));

    std::byte* zeroed = arguments.scratch + states_bytes_;
    const bool only_ticket = states_bytes_ > 0 && !pass_.prefix;
    Handle ticket = only_ticket && !arguments.callers_scratch ? stream.ticket() : nullptr;
    if (zeroed_bytes_ > 0 && ticket == nullptr) {
      ticket = zeroed;
      check(api->cuMemsetD32Async(zeroed, 0, zeroed_bytes_ / 4, stream.native_handle()),
            "clearing the scratch");
    }
    words[Parameters::ticket_word] = reinterpret_cast<std::uintptr_t>(ticket);
    words[Parameters::prefix_word] = reinterpret_cast<std::uintptr_t>(zeroed);
    enqueue(groups_);
  }

 private:
  const gpu::Variant& variant(const Arguments& arguments) const {
    auto& found = detail::per_thread<gpu::Variant, PassKernel>();
    found.find(pass_, geometry_, &arguments);
    return found;
  }

  Gpu& gpu_;
  const detail::Pass& pass_;
  Variants variants_;
  const gpu::Geometry& geometry_;
  std::unique_ptr<gpu::Launches> launches_;
  unsigned groups_;
  std::size_t states_bytes_;
  std::size_t zeroed_bytes_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_kernel(Gpu& gpu, const detail::Pass& pass) {
  return std::make_unique<PassKernel>(gpu, pass);
}

}  // namespace lanefold::cuda
