#include "backends/cpu/scan/row_selection.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/run/tile_program.hpp"
#include "backends/cpu/run/worker.hpp"
#include "planner/axes.hpp"
#include "planner/row_selection.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Instruction;
using detail::Pass;

Readers readers_of_targets(const detail::Prefix& prefix) {
  Readers readers{{}, {}, 1};
  for (const detail::Target& target : prefix.targets)
    readers += {{target.values.begin(), target.values.end()}, {}, 0};
  return readers;
}

/// Of a padded tile of `n` bools: a byte of 1 for each of the eight from `i` that is true.
std::uint64_t kept_among(const std::byte* mask, std::size_t i, std::size_t n) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t low = 0x7f7f7f7f7f7f7f7f;
  std::uint64_t word = 0;
  std::memcpy(&word, mask + i, sizeof word);
  if (n - i < 8) word &= (std::uint64_t{1} << 8 * (n - i)) - 1;
  return ((((word & low) + low) | word) & ~low) >> 7;
}

class RowSelection final : public detail::Kernel {
 public:
  RowSelection(const Pass& pass, std::optional<Isa> target, std::unique_ptr<Kernel> dense)
      : pass_(pass),
        dense_(std::move(dense)),
        masks_(body_over(pass, row_axes(pass))),
        rows_(masks_.count()),
        length_(pass.count() / rows_),
        chunk_(
            std::max(pieces(rows_, tuning::row_chunks), tuning::shortest_selected_chunk / length_)),
        mask_(masks_, masks_.body, masks_.shape, {target, {{pass.prefix->term}, {}, 1}},
              Tiling::in_cache(tuning::prefix_chunk)),
        values_(pass, pass.body, pass.shape, {target, readers_of_targets(*pass.prefix)},
                Tiling::in_cache(tuning::interpreted_fold_tile)),
        epilogue_(pass, pass.epilogue, no_axes_, {}, Tiling::in_cache(tile_padding)),
        memory_bytes_(mask_.memory_bytes() +
                      std::max(values_.memory_bytes(), epilogue_.memory_bytes())) {
    for (const detail::Target& each : pass.prefix->targets)
      outputs_.push_back({&each, OperandAccess(each.shape, each.operand), source_of(each)});
    only_copies_ = std::ranges::count(outputs_, nullptr, &Output::source) == 0;
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return dense_->scratch_bytes(); }
  [[nodiscard]] std::string method() const override { return dense_->method(); }

  void launch(detail::Queue& queue, const Arguments& arguments) const override {
    std::array<std::int64_t, tuning::row_chunks + 1> before{};  // the rows kept before each chunk
    for_each_chunk(arguments, rows_ / 8, [&](std::byte* memory, std::int64_t chunk) {
      before[chunk + 1] = count_kept(memory, arguments, chunk);
    });
    std::partial_sum(before.begin(), before.end(), before.begin());
    const std::int64_t kept = before.back() * length_;
    const std::int64_t starts =
        before.back() * (only_copies_ ? tuning::elements_per_copy : tuning::elements_per_tile);
    if (starts > pass_.count()) return dense_->launch(queue, arguments);

    for_each_chunk(arguments, kept + starts, [&](std::byte* memory, std::int64_t chunk) {
      if (before[chunk] < before[chunk + 1]) write_chunk(memory, arguments, chunk, before[chunk]);
    });
    work_with_memory(0, memory_bytes_, [&](std::byte* memory) {
      const auto read = [kept](const Instruction& /*result*/, std::byte* out) {
        std::memcpy(out, &kept, sizeof kept);
      };
      epilogue_.begin(memory, arguments, std::cref(read));
      epilogue_.store(memory, arguments, 0, 1);
    });
  }

 private:
  struct Output {
    const detail::Target* target;
    OperandAccess access;
    const detail::Operand* source;  ///< null unless it is a plain copy of contiguous memory
  };

  [[nodiscard]] const detail::Operand* source_of(const detail::Target& target) const {
    const Instruction& load = pass_.body.code[target.values[0]];
    if (load.prim != detail::Prim::array || load.lagging || target.values[1] >= 0) return nullptr;
    const detail::Operand& source = pass_.body.operands[load.immediate];
    const bool fits = source.type == target.operand.type && is_contiguous(pass_, source) &&
                      detail::Layout{target.shape, target.operand.strides}.is_contiguous();
    return fits ? &source : nullptr;
  }

  /// Calls `visit(memory, chunk)`, on the threads that pay for this many elements.
  template <class Visit>
  void for_each_chunk(const Arguments& arguments, std::int64_t elements, const Visit& visit) const {
    std::atomic<std::int64_t> next = 0;
    work_with_memory(helpers_for(elements), memory_bytes_, [&](std::byte* memory) {
      mask_.begin(memory, arguments);
      values_.begin(memory + mask_.memory_bytes(), arguments);
      for (std::int64_t chunk = next++; chunk * chunk_ < rows_; chunk = next++)
        visit(memory, chunk);
    });
  }

  /// Calls `visit(row, kept)` for each eight rows of the chunk; see `kept_among`.
  template <class Visit>
  void for_each_word(std::byte* memory, const Arguments& arguments, std::int64_t chunk,
                     const Visit& visit) const {
    const std::int64_t end = std::min((chunk + 1) * chunk_, rows_);
    for (std::int64_t first = chunk * chunk_; first < end;) {
      const std::size_t n = mask_.tile_at(first, end);
      mask_.compute(memory, arguments, first, n, {});
      const auto* mask =
          static_cast<const std::byte*>(TileProgram::values_in(memory)[pass_.prefix->term].data);
      for (std::size_t i = 0; i < n; i += 8)
        visit(first + static_cast<std::int64_t>(i), kept_among(mask, i, n));
      checkpoint(first, first + static_cast<std::int64_t>(n));
      first += static_cast<std::int64_t>(n);
    }
  }

  std::int64_t count_kept(std::byte* memory, const Arguments& arguments, std::int64_t chunk) const {
    std::uint64_t count = 0;
    for_each_word(memory, arguments, chunk, [&count](std::int64_t /*row*/, std::uint64_t kept) {
      count += kept * 0x0101010101010101 >> 56;
    });
    return static_cast<std::int64_t>(count);
  }

  /// Neighbouring rows are written together.
  void write_chunk(std::byte* memory, const Arguments& arguments, std::int64_t chunk,
                   std::int64_t written) const {
    std::int64_t first = 0;
    std::int64_t end = 0;
    const auto flush = [&] {
      write(memory + mask_.memory_bytes(), arguments, first * length_, end * length_,
            written * length_);
      written += end - first;
    };
    for_each_word(memory, arguments, chunk, [&](std::int64_t start, std::uint64_t kept) {
      for (; kept != 0; kept &= kept - 1) {
        const std::int64_t row = start + std::countr_zero(kept) / 8;
        if (row != end) {
          flush();
          first = row;
        }
        end = row + 1;
      }
    });
    flush();
  }

  /// Writes the elements from `first` to `end`, from the targets' element `to` on.
  void write(std::byte* memory, const Arguments& arguments, std::int64_t first, std::int64_t end,
             std::int64_t to) const {
    const Input* values = TileProgram::values_in(memory);
    while (first < end) {
      const auto n = only_copies_ ? std::min(end - first, tuning::shortest_chunk)
                                  : static_cast<std::int64_t>(values_.tile_at(first, end));
      if (!only_copies_) values_.compute(memory, arguments, first, n, {1, first == 0 ? 1U : 0U});
      for (const auto& [target, access, source] : outputs_) {
        const std::int64_t fits = std::min(n, detail::element_count(target->shape) - to);
        std::byte* base = arguments.address(target->operand);
        if (fits <= 0) continue;
        if (only_copies_) {
          const auto size = static_cast<std::int64_t>(access.element_bytes());
          std::memcpy(base + to * size, arguments.address(*source) + first * size, fits * size);
        } else {
          access.scatter(base, to, fits, values[target->values[0]].data,
                         target->values[1] < 0 ? nullptr : values[target->values[1]].data, false);
        }
      }
      checkpoint(to, to + n);
      first += n;
      to += n;
    }
  }

  const Pass& pass_;
  std::unique_ptr<Kernel> dense_;
  Pass masks_;
  Shape no_axes_;
  std::int64_t rows_;
  std::int64_t length_;  ///< of a row
  std::int64_t chunk_;   ///< rows
  TileProgram mask_;
  TileProgram values_;
  TileProgram epilogue_;
  std::size_t memory_bytes_;
  std::vector<Output> outputs_;
  bool only_copies_ = false;
};

}  // namespace

std::unique_ptr<detail::Kernel> skipping_dropped_rows(const Pass& pass, std::optional<Isa> target,
                                                      std::unique_ptr<detail::Kernel> dense) {
  if (pass.in_place || row_axes(pass) == 0) return dense;
  return std::make_unique<RowSelection>(pass, target, std::move(dense));
}

}  // namespace lanefold::cpu
