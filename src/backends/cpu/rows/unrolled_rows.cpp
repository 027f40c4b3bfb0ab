#include <algorithm>
#include <functional>
#include <utility>

#include "backends/cpu/rows/block_program.hpp"
#include "backends/cpu/run/tile_program.hpp"
#include "planner/stage_writer.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Operand;
using detail::Pass;
using detail::Prim;
using detail::StageWriter;

static_assert(tuning::longest_unrolled_column < 128, "a total must fit twice the bits of a term");

/// Makes a flat pass with one element for each segment, which only stores.
class Unroller {
 public:
  explicit Unroller(const Pass& pass)
      : pass_(pass),
        length_(pass.segment_length()),
        out_(flat_.body),
        elements_(length_, std::vector(pass.body.code.size(), -1)),
        results_(pass.epilogue.code.size(), -1) {}

  Pass unroll() && {
    flat_.shape = pass_.segment_shape();
    flat_.in_place = pass_.in_place;
    for (const auto& [operand, values] : pass_.body.stores) {
      for (std::int64_t at = 0; at < length_; ++at)
        out_.store(shifted(pass_.body.operands[operand], at),
                   {element(values[0], at), element(values[1], at)});
    }
    for (const auto& [operand, values] : pass_.epilogue.stores)
      out_.store(pass_.epilogue.operands[operand], {result(values[0]), result(values[1])});
    return std::move(flat_);
  }

 private:
  /// An operand of the body, at one position of each segment.
  [[nodiscard]] Operand shifted(Operand own, std::int64_t position) const {
    own.offset += offset_of(pass_.shape, own.strides, position);
    own.strides = Strides(std::span(own.strides.begin(), pass_.segment_rank));
    return own;
  }

  int element(int root, std::int64_t position) {
    const auto stand_in = [this](int value) {
      const Instruction& step = pass_.body.code[value];
      return step.prim == Prim::segment_value ? result(static_cast<int>(step.immediate)) : -1;
    };
    return out_.copy(pass_.body, root, elements_[position], stand_in,
                     [&](const Operand& operand) { return shifted(operand, position); });
  }

  int result(int root) {
    const auto stand_in = [this](int value) {
      const Instruction& step = pass_.epilogue.code[value];
      if (!is_fold_result(step.prim)) return -1;
      const auto [first, errors] = folded(pass_.folds[step.immediate]);
      return step.prim == Prim::value ? out_.cast(first, step.type) : errors;
    };
    return out_.copy(pass_.epilogue, root, results_, stand_in, std::identity());
  }

  int term(const detail::Fold& fold, std::int64_t position) {
    const int x = element(fold.value, position);
    if (fold.second >= 0) return out_.apply(Prim::mul, x, element(fold.second, position));
    return fold.kind == Prim::fold_total
               ? out_.cast(x, detail::integer_of(
                                  true, std::max<std::size_t>(2 * itemsize(out_.type_of(x)), 4)))
               : x;
  }

  /// A plain fold's result, and the errors of a compensated sum.
  std::pair<int, int> folded(const detail::Fold& fold) {
    if (fold.kind == Prim::fold_sum && fold.second >= 0) {
      int sum = out_.literal(0);
      for (std::int64_t at = 0; at < length_; ++at) {
        const int x = element(fold.value, at);
        sum = out_.apply(Prim::fma, x, element(fold.second, at), sum);
      }
      return {sum, -1};
    }
    const Prim combine = fold.kind == Prim::fold_max   ? Prim::maximum
                         : fold.kind == Prim::fold_min ? Prim::minimum
                                                       : Prim::add;
    int all = term(fold, 0);
    int errors = fold.kind == Prim::fold_scaled_sum ? out_.literal(0) : -1;
    for (std::int64_t at = 1; at < length_; ++at) {
      const int x = term(fold, at);
      const int before = std::exchange(all, out_.apply(combine, all, x));
      // As `lf_sum_add_quickly`.
      if (errors >= 0) {
        errors = out_.apply(Prim::add, errors,
                            out_.apply(Prim::sub, x, out_.apply(Prim::sub, all, before)));
      }
    }
    // A sum starts from 0, and so is never -0.
    if (fold.kind == Prim::fold_sum) all = out_.apply(Prim::add, all, out_.literal(0));
    return {all, errors};
  }

  const Pass& pass_;
  std::int64_t length_;
  Pass flat_;
  StageWriter out_;
  std::vector<std::vector<int>>
      elements_;              ///< by position and value of the body; -1 until it is needed
  std::vector<int> results_;  ///< by value of the epilogue
};

Tiling tiling_of_unrolled(const Pass& flat) {
  Tiling tiling = tiling_of(flat);
  if (flat.body.stores.size() > tuning::most_uncached_stores) tiling.past_cache = false;
  return tiling;
}

class UnrolledRows final : public BlockProgram {
 public:
  UnrolledRows(const Pass& pass, Isa target)
      : target_(target),
        flat_(Unroller(pass).unroll()),
        program_(flat_, flat_.body, flat_.shape, {.target = target, .is_usual = may_give_up()},
                 tiling_of_unrolled(flat_)) {}

  [[nodiscard]] std::size_t memory_bytes() const override { return program_.memory_bytes(); }
  [[nodiscard]] std::string method() const override {
    return method_of(std::array{&program_}, target_) + ", unrolled";
  }
  [[nodiscard]] bool may_give_up() const override { return has_guards(flat_.body); }

  void begin(std::byte* memory, const detail::Arguments& arguments) const override {
    program_.begin(memory, arguments);
  }
  std::int64_t run(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                   std::int64_t end) const override {
    return program_.run(memory, arguments, first, end);
  }

 private:
  Isa target_;
  Pass flat_;
  TileProgram program_;
};

}  // namespace

std::unique_ptr<BlockProgram> unrolled_rows(const Pass& pass, Isa target) {
  const std::int64_t length = pass.segment_length();
  if (length * std::ssize(pass.body.code) > tuning::unrolled_instructions ||
      std::ranges::count(pass.body.code, Prim::iota, &Instruction::prim) > 0)
    return nullptr;
  return std::make_unique<UnrolledRows>(pass, target);
}

}  // namespace lanefold::cpu
