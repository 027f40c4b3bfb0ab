// A pass: what the planner hands to a back end.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/layout.hpp"
#include "ir/reduction_axes.hpp"
#include "ir/sinks.hpp"

namespace lanefold::detail {

/// One value per element, computed from earlier instructions.
struct Instruction {
  Prim prim{};
  DType type{};           ///< never a pair
  std::uint8_t part = 0;  ///< of an array of pairs: 0 for the real part, 1 for the imaginary
  bool lagging = false;   ///< of an array or iota: see Prim::previous
  ReductionAxes along{};  ///< for the planner; a back end follows `Pass::segment_rank`
  std::array<int, 3> args{-1, -1, -1};
  /// An array's, address's or iota's operand; a constant's word of `Arguments::scalars`; a
  /// literal's bits; the fold that a result is read from; or a value of the epilogue.
  std::uint64_t immediate = 0;

  [[nodiscard]] std::size_t arity() const {
    return (args[0] >= 0) + (args[1] >= 0) + (args[2] >= 0);
  }
  friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// Memory that a pass reads or writes, or the layout of an iota.
struct Operand {
  bool is_temporary = false;
  std::size_t index = 0;  ///< into `Arguments::arrays`, or a temporary's offset in bytes
  DType type{};
  Strides strides;          ///< in elements, for each axis of the pass
  std::int64_t offset = 0;  ///< of its first element, in elements

  friend bool operator==(const Operand&, const Operand&) = default;
};

struct Store {
  int operand;
  std::array<int, 2> values;  ///< the second is -1 unless the operand holds pairs
};

struct Stage {
  std::vector<Operand> operands;
  std::vector<Instruction> code;
  std::vector<Store> stores;

  [[nodiscard]] bool lags() const { return std::ranges::any_of(code, &Instruction::lagging); }
  [[nodiscard]] bool writes(std::size_t operand) const {
    return std::ranges::count(stores, static_cast<int>(operand), &Store::operand) > 0;
  }
};

/// The fold whose states an instruction that `takes_states` works on.
inline Prim fold_of(const Stage& stage, const Instruction& step) {
  if (step.prim == Prim::moved) return Prim::fold_max;
  return static_cast<Prim>(stage.code[step.args[step.prim == Prim::finish ? 1 : 2]].immediate);
}

/// Whether a float64 item or instruction is a cast of a narrower float.
template <class Code>
bool is_widened(const Code& code, int value) {
  return code[value].prim == Prim::cast && is_float(code[code[value].args[0]].type) &&
         itemsize(code[code[value].args[0]].type) <= 4;
}

struct Fold {
  Prim kind;
  int value;
  /// Its other operand, as `Other` describes it or an exact fold's factor; or -1. Only a back end
  /// gives a Prim::fold_sum one.
  int second;
  bool indexed;  ///< of an extreme: whether its position is read
  /// Of Prim::fold_exact: an int64 operand of the epilogue, or -1. A segment's element of it is the
  /// first of LF_EXACT_DIGITS adjacent ones, which get the digits of the carried state.
  int digits = -1;
  int phase = 0;  ///< the sweep that adds its elements

  /// For kernels that always take two: without a second operand, the first stands in for it.
  [[nodiscard]] std::array<int, 2> operands() const {
    return {value, second >= 0 ? second : value};
  }
  /// The row of sinks.def that adds its elements.
  [[nodiscard]] Prim form() const {
    if (!indexed) return kind;
    return kind == Prim::fold_max ? Prim::fold_indexed_max : Prim::fold_indexed_min;
  }
};

/// Counters in memory, which the pass clears before it counts.
struct Table {
  Prim kind;
  int value;
  std::array<int, 2> parameters;  ///< uniform values of 64 bits
  int target;  ///< an operand of the body: contiguous int64, whose strides lead to an element's row
  int row;     ///< the int64 value that is the offset of that row; -1 if there is one row
  std::int64_t slots;  ///< of a row
  std::int64_t size;   ///< of all rows
};

/// Where a prefix operation writes: to successive elements, in row-major order, of memory with its
/// own shape. With several segments, that is the shape of the pass.
struct Target {
  Operand operand;
  Shape shape;
  std::array<int, 2> values;  ///< of a selection, as `Store::values`
};

/// One scan, or the selections that share one mask. A result is written only after all the elements
/// up to it have been loaded.
struct Prefix {
  bool selects = false;
  Op op = Op::add;
  bool exclusive = false;
  int term = -1;  ///< a float or an integer of at least 32 bits; or the mask
  int init = -1;  ///< uniform, and of the carry's type: float64, or that of the terms
  std::vector<Target> targets{};
};

/// Makes a pass that only stores take chosen rows, which are indices along its first axis. Loads
/// are from those rows, and stores go to the first rows in turn. Both are int64 operands of the
/// body.
struct Gather {
  int rows;   ///< the first of their adjacent numbers
  int count;  ///< how many elements to store
};

/// Memory for a list of results of each segment. It overlaps nothing that the pass reads.
struct ListTarget {
  int operand = -1;       ///< of the epilogue: each segment's first result; -1 if none is wanted
  std::int64_t step = 0;  ///< to its next result, in elements
};

/// Puts each segment's elements in the order of their keys (portable/order.h), and equal keys in
/// the order of their positions. Its pass has no other sink, no code in its epilogue and no empty
/// segment. A back end may compute an element any number of times.
///
/// With no `levels`, the results are the first `length` elements and their positions. Where the
/// mask keeps too few, the rest are NaN or 0, and -1.
///
/// With `levels`, value `i` has the rank `lf_rank_of(level i, n, false)` among the `n` elements
/// that the mask keeps, and value `length + i` is its upper neighbour. They are NaN if one of the
/// elements is, and NaN or 0 if there are none; a zero has no sign. The one index is `n`.
struct Ordering {
  int value;  ///< of any real type
  int mask;   ///< a bool, or -1
  bool descending = false;
  int levels = -1;      ///< an operand of the epilogue: the first of `length` adjacent float64
  std::int64_t length;  ///< at least 1
  ListTarget values{};
  ListTarget indices{};  ///< int64
};

/// Gives each of the pass's folds a state for each segment and label. They are all described, and
/// the pass has no other sink, no code in its epilogue and no empty segment.
///
/// `CostModel::groups` says whether the labels come sorted. A device that adds by atomics gets
/// unsorted ones only in a flat pass or one of long segments, and only with totals, plain and
/// scaled sums, moments of widened floats, and extremes. With positions, those have at most 32
/// bits.
struct Grouping {
  /// The bits that positions fit in, for a device that adds by atomics.
  static constexpr int position_bits = 29;

  std::int64_t count;
  /// An int32 below `count`, or -1 for no group, which is the same in every segment. Unless they
  /// are sorted: it is then -1, and these operands of the epilogue have the first of a segment's
  /// labels in rising order, as any signed integers, and of their int64 positions.
  int label = -1;
  int sorted_labels = -1;
  int order = -1;
  /// For each fold, the states as wide values whose other words are 0.
  std::vector<ListTarget> states{};
};

/// Runs `body` at each element, feeding its stores, folds and tables, and then `epilogue` once for
/// each segment. Within a stage, the loads of an element come before its stores.
struct Pass {
  Shape shape;  ///< at least one axis; axes that every operand steps through evenly are merged
  /// How many of the axes, from the first, number the segments; at least one axis follows them.
  /// Folds, a scan and Prim::previous start anew in each segment, and positions count within it.
  /// The epilogue's operands have a stride for each of these axes. Unless this is 0 there are at
  /// least two segments, which may be empty, and the pass has at most one of folds, a scan and an
  /// ordering.
  int segment_rank = 0;
  /// How many times the body sweeps each segment. It reads what the epilogue makes of the folds of
  /// earlier sweeps as a Prim::segment_value, and stores in the last sweep. The epilogue stores
  /// after that. Several phases need segments, and rule out a prefix operation, a table, an exact
  /// fold and a lagging load.
  int phases = 1;
  Stage body;
  std::vector<Fold> folds;
  std::vector<Table> tables;  ///< none beside a prefix operation
  std::optional<Prefix> prefix;
  std::optional<Ordering> ordering{};
  std::optional<Grouping> grouping{};
  std::optional<Gather> gather{};  ///< only if `CostModel::gathers_rows`
  Stage epilogue;
  bool in_place = false;  ///< whether the body stores to elements that it loads
  /// How many passes, from this one on, run together: see `Backend::prepare_batch`.
  std::size_t batch = 1;

  [[nodiscard]] std::int64_t count() const { return element_count(shape); }
  [[nodiscard]] Shape segment_shape() const {
    return Shape(std::span(shape.begin(), segment_rank));
  }
  [[nodiscard]] std::int64_t segments() const { return element_count(segment_shape()); }
  [[nodiscard]] std::int64_t segment_length() const { return count() / segments(); }
  [[nodiscard]] int exact_folds() const {
    return static_cast<int>(std::ranges::count(folds, Prim::fold_exact, &Fold::kind));
  }
  /// Whether it has a scan whose terms may combine to more than float64's range. See
  /// portable/carries.h.
  [[nodiscard]] bool has_long_carry() const {
    if (!prefix || prefix->selects) return false;
    const DType term = body.code[prefix->term].type;
    return prefix->op == Op::mul ? is_float(term) : prefix->op == Op::add && term == DType::float64;
  }
};

struct Schedule {
  std::vector<Pass> passes;
  std::size_t temporary_bytes = 0;

  /// A pass that runs alone is a batch of one.
  [[nodiscard]] std::vector<std::span<const Pass>> batches() const {
    std::vector<std::span<const Pass>> all;
    for (std::size_t first = 0; first < passes.size(); first += passes[first].batch)
      all.emplace_back(&passes[first], passes[first].batch);
    return all;
  }
};

/// Temporaries and the kernels' scratch start at multiples of this.
inline constexpr std::size_t scratch_alignment = 256;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

/// What changes from one run of a schedule to the next.
struct Arguments {
  std::byte* const* arrays;
  const std::uint64_t* scalars;
  std::byte* temporaries;
  std::byte* scratch;  ///< the kernel's own; its contents are arbitrary
  bool
      callers_scratch;  ///< if so, the launch may be replayed elsewhere and can use no other memory
  /// Unless it is 0, it replaces the length of a pass of several elements. Both lengths round up to
  /// the same power of two.
  std::int64_t length = 0;

  [[nodiscard]] std::byte* address(const Operand& operand) const {
    return (operand.is_temporary ? temporaries + operand.index : arrays[operand.index]) +
           operand.offset * static_cast<std::int64_t>(itemsize(operand.type));
  }
};

/// The passes as text for people. `methods` is empty, or says for each batch how it runs.
std::string explain(const Schedule& schedule, std::span<const std::string> methods = {});

}  // namespace lanefold::detail
