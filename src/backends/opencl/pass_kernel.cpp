#include "backends/opencl/pass_kernel.hpp"

#include "backends/opencl/grid.hpp"
#include "backends/opencl/variants.hpp"
#include "ir/per_thread.hpp"

namespace lanefold::opencl {
namespace {

using detail::Arguments;
using gpu::Parameters;

/// OpenCL has no ticket, and uses that word for the stash.
std::vector<std::size_t> address_words(const Parameters& parameters) {
  std::vector<std::size_t> words = parameters.address_words();
  words.insert(words.begin(),
               {Parameters::scratch_word, Parameters::ticket_word, Parameters::prefix_word});
  return words;
}

class PassKernel final : public detail::Kernel {
 public:
  PassKernel(Context& context, const detail::Pass& pass)
      : context_(context),
        pass_(pass),
        grid_(pass, context.hardware()),
        parameters_(pass, grid_.geometry),
        variants_(context, pass, grid_.geometry, address_words(parameters_), grid_.staged) {}

  [[nodiscard]] std::size_t scratch_bytes() const override { return grid_.scratch_bytes; }

  void warm(const Arguments& arguments) const override { function(arguments); }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    const Api& cl = api();
    Function& chosen = function(arguments);
    auto& words = detail::per_thread<std::vector<std::uint64_t>, PassKernel>();
    parameters_.fill(arguments, words);
    const auto scratch = reinterpret_cast<std::uintptr_t>(arguments.scratch);
    words[Parameters::scratch_word] = scratch;
    words[Parameters::prefix_word] = scratch + grid_.totals_offset;
    words[Parameters::ticket_word] = scratch + grid_.stash_offset;

    const std::lock_guard lock(chosen.mutex);
    std::size_t next = 0;
    for (const std::size_t word : variants_.address_words()) {
      // What the kernel does not touch, such as an empty array, may have no buffer.
      const Spot spot = context_.addresses().find(reinterpret_cast<const void*>(words[word]));
      Variants::set_buffer(chosen, next++, spot.buffer);
      words[word] = spot.offset;
    }

    const auto enqueue = [&](Step step, std::size_t groups) {
      variants_.launch(chosen, queue, words, step, groups, step == Step::finish ? grid_.groups : 0);
    };
    for (const detail::Table& table : pass_.tables) {
      constexpr std::int64_t zero = 0;
      const Spot spot =
          context_.addresses().find(arguments.address(pass_.body.operands[table.target]));
      check(cl.clEnqueueFillBuffer(queue.native_handle(), spot.buffer, &zero, sizeof zero,
                                   spot.offset, table.size * sizeof zero, 0, nullptr, nullptr),
            "clearing a table");
    }
    if (grid_.launches) {
      grid_.launches->run(parameters_, words,
                          [&enqueue](std::int64_t groups) { enqueue(Step::main, groups); });
    } else {
      if (grid_.groups > 1 && pass_.prefix) enqueue(Step::totals, grid_.groups);
      enqueue(Step::main, grid_.groups);
      if (grid_.groups > 1 && !pass_.epilogue.stores.empty()) {
        words[Parameters::count_word] = 0;
        enqueue(Step::finish, 1);
      }
    }
    check(cl.clFlush(queue.native_handle()), "submitting work");
  }

 private:
  Function& function(const Arguments& arguments) const {
    auto& variant = detail::per_thread<gpu::Variant, PassKernel>();
    variant.find(pass_, grid_.geometry, &arguments);
    return variants_.find(variant);
  }

  Context& context_;
  const detail::Pass& pass_;
  Grid grid_;
  Parameters parameters_;
  Variants variants_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_kernel(Context& context, const detail::Pass& pass) {
  return std::make_unique<PassKernel>(context, pass);
}

}  // namespace lanefold::opencl
