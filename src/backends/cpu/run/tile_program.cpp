#include "backends/cpu/run/tile_program.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <utility>

#include "backends/cpu/fold/state_kernels.hpp"
#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/axes.hpp"
#include "planner/rare.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Prim;

constexpr std::size_t varies = ~std::size_t{0};

bool reads_operand(const Instruction& instruction) {
  return instruction.prim == Prim::array || instruction.prim == Prim::iota;
}

using Operands = std::array<Input, 4>;

/// Member by member, as the values were just stored: a wider load would wait for those stores.
[[gnu::always_inline]] inline void gather(const std::array<int, 4>& args, const Input* values,
                                          Operands& operands) {
  for (std::size_t i = 0; i < args.size() && args[i] >= 0; ++i) {
    const volatile Input& value = values[args[i]];
    operands[i] = {value.data, value.index_mask, value.later, value.rate, value.nearest};
  }
}

}  // namespace

TileProgram::TileProgram(const detail::Pass& pass, const detail::Stage& stage, const Shape& shape,
                         Readers readers, const Tiling& tiling)
    : pass_(pass),
      stage_(stage),
      is_single_(shape.rank() == 0),
      row_(shape.rank() > 1 && shape[shape.rank() - 1] >= tuning::long_row ? shape[shape.rank() - 1]
                                                                           : 0),
      lags_(std::ranges::any_of(stage.code, &Instruction::lagging)),
      tiling_(tiling),
      kept_(readers.values) {
  for (const detail::Operand& operand : stage_.operands) accesses_.emplace_back(shape, operand);
  if (&stage == &pass.body && pass.prefix) {
    ++readers.kernels;
    kept_.insert(kept_.end(), {pass.prefix->term, pass.prefix->init});
    for (const detail::Target& target : pass.prefix->targets)
      kept_.insert(kept_.end(), target.values.begin(), target.values.end());
  }
  for (const detail::Store& store : stage_.stores) {
    kept_.insert(kept_.end(), store.values.begin(), store.values.end());
  }
  std::erase(kept_, -1);
  choose_steps();
  fuse_steps();
  choose_direct_stores();
  assign_prefetches(readers.values);
  assign_homes(readers.kernels);
}

void TileProgram::choose_steps() {
  const std::vector<Instruction>& code = stage_.code;
  std::vector<bool> needed(code.size());
  for (const int value : kept_) needed[value] = true;
  for (std::size_t value = code.size(); value-- > 0;) {
    for (std::size_t i = 0; needed[value] && i < code[value].arity(); ++i)
      needed[code[value].args[i]] = true;
  }

  const std::vector<bool> rare = rare_values(stage_, kept_);
  std::vector<bool> varying(code.size());
  for (int value = 0; value < static_cast<int>(code.size()); ++value) {
    if (!needed[value]) continue;
    const Instruction& instruction = code[value];
    const auto [a, b, c] = instruction.args;
    KernelCall step{&instruction, value, {a, b, c, -1}};
    step.is_rare = rare[value];
    step.fill = find_move_kernels(itemsize(instruction.type)).move;
    if (takes_states(instruction.prim)) {
      step.kernel = find_state_kernel(stage_, instruction);
    } else if (instruction.arity() > 0) {
      step.kernel =
          find_map_kernel(instruction.prim, instruction.type, code[instruction.args[0]].type);
    }
    varying[value] = reads_operand(instruction)
                         ? !is_uniform(stage_.operands[instruction.immediate])
                         : is_fold_result(instruction.prim) && !is_single_;
    for (std::size_t i = 0; i < instruction.arity(); ++i) {
      if (varying[instruction.args[i]]) varying[value] = true;
    }
    (varying[value] ? varying_ : uniform_).push_back(step);
  }
}

/// A value that one step alone reads need not pass through the cache.
void TileProgram::fuse_steps() {
  std::vector<int> uses(stage_.code.size());
  for (const int value : kept_) ++uses[value];
  for (const KernelCall& step : varying_) {
    for (std::size_t i = 0; i < step.instruction->arity(); ++i) ++uses[step.args[i]];
  }
  std::vector<bool> plain(stage_.code.size());  // whether a step has just its own operation
  for (KernelCall& step : varying_) {
    const Instruction& outer = *step.instruction;
    plain[step.value] = true;
    // Each set bit is an operand to make in the same kernel.
    for (const unsigned sides : {3U, 1U, 2U}) {
      Inner inner;
      std::vector<int> args;
      for (std::size_t i = 0; i < outer.arity(); ++i) {
        const int value = outer.args[i];
        const Instruction& first = stage_.code[value];
        const bool fuses = (sides >> i & 1) != 0 && uses[value] == 1 && plain[value] &&
                           first.arity() > 0 && stage_.code[first.args[0]].type == outer.type;
        if (fuses) inner[i] = first.prim;
        const auto own = fuses ? std::span(first.args).first(first.arity()) : std::span(&value, 1);
        args.insert(args.end(), own.begin(), own.end());
      }
      const MapKernel all = find_fused_kernel(outer.prim, inner, outer.type);
      if (all == nullptr) continue;
      step.kernel = all;
      std::ranges::copy(args, step.args.begin());
      plain[step.value] = false;
      for (std::size_t i = 0; i < outer.arity(); ++i) uses[outer.args[i]] -= inner[i] ? 1 : 0;
      break;
    }
  }
  std::erase_if(varying_, [&uses](const KernelCall& step) { return uses[step.value] == 0; });
}

void TileProgram::choose_direct_stores() {
  // In place, nothing may be written while a later step could still read it through a pointer.
  const bool alone =
      stage_.stores.size() == 1 && pass_.folds.empty() && pass_.tables.empty() && !pass_.prefix;
  for (KernelCall& step : varying_) {
    for (int store = 0; store < static_cast<int>(stage_.stores.size()); ++store) {
      const std::array<int, 2>& values = stage_.stores[store].values;
      if (values[0] != step.value && values[1] != step.value) continue;
      step.may_borrow = !pass_.in_place;
      if (step.kernel != nullptr && !tiling_.past_cache && (!pass_.in_place || alone))
        step.store = store;
    }
  }
}

void TileProgram::assign_prefetches(const std::vector<int>& folded) {
  if (tiling_.ahead == 0 || pass_.segment_rank > 0 || pass_.prefix) return;
  const auto bytes_of = [this](int value) { return itemsize(stage_.code[value].type); };
  std::vector<Carrier> carriers;
  std::vector<std::size_t> arrays;
  for (const KernelCall& step : varying_) {
    const Instruction& instruction = *step.instruction;
    if (step.always_runs()) carriers.push_back({cost_of(instruction.prim), {}});
    for (std::size_t i = 0; step.always_runs() && i < step.args.size() && step.args[i] >= 0; ++i)
      carriers.back().bytes.push_back(bytes_of(step.args[i]));
    if (instruction.prim == Prim::array && accesses_[instruction.immediate].has_adjacent_rows() &&
        std::ranges::count(streamed_, instruction.immediate) == 0) {
      streamed_.push_back(instruction.immediate);
      arrays.push_back(bytes_of(step.value));
    }
  }
  if (carriers.empty()) return;
  for (const int value : folded) {
    if (value < 0 || std::ranges::count(folded_, value) > 0) continue;
    folded_.push_back(value);
    carriers.push_back({cost_of(Prim::fold_sum), {bytes_of(value)}});
  }
  prefetches_ = plan_prefetches(carriers, arrays);
}

bool TileProgram::is_lone_kernel(std::size_t kernels) const {
  for (const KernelCall& step : varying_) {
    const bool borrowed = step.instruction->prim == Prim::array && step.may_borrow;
    if (!borrowed && step.store < 0) return false;
    kernels += borrowed ? 0 : 1;
  }
  const auto in_memory_order = [this](const detail::Operand& operand) {
    return is_uniform(operand) || (!detail::is_pair(operand.type) && is_contiguous(pass_, operand));
  };
  return kernels == 1 &&
         std::all_of(stage_.operands.begin(), stage_.operands.end(), in_memory_order);
}

void TileProgram::assign_homes(std::size_t kernels) {
  std::vector<int> last_use(stage_.code.size(), -1);
  for (const KernelCall& step : varying_) {
    for (std::size_t i = 0; i < step.args.size() && step.args[i] >= 0; ++i)
      last_use[step.args[i]] = step.value;
  }
  for (const int value : kept_) last_use[value] = -1;

  // Homes are first counted in bytes per element. One is reused only for elements of the same size,
  // so a kernel may overwrite its own operand.
  std::size_t width = 0;
  std::multimap<std::size_t, std::size_t> spare;
  std::map<int, std::size_t> home_of;
  for (KernelCall& step : varying_) {
    // In the home of its usual value, a Prim::mostly has nothing to copy.
    if (step.instruction->prim == Prim::mostly && last_use[step.args[1]] == step.value) {
      if (auto own = home_of.extract(step.args[1])) home_of[step.value] = own.mapped();
    }
    for (const int arg : step.args) {
      if (arg < 0 || last_use[arg] != step.value) continue;
      if (const auto own = home_of.extract(arg))
        spare.emplace(itemsize(stage_.code[arg].type), own.mapped());
    }
    const std::size_t bytes = itemsize(step.instruction->type);
    if (!home_of.contains(step.value)) {
      const auto reused = spare.extract(bytes);
      home_of[step.value] = reused ? reused.mapped() : std::exchange(width, width + bytes);
    }
    step.home = home_of[step.value];
  }
  tile_ = tiling_.tile;
  while (tile_ > tuning::shortest_tile && tile_ * width > tuning::working_bytes) tile_ /= 2;
  if (&stage_ == &pass_.body && is_lone_kernel(kernels)) {
    const auto count = static_cast<std::size_t>(pass_.count());
    tile_ = std::min(tiling_.lone_tile, std::max(tile_, std::bit_ceil(count)));
  }

  streams_home_ = stage_.code.size() * sizeof(Input);
  memory_bytes_ = detail::round_up(streams_home_ + streamed_.size() * sizeof(std::byte*), 64);
  for (KernelCall& step : varying_) step.home = memory_bytes_ + step.home * tile_;
  memory_bytes_ += width * tile_;
  for (KernelCall& step : uniform_) {
    step.home = memory_bytes_;
    memory_bytes_ += itemsize(step.instruction->type) * copies_of(step);
  }
}

/// A uniform value that is stored is spread over a whole tile.
std::size_t TileProgram::copies_of(const KernelCall& uniform) const {
  return !is_single_ && std::ranges::count(kept_, uniform.value) > 0 ? tile_ : tile_padding;
}

void TileProgram::begin(std::byte* memory, const detail::Arguments& arguments,
                        const Results& results) const {
  Input* values = values_in(memory);
  for (const KernelCall& step : uniform_) {
    const Instruction& instruction = *step.instruction;
    std::byte* home = memory + step.home;
    if (step.kernel != nullptr) {
      Operands operands;
      gather(step.args, values, operands);
      step.kernel(home, operands.data(), 1);
    } else if (instruction.prim == Prim::array) {
      const OperandAccess& access = accesses_[instruction.immediate];
      access.gather(arguments.address(access.operand()), instruction.part, 0, 1, home);
    } else if (instruction.prim == Prim::address) {
      const std::byte* address = arguments.address(stage_.operands[instruction.immediate]);
      std::memcpy(home, static_cast<const void*>(&address), sizeof address);
    } else if (is_fold_result(instruction.prim)) {
      results(instruction, home);
    } else {
      const std::uint64_t bits = instruction.prim == Prim::constant
                                     ? arguments.scalars[instruction.immediate]
                                 : instruction.prim == Prim::literal ? instruction.immediate
                                                                     : 0;
      std::memcpy(home, &bits, sizeof bits);
    }
    values[step.value] = {home, 0};
    if (!is_single_) step.fill(home + itemsize(instruction.type), 1, home, 0, copies_of(step) - 1);
  }
}

void TileProgram::load(const KernelCall& step, std::byte* memory,
                       const detail::Arguments& arguments, std::int64_t first, std::size_t n,
                       Lag lag) const {
  const Instruction& instruction = *step.instruction;
  const OperandAccess& access = accesses_[instruction.immediate];
  std::byte* base = arguments.address(access.operand());
  std::byte* home = memory + step.home;
  Input& value = values_in(memory)[step.value];
  if (!instruction.lagging) lag = {0, 0};
  if (instruction.prim == Prim::array && step.may_borrow && lag.fresh == 0 &&
      n % tile_padding == 0) {
    if (const std::byte* direct = access.direct(base, first - lag.distance, n)) {
      // Neighbours come from one array, which needs prefetching once.
      const bool prefetches = tiling_.ahead > 0 && prefetches_.empty() && !instruction.lagging;
      value = {direct, varies, direct + tiling_.ahead,
               prefetches ? static_cast<std::uint32_t>(itemsize(instruction.type)) : 0,
               tiling_.nearest};
      return;
    }
  }
  value = Input::of_tile(home);
  const auto take = [&](std::int64_t from, std::size_t count, std::byte* to) {
    if (instruction.prim == Prim::iota) return access.offsets(from, count, to);
    access.gather(base, instruction.part, from, count, to);
  };
  if (lag.fresh > 0) take(first, lag.fresh, home);
  if (n > lag.fresh) {
    take(first + static_cast<std::int64_t>(lag.fresh) - lag.distance, n - lag.fresh,
         home + lag.fresh * itemsize(instruction.type));
  }
}

std::size_t TileProgram::tile_at(std::int64_t first, std::int64_t end, bool starts_segment) const {
  const std::int64_t left = row_ > 0 ? std::min(end - first, row_ - first % row_) : end - first;
  // Where a segment starts, the elements before are a copy.
  const std::size_t n =
      std::min(static_cast<std::size_t>(left), starts_segment && lags_ ? tile_padding : tile_);
  // Kernels work in the arrays themselves on whole blocks; only the rest is copied.
  return n > tile_padding ? n - n % tile_padding : n;
}

void TileProgram::compute(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                          std::size_t n, Lag lag, const Results& results) const {
  // Starting again is safe: in place, only the last step writes to an array.
  if (!run_steps(memory, arguments, first, n, lag, results, false))
    run_steps(memory, arguments, first, n, lag, results, true);
}

bool TileProgram::run_steps(std::byte* memory, const detail::Arguments& arguments,
                            std::int64_t first, std::size_t n, Lag lag, const Results& results,
                            bool rare_steps) const {
  Input* values = values_in(memory);
  auto* const streams = reinterpret_cast<const std::byte**>(memory + streams_home_);
  for (std::size_t i = 0; !prefetches_.empty() && i < streamed_.size(); ++i) {
    const OperandAccess& access = accesses_[streamed_[i]];
    streams[i] = access.direct(arguments.address(access.operand()), first, n);
  }
  std::size_t carrier = 0;
  auto prefetch = prefetches_.begin();
  const auto entrust = [&](Input* operands) {
    for (; prefetch != prefetches_.end() && prefetch->carrier == carrier; ++prefetch) {
      if (streams[prefetch->array] == nullptr) continue;
      operands[prefetch->operand].later =
          streams[prefetch->array] + tiling_.ahead + prefetch->start * n;
      operands[prefetch->operand].rate = static_cast<std::uint32_t>(prefetch->rate);
    }
    ++carrier;
  };
  Operands operands;
  for (const KernelCall& step : varying_) {
    if (step.is_rare && !rare_steps) continue;
    if (reads_operand(*step.instruction)) {
      load(step, memory, arguments, first, n, lag);
      continue;
    }
    std::byte* out = nullptr;
    if (step.store >= 0 && n % tile_padding == 0) {
      const OperandAccess& access = accesses_[stage_.stores[step.store].operand];
      out = access.direct(arguments.address(access.operand()), first, n);
    }
    if (out == nullptr) out = memory + step.home;
    if (step.instruction->prim == Prim::mostly && !rare_steps) {
      const Input& test = values[step.args[0]];
      const Input& usual = values[step.args[1]];
      if (std::memchr(test.data, 0, test.index_mask == 0 ? 1 : n) != nullptr) return false;
      if (usual.data != out) step.fill(out, 1, usual.data, usual.index_mask == 0 ? 0 : 1, n);
    } else if (step.kernel != nullptr) {
      gather(step.args, values, operands);
      if (step.always_runs()) entrust(operands.data());
      step.kernel(out, operands.data(), n);
    } else {
      results(*step.instruction, out);
    }
    values[step.value] = Input::of_tile(out);
  }
  for (const int value : folded_) entrust(&values[value]);
  return true;
}

void TileProgram::store(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                        std::size_t n) const {
  const Input* values = values_in(memory);
  for (const detail::Store& store : stage_.stores) {
    const OperandAccess& access = accesses_[store.operand];
    std::byte* base = arguments.address(access.operand());
    const void* re = values[store.values[0]].data;
    if (re == access.direct(base, first, n)) continue;
    access.scatter(base, first, n, re, store.values[1] < 0 ? nullptr : values[store.values[1]].data,
                   tiling_.past_cache);
  }
}

}  // namespace lanefold::cpu
