#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "backends/cpu/real_types.hpp"
#include "backends/cpu/rows/block_program.hpp"
#include "backends/cpu/rows/plain_folds.hpp"
#include "backends/cpu/run/tile_program.hpp"
#include "planner/stage_writer.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {
namespace {

using detail::Pass;
using detail::Prim;
using detail::StageWriter;

/// Has the body's loop write the words of each fold to buffers, and the epilogue load them.
Purpose reduce_to_buffers(Pass& pass, BlockMemory& memory, Isa target) {
  Purpose purpose{.target = target, .by_segments = true};
  for (std::size_t index = 0; index < pass.folds.size(); ++index) {
    const detail::Fold& fold = pass.folds[index];
    const DType type =
        fold.kind == Prim::fold_total ? DType::int64 : pass.body.code[fold.value].type;
    purpose.reductions.push_back(reduction_of(fold));
    for (std::size_t word = 0; word < purpose.reductions.back().words(); ++word) {
      const detail::Operand buffer = segment_buffer(pass, type, memory);
      purpose.words.push_back(StageWriter(pass.body).add(in_body(pass, buffer)));
      for (detail::Instruction& step : pass.epilogue.code) {
        if (step.prim != (word == 0 ? Prim::value : Prim::residue) || step.immediate != index)
          continue;
        step.prim = Prim::array;
        step.immediate = StageWriter(pass.epilogue).add(buffer);
      }
    }
  }
  return purpose;
}

/// A number of any real type, from its first byte.
using Word = std::uint64_t;

/// Merges the words of a reduction over the earlier pieces of a segment into those of the next.
void merge(jit::Reduction::Kind kind, DType term, std::array<Word, 2>& words, const Word* earlier) {
  using Kind = jit::Reduction::Kind;
  const auto real = [](Word word) { return std::bit_cast<double>(word); };
  if (kind == Kind::total) {
    words[0] += earlier[0];
  } else if (kind == Kind::sum) {
    words[0] = std::bit_cast<Word>(real(earlier[0]) + real(words[0]));
  } else if (kind == Kind::compensated_sum) {
    words = std::bit_cast<std::array<Word, 2>>(scalar::lf_sum_merge(
        {real(earlier[0]), real(earlier[1])}, {real(words[0]), real(words[1])}));
  } else {
    with_real_type(term, [&]<class T>(T own) {
      T other{};
      std::memcpy(&own, words.data(), sizeof own);
      std::memcpy(&other, earlier, sizeof other);
      own = kind == Kind::max ? scalar::Ops<T>::maximum(other, own)
                              : scalar::Ops<T>::minimum(other, own);
      std::memcpy(words.data(), &own, sizeof own);
    });
  }
}

class ReducedRows final : public BlockProgram {
 public:
  ReducedRows(std::vector<Sweep> sweeps, BlockMemory& memory, Isa target)
      : target_(target), length_(sweeps[0].pass.segment_length()) {
    for (Sweep& sweep : sweeps) {
      // A tile's length does not bound the error of a row's sum, so one tile may take a block.
      sweep.tiling.lone_tile = 2 * tuning::phased_block;
      if (sweeps.size() > 1) {
        sweep.tiling.tile = sweep.tiling.lone_tile;
        sweep.tiling.working_bytes = tuning::phased_working_bytes;
      }
      const Programs& made = sweeps_.emplace_back(std::move(sweep), memory, target, memory_bytes_);
      memory_bytes_ = made.epilogue_home + made.epilogue.memory_bytes();
    }
  }

  [[nodiscard]] std::size_t memory_bytes() const override { return memory_bytes_; }
  [[nodiscard]] std::string method() const override {
    std::vector<const TileProgram*> bodies;
    bodies.reserve(sweeps_.size());
    for (const Programs& sweep : sweeps_) bodies.push_back(&sweep.body);
    return method_of(bodies, target_) + ", row by row";
  }
  [[nodiscard]] bool may_give_up() const override {
    return std::ranges::any_of(
        sweeps_, [](const Programs& sweep) { return has_guards(sweep.pass.epilogue); });
  }

  void begin(std::byte* memory, const detail::Arguments& arguments) const override {
    for (const Programs& sweep : sweeps_) {
      sweep.body.begin(memory + sweep.body_home, arguments);
      sweep.epilogue.begin(memory + sweep.epilogue_home, arguments);
    }
  }

  std::int64_t run(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                   std::int64_t end) const override {
    for (const Programs& sweep : sweeps_) {
      if (length_ <= tuning::longest_reduced_row) {
        sweep.body.run(memory + sweep.body_home, arguments, first * length_, end * length_);
      } else {
        for (std::int64_t segment = first; segment < end; ++segment)
          run_in_pieces(sweep, memory, arguments, segment);
      }
      if (sweep.pass.epilogue.stores.empty()) continue;
      const std::int64_t done =
          sweep.epilogue.run(memory + sweep.epilogue_home, arguments, first, end);
      if (done < end) return &sweep == &sweeps_.back() ? done : first;
    }
    return end;
  }

 private:
  struct Programs {
    Programs(Sweep sweep, BlockMemory& memory, Isa target, std::size_t home)
        : pass(std::move(sweep.pass)),
          segment_shape(pass.segment_shape()),
          purpose(reduce_to_buffers(pass, memory, target)),
          body(pass, pass.body, pass.shape, purpose, sweep.tiling),
          epilogue(pass, pass.epilogue, segment_shape,
                   {.target = target, .is_usual = has_guards(pass.epilogue)},
                   Tiling::in_cache(tuning::shortest_tile)),
          body_home(home),
          partials_home(home + body.memory_bytes()),
          epilogue_home(partials_home + detail::round_up(purpose.words.size() * sizeof(Word), 64)) {
    }

    Pass pass;
    Shape segment_shape;
    Purpose purpose;
    TileProgram body;
    TileProgram epilogue;
    std::size_t body_home;
    std::size_t partials_home;  ///< of the words of a segment's pieces so far
    std::size_t epilogue_home;
  };

  /// Leaves the words of the whole segment where those of each piece go.
  void run_in_pieces(const Programs& sweep, std::byte* memory, const detail::Arguments& arguments,
                     std::int64_t segment) const {
    auto* partials = reinterpret_cast<Word*>(memory + sweep.partials_home);
    const auto place = [&](std::size_t word) {
      const detail::Operand& buffer = sweep.pass.body.operands[sweep.purpose.words[word]];
      return arguments.address(buffer) + segment * static_cast<std::int64_t>(itemsize(buffer.type));
    };
    const std::int64_t start = segment * length_;
    for (std::int64_t first = start, end = 0; first < start + length_; first = end) {
      end = first + static_cast<std::int64_t>(sweep.body.tile_at(first, start + length_));
      sweep.body.compute(memory + sweep.body_home, arguments, first, end - first, {});
      sweep.body.store(memory + sweep.body_home, arguments, first, end - first);
      std::size_t word = 0;
      for (const jit::Reduction& reduction : sweep.purpose.reductions) {
        std::array<Word, 2> more{};
        for (std::size_t i = 0; i < reduction.words(); ++i)
          std::memcpy(&more[i], place(word + i), sizeof(Word));
        if (first > start)
          merge(reduction.kind, sweep.pass.body.code[reduction.value].type, more, partials + word);
        for (std::size_t i = 0; i < reduction.words(); ++i, ++word) {
          partials[word] = more[i];
          std::memcpy(place(word), &more[i], sizeof(Word));
        }
      }
    }
  }

  Isa target_;
  std::int64_t length_;
  std::deque<Programs> sweeps_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace

std::unique_ptr<BlockProgram> reduced_rows(std::vector<Sweep> sweeps, BlockMemory& memory,
                                           Isa target) {
  return std::make_unique<ReducedRows>(std::move(sweeps), memory, target);
}

}  // namespace lanefold::cpu
