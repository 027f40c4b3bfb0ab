// The expression graph. Nodes are immutable and shared; nothing here recurses over them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ir/layout.hpp"
#include "ir/reduction_axes.hpp"
#include "ir/sinks.hpp"
#include "lanefold/base/node_ref.hpp"
#include "lanefold/base/number.hpp"
#include "lanefold/base/statistics.hpp"

namespace lanefold::detail {

using Ref = NodeRef;

/// A device, as far as graphs know it. There is one object per device, and it is never destroyed.
struct Place {
  std::string name;
};

/// Memory that the library owns.
class Buffer;

/// What a node means beyond its value, which matters to views and when data comes in blocks.
enum class Note : std::uint8_t {
  none,
  length,  ///< a constant: how many elements each segment has
  /// A literal that must not be evaluated: an extreme of nothing, or of empty segments. `args[1]`,
  /// if set, has the shape at fault.
  no_elements,
  empty_segments,
  /// A total of the neighbours that differ in being negative, in being positive, or in both.
  /// `args[1]` is the signal, and `args[2]` its mask or null.
  negative_changes,
  positive_changes,
  opposite_signs,
  shifted_sum,  ///< a sum of `shifted_exp` of its elements. `args[1]` is their largest.
  moved_view,   ///< a view of an array that a view of an expression has made
  reshaped,     ///< a Prim::expand that changes nothing, of a reshape of `args[2]`
  groups,  ///< a Prim::expand that changes nothing, of labels; `args[2]` is the number of groups
  top_k,   ///< a Prim::sorted whose length the caller chose, and which may exceed its segments'
};

struct Node {
  mutable std::atomic<std::uint32_t> references{1};
  Prim prim{};
  DType type{};
  bool weak = false;  ///< a plain number, which only lowering sees
  std::uint8_t arity = 0;
  bool reads_reshaped = false;  ///< whether a Note::reshaped is at it, or below it and no fold
  ReductionAxes along;          ///< of a fold, a scan or Prim::previous
  Note note = Note::none;
  std::optional<Stat> origin;         ///< the statistic that this is the result of, or an error of
  std::array<const Node*, 3> args{};  ///< each holds a reference; those past `arity` are not read
  Place* place = nullptr;             ///< null if no array is below
  Shape shape;
};

/// Prim::constant and Prim::literal.
struct ScalarNode : Node {
  Number number;                        ///< if weak
  std::array<std::uint64_t, 2> bits{};  ///< otherwise: one word per part
};

/// Prim::array and Prim::iota. In a view of another array, `args[0]` is that array; it is no
/// operand, so `arity` is 0.
struct ArrayNode : Node {
  Layout layout;  ///< its offset is 0
  std::byte* data = nullptr;
  bool writable = false;
  Buffer* buffer = nullptr;  ///< null if the memory is borrowed
  std::shared_ptr<const void> owner;
};

inline const ScalarNode& as_scalar(const Node& node) {
  return static_cast<const ScalarNode&>(node);
}
inline const ArrayNode& as_array(const Node& node) { return static_cast<const ArrayNode&>(node); }

inline Ref share(const Node* node) {
  retain(node);
  return Ref(node);
}

/// The parts of `value`, as elements of `type`, one in each word.
std::array<std::uint64_t, 2> scalar_bits(const Number& value, DType type);

Ref make_weak(const Number& value);
Ref make_scalar(Prim prim, DType type, std::array<std::uint64_t, 2> bits);
Ref make_constant(const Number& value, DType type);
/// Of a real type. Never for a user's number or a length: each value is another kernel.
Ref make_literal(const Number& value, DType type);
Ref make_iota(const Shape& shape);
Ref make_array(Place* place, DType type, void* data, const Layout& layout, bool writable,
               Buffer* buffer, std::shared_ptr<const void> owner);
/// The elements of an array or iota that `layout` picks. Of an iota, the offset must be 0.
Ref make_view(const Ref& array, const Layout& layout, bool writable);

/// A primitive of operands that passed `check_together`.
Ref make(Prim prim, DType type, const Ref& a, const Ref& b = {}, const Ref& c = {});

/// The same, with a shape that is not the operands'.
Ref make_shaped(Prim prim, DType type, const Shape& shape, const Ref& a, const Ref& b = {},
                const Ref& c = {}, ReductionAxes along = {});

/// These mark a node that no expression has yet. `b` and `c` are held as the note's `args`.
Ref with_note(Ref fresh, Note note, Ref b = {}, Ref c = {});
Ref with_origin(Ref fresh, std::optional<Stat> origin);

/// `x` broadcast to `shape`, which it must fit.
Ref expand(const Ref& x, const Shape& shape);

/// The device of `operand` and of earlier ones on `place`; either may have none. Throws if they
/// differ.
const Place* common_place(std::string_view caller, const Place* place, const Node& operand);

/// The shape that the operands broadcast to. Throws if there is none, or if their devices differ.
Shape check_together(std::string_view caller, std::span<const Ref> operands);

/// The elements that `layout` picks from a row-major temporary that holds the real `x`. An offset
/// other than 0 is a third operand, a literal.
Ref reload(const Ref& x, const Layout& layout);

/// `x` at the element before in its segment; at the first of a segment, `x` itself.
Ref previous(const Ref& x, ReductionAxes along);

}  // namespace lanefold::detail
