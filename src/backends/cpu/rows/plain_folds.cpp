#include "backends/cpu/rows/plain_folds.hpp"

#include <limits>
#include <numeric>

#include "backends/cpu/fold/fold_reductions.hpp"
#include "backends/cpu/rows/short_integers.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/stage_writer.hpp"

namespace lanefold::cpu {
namespace {

using detail::Fold;
using detail::Instruction;
using detail::Pass;
using detail::Prim;
using Kind = jit::Reduction::Kind;
using detail::StageWriter;

constexpr auto positions = [] {
  std::array<std::int32_t, tuning::longest_searched_row + tile_padding> all{};
  std::iota(all.begin(), all.end(), 0);
  return all;
}();

/// About zero, squares may cancel to this share of their sum, which costs 10 of float64's bits.
constexpr double least_left = 0x1p-10;

/// A fold's results as values of the epilogue; -1 for one that it lacks.
struct Results {
  int value = -1;
  int residue = -1;
  int position = -1;
};

/// Each phase becomes two, since deviations wait for a mean, and a position for an extreme.
class Rewriter {
 public:
  Rewriter(const Pass& given, Centre centre, BlockMemory& memory)
      : given_(given),
        centre_(centre),
        memory_(memory),
        pass_(given),
        body_(pass_.body),
        epilogue_(pass_.epilogue) {
    pass_.folds.clear();
    pass_.epilogue.code.clear();
    pass_.phases = 2 * given.phases - 1;
  }

  std::optional<Pass> rewrite() && {
    for (const Fold& fold : given_.folds) {
      phase_ = 2 * fold.phase;
      results_.push_back(results_of(fold));
    }
    std::vector<int> values;
    for (Instruction step : given_.epilogue.code) {
      const Instruction original = step;
      for (std::size_t i = 0; i < original.arity(); ++i) step.args[i] = values[step.args[i]];
      if (is_fold_result(step.prim)) {
        values.push_back(result(step));
      } else if (step.prim == Prim::from_key && is_key(original.args[0])) {
        values.push_back(results_[given_.epilogue.code[original.args[0]].immediate].value);
      } else if (step.arity() != original.arity()) {
        return std::nullopt;
      } else {
        values.push_back(epilogue_.add(step));
      }
    }
    if (!renumber(values)) return std::nullopt;
    shorten_integers(pass_);
    return std::move(pass_);
  }

 private:
  [[nodiscard]] bool is_key(int value) const {
    const Instruction& step = given_.epilogue.code[value];
    return step.prim == Prim::value && is_extreme(given_.folds[step.immediate].kind);
  }

  /// -1 for a state or a key.
  int result(const Instruction& step) {
    const Results& own = results_[step.immediate];
    if (step.prim == Prim::unit && own.value >= 0) return epilogue_.literal(1);
    if (step.prim == Prim::value && !is_extreme(given_.folds[step.immediate].kind))
      return own.value;
    return step.prim == Prim::residue    ? own.residue
           : step.prim == Prim::position ? own.position
                                         : -1;
  }

  /// Gives false if a value that is needed has none.
  bool renumber(const std::vector<int>& values) {
    bool complete = true;
    const auto replace = [&](auto& value) {
      complete = complete && values[value] >= 0;
      value = values[value];
    };
    for (std::size_t value = 0; value < given_.body.code.size(); ++value) {
      Instruction& step = pass_.body.code[value];
      if (step.prim == Prim::segment_value) replace(step.immediate);
    }
    for (detail::Store& store : pass_.epilogue.stores) {
      for (int& value : store.values) {
        if (value >= 0) replace(value);
      }
    }
    return complete;
  }

  Results results_of(const Fold& fold) {
    const int x = fold.value;
    const int y = fold.second;
    const auto with_y = [&](Prim prim) { return y < 0 ? x : body_.apply(prim, x, y); };
    if (fold.kind == Prim::fold_sum) return sum(modest_sum(pass_.body.code, x, y));
    if (fold.kind == Prim::fold_scaled_sum) return ordinary_sum(x);
    if (fold.kind == Prim::fold_distances)
      return ordinary_sum(body_.apply(Prim::abs, with_y(Prim::sub)));
    if (fold.kind == Prim::fold_dot) return products(x, y);
    if (fold.kind == Prim::fold_squares) return products(with_y(Prim::sub), with_y(Prim::sub));
    if (fold.kind == Prim::fold_moments || fold.kind == Prim::fold_scaled_moments)
      return {deviations(x, y, is_scaled(fold.kind))};
    if (fold.kind == Prim::fold_total) return {wide_total(x)};
    if (is_extreme(fold.kind)) return extreme(fold.kind, x, fold.indexed);
    return {};
  }

  int read(Prim result, DType type, Prim kind, int term, int factor = -1) {
    const auto same = [&](const Fold& fold) {
      return fold.kind == kind && fold.value == term && fold.second == factor &&
             fold.phase == phase_;
    };
    const auto index =
        static_cast<std::size_t>(std::ranges::find_if(pass_.folds, same) - pass_.folds.begin());
    if (index == pass_.folds.size()) pass_.folds.push_back({kind, term, factor, false, -1, phase_});
    pass_.phases = std::max(pass_.phases, phase_ + 1);
    return epilogue_.add({.prim = result, .type = type, .immediate = index});
  }

  /// For the body's next phase.
  int later(int value) {
    ++phase_;
    pass_.body.code.push_back({.prim = Prim::segment_value,
                               .type = epilogue_.type_of(value),
                               .immediate = static_cast<std::uint64_t>(value)});
    return static_cast<int>(pass_.body.code.size()) - 1;
  }

  int is_below(int value, double bound) {
    return epilogue_.test(Prim::lt, epilogue_.apply(Prim::abs, value), epilogue_.literal(bound));
  }
  int is_above(int value, double bound) {
    return epilogue_.test(Prim::lt, epilogue_.literal(bound), epilogue_.apply(Prim::abs, value));
  }
  Results given_that(int test, Results results) {
    results.value = epilogue_.apply(Prim::mostly, test, results.value, results.value);
    return results;
  }

  /// As `lf_sum_value` and `lf_sum_residue`.
  Results sum(const jit::Reduction& what) {
    StageWriter& e = epilogue_;
    const Prim kind = what.kind == Kind::sum ? Prim::fold_sum : Prim::fold_scaled_sum;
    const int high = read(Prim::value, DType::float64, kind, what.value, what.factor);
    if (what.kind == Kind::sum) return {high, e.apply(Prim::sub, high, high)};
    const int low = read(Prim::residue, DType::float64, kind, what.value, what.factor);
    const int both = e.apply(Prim::add, high, low);
    const int taken = e.apply(Prim::sub, both, high);
    const int left = e.apply(Prim::sub, high, e.apply(Prim::sub, both, taken));
    return {e.apply(Prim::where, e.test(Prim::eq, low, low), both, high),
            e.apply(Prim::add, left, e.apply(Prim::sub, low, taken))};
  }

  Results ordinary_sum(int term) {
    const Results found = sum({Kind::compensated_sum, term});
    return given_that(is_below(found.value, most_squares), found);
  }

  /// Whether a sum of products has none that overflowed, or that underflowed and matters.
  int are_ordinary(int total, int x, int y) {
    const auto is_nonzero = [this](int value) {
      return body_.test(Prim::ne, value, body_.literal(0));
    };
    const int matters =
        x == y ? is_nonzero(x) : body_.apply(Prim::bitwise_and, is_nonzero(x), is_nonzero(y));
    const int are_zero =
        epilogue_.test(Prim::eq, this->total(matters), epilogue_.literal(0, DType::int64));
    return epilogue_.apply(
        Prim::bitwise_and, is_below(total, most_squares),
        epilogue_.apply(Prim::bitwise_or, is_above(total, least_squares), are_zero));
  }

  Results products(int x, int y) {
    const Results found = x == y ? sum({Kind::compensated_sum, x, x})
                                 : sum({Kind::compensated_sum, body_.apply(Prim::mul, x, y)});
    return given_that(are_ordinary(found.value, x, y), found);
  }

  /// The mean of float32 is so near the true one that the deviations need no correction.
  int deviations(int x, int mask, bool is_scaled) {
    StageWriter& e = epilogue_;
    const jit::Reduction first = modest_sum(pass_.body.code, x, -1);
    const std::int64_t elements = given_.segment_length();
    const int length = e.literal(static_cast<double>(elements));
    const int count =
        mask < 0 ? length
                 : e.apply(Prim::maximum, e.cast(total(mask), DType::float64), e.literal(1));
    const bool is_single = !is_scaled && is_from_single(pass_.body.code, x);
    int offset = x;
    if (!is_single || centre_ == Centre::mean) {
      offset = body_.apply(Prim::sub, x, later(e.apply(Prim::div, sum(first).value, count)));
      if (mask >= 0) offset = body_.apply(Prim::where, mask, offset, body_.literal(0));
    }
    const int squares = sum({Kind::sum, offset, offset}).value;
    if (is_single && centre_ == Centre::mean) return squares;
    const int excess = sum({Kind::sum, offset}).value;
    const int left =
        e.apply(Prim::sub, squares, e.apply(Prim::mul, excess, e.apply(Prim::div, excess, count)));
    if (is_single) {
      const int least = e.apply(Prim::mul, squares, e.literal(least_left));
      return given_that(e.test(Prim::lte, least, left), {left}).value;
    }
    const int value = e.apply(Prim::maximum, left, e.literal(0));
    return is_scaled ? given_that(are_ordinary(squares, offset, offset), {value}).value : value;
  }

  int total(int term) { return read(Prim::value, DType::int64, Prim::fold_total, term); }

  int wide_total(int x) {
    const auto widened = [this](int value) { return epilogue_.cast(value, detail::wide_type); };
    const DType type = body_.type_of(x);
    if (itemsize(type) < 8) return widened(total(x));
    const int upper = body_.apply(Prim::right_shift, x, body_.literal(32, type));
    const int high = total(body_.cast(upper, detail::integer_of(detail::is_signed(type), 4)));
    const int low = total(body_.cast(x, DType::uint32));
    const int unit = widened(epilogue_.literal(0x1p32, DType::int64));
    return epilogue_.apply(Prim::add, widened(low),
                           epilogue_.apply(Prim::mul, widened(high), unit));
  }

  Results extreme(Prim kind, int x, bool indexed) {
    StageWriter& e = epilogue_;
    const DType type = body_.type_of(x);
    if (type == DType::bool_)
      x = body_.cast(x,
                     detail::integer_of(false, std::max(jit::mask_sizes(pass_.body.code)[x], 1)));
    const int best = read(Prim::value, body_.type_of(x), kind, x);
    Results found{best};
    if (type == DType::bool_) found.value = e.test(Prim::ne, best, e.literal(0, e.type_of(best)));
    if (detail::is_float(type)) {
      // As a key has it: one NaN, and no -0.
      found.value = e.apply(Prim::where, e.test(Prim::eq, best, best),
                            e.apply(Prim::add, best, e.literal(0, type)),
                            e.literal(std::numeric_limits<double>::quiet_NaN(), type));
    }
    if (!indexed) return found;
    int wins = body_.test(Prim::eq, x, later(best));
    if (detail::is_float(type))
      wins = body_.apply(Prim::bitwise_or, wins, body_.test(Prim::ne, x, x));
    const int beyond = body_.literal(tuning::longest_searched_row, DType::int32);
    const int place = body_.apply(Prim::where, wins, position(), beyond);
    found.position = e.cast(read(Prim::value, DType::int32, Prim::fold_min, place), DType::int64);
    return found;
  }

  int position() {
    Strides strides = detail::Layout::row_major(pass_.shape).strides;
    for (int axis = 0; axis < pass_.segment_rank; ++axis) strides[axis] = 0;
    if (position_ < 0)
      position_ = body_.load({false, memory_.add_table(positions.data()), DType::int32, strides});
    return position_;
  }

  const Pass& given_;
  Centre centre_;
  BlockMemory& memory_;
  Pass pass_;
  StageWriter body_;
  StageWriter epilogue_;
  std::vector<Results> results_;  ///< of each given fold
  int phase_ = 0;                 ///< of the next plain fold
  int position_ = -1;
};

}  // namespace

bool may_centre_on_zero(const Pass& pass) {
  const auto is_long = [&pass](std::uint64_t value) {
    return itemsize(pass.epilogue.code[value].type) > sizeof(float);
  };
  return std::ranges::any_of(pass.folds,
                             [&pass](const Fold& fold) {
                               return fold.kind == Prim::fold_moments &&
                                      is_from_single(pass.body.code, fold.value);
                             }) &&
         std::ranges::none_of(
             pass.epilogue.stores,
             [&](const detail::Store& store) { return is_long(store.values[0]); }) &&
         std::ranges::none_of(pass.body.code, [&](const Instruction& step) {
           return step.prim == Prim::segment_value && is_long(step.immediate);
         });
}

std::optional<Pass> with_plain_folds(const Pass& pass, Centre centre, BlockMemory& memory) {
  return Rewriter(pass, centre, memory).rewrite();
}

jit::Reduction reduction_of(const Fold& fold) {
  return {fold.kind == Prim::fold_sum          ? Kind::sum
          : fold.kind == Prim::fold_scaled_sum ? Kind::compensated_sum
          : fold.kind == Prim::fold_total      ? Kind::total
          : fold.kind == Prim::fold_min        ? Kind::min
                                               : Kind::max,
          fold.value, fold.second};
}

}  // namespace lanefold::cpu
