#include "stats/scans.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <vector>

#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "ir/ranges.hpp"
#include "ir/views.hpp"
#include "lanefold/base/statistics.hpp"
#include "planner/row_selection.hpp"
#include "stats/domain.hpp"
#include "stats/unrounded.hpp"

namespace lanefold::detail {
namespace {

/// Whether each of its elements comes from the arrays with no earlier pass.
bool is_elementwise(const Node& root) {
  std::vector<const Node*> nodes{&root};
  std::unordered_set<const Node*> seen;
  while (!nodes.empty()) {
    const Node& node = *nodes.back();
    nodes.pop_back();
    if (!seen.insert(&node).second) continue;
    if (category(node.prim) == Category::sink || is_in_memory(node.prim) ||
        (node.prim == Prim::address && node.args[0]->prim != Prim::array))
      return false;
    nodes.insert(nodes.end(), node.args.begin(), node.args.begin() + node.arity);
  }
  return true;
}

Ref real_scan(const Ref& x, const Ref& init, DType type, const Ref& mode, ReductionAxes along) {
  if (is_narrow_float(type)) return convert(real_scan(x, init, DType::float32, mode, along), type);
  Ref term = x;
  Ref start = init;
  if (is_float(type)) {
    term =
        convert(x, is_float(x->type) && itemsize(x->type) <= 4 ? DType::float32 : DType::float64);
    start = convert(init, DType::float64);
  } else {
    const DType carry = integer_of(is_signed(type), std::max<std::size_t>(itemsize(type), 4));
    term = convert(convert(x, type), carry);
    start = convert(convert(init, type), carry);
  }
  const Shape shape = along.is_flat() ? Shape{element_count(x->shape)} : x->shape;
  return make_shaped(Prim::scan, type, shape, term, start, mode, along);
}

bool fits(DType from, DType to) {
  return is_integral(from) && lowest(from) >= lowest(to) && highest(from) <= highest(to);
}

/// The integer `x`, or the one of a narrower type that it is a cast of.
Ref before_widening(const Ref& x) {
  return x->prim == Prim::cast && fits(x->args[0]->type, x->type) ? share(x->args[0]) : x;
}

Ref make_selection(const Ref& keep, const Ref& x, const Shape& shape) {
  const Parts parts = split(x);
  return make_shaped(Prim::select, x->type, shape, keep, parts.re,
                     is_pair(x->type) ? parts.im : Ref{});
}

}  // namespace

Ref scan(const Ref& given, Op op, bool exclusive, const Ref& init, std::optional<DType> asked,
         const std::optional<Dims>& axis) {
  const std::string_view caller = exclusive ? "exclusive_scan" : "inclusive_scan";
  const Ref x = strong(given);
  if (op != Op::add && op != Op::mul && op != Op::minimum && op != Op::maximum) {
    fail(ErrorCode::invalid_argument, caller, " takes add, mul, minimum or maximum, not ",
         name(op));
  }
  if (init && init->shape.rank() > 0) {
    fail(ErrorCode::shape, caller, ": init must be a scalar, not of shape ", init->shape);
  }
  check_one_axis(caller, axis);
  const ReductionAxes along =
      ReductionAxes::of(caller, axis, x->shape.rank(), ReductionAxes::Rest::scanned);
  if (init) check_together(caller, std::array{x, init});
  const DType natural = scan_type(x->type, init ? std::optional{operand_type(init)} : std::nullopt);
  const DType type = asked.value_or(natural);
  if (type == DType::bool_ || !stores_into(x->type, type) ||
      (init && !stores_into(init->type, type))) {
    fail(ErrorCode::type, caller, ": ", type, " cannot hold a result like ", natural);
  }
  if (is_pair(type) && op != Op::add)
    fail(ErrorCode::type, caller, ": ", type, " can only be added");

  const Ref mode = make_literal(static_cast<int>(op) * 2 + (exclusive ? 1 : 0), DType::int32);
  const Ref start = init ? init : identity(op, part_of(type));
  if (!is_pair(type)) return real_scan(x, start, type, mode, along);
  const Parts parts = split(convert(x, is_pair(x->type) ? x->type : pair_of(x->type)));
  const Parts starts = split(start);
  return pair(type, real_scan(parts.re, starts.re, part_of(type), mode, along),
              real_scan(parts.im, starts.im, part_of(type), mode, along));
}

Ref selection(const Ref& given, const Ref& mask) {
  const Ref x = strong(given);
  const bool by_rows = mask->shape.rank() == 1 && x->shape.rank() > 1;
  Shape column = mask->shape;
  while (by_rows && column.rank() < x->shape.rank()) column.push_back(1);
  const Ref keep = reshape(truth(mask), column);
  if (by_rows ? mask->shape[0] != x->shape[0] : broadcast(x->shape, mask->shape) != x->shape) {
    fail(ErrorCode::shape, "copy_if: a mask of shape ", mask->shape, " does not fit shape ",
         x->shape);
  }
  check_together("copy_if", std::array{x, keep});
  return make_selection(expand(keep, x->shape), x,
                        by_rows ? x->shape : Shape{element_count(x->shape)});
}

Ref selected_length(const Ref& selection) {
  if (selection->shape.rank() > 1 && selection->shape[0] > 0 &&
      element_count(selection->shape) == 0) {
    // Rows with no elements: the mask, which was expanded to them, knows how many are kept.
    const Ref keep = mask_of(selection);
    return Domain(keep->shape, keep).count();
  }
  Ref elements = make_shaped(Prim::kept, DType::int64, {}, selection);
  if (selection->shape.rank() == 1) return elements;
  const std::int64_t width =
      element_count(selection->shape) / std::max<std::int64_t>(selection->shape[0], 1);
  return Unrounded(widen(elements)).over(make_constant(width, DType::int64)).as(DType::int64);
}

Ref cheaply_selected_length(const Ref& selection) {
  constexpr std::size_t largest_mask = 32;  // in nodes
  if (!mask_deserves_pass(selection->shape, itemsize(selection->type), true) ||
      selection->args[0]->prim != Prim::expand)
    return {};
  const Ref mask = mask_of(selection);
  std::vector<const Node*> nodes{mask.get()};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const Node& node = *nodes[next];
    if (nodes.size() > largest_mask || element_count(node.shape) > selection->shape[0]) return {};
    nodes.insert(nodes.end(), node.args.begin(), node.args.begin() + node.arity);
  }
  return Domain(mask->shape, mask).count();
}

Ref mask_of(const Ref& selection) {
  const Node* mask = selection->args[0];
  return share(mask->prim == Prim::expand ? mask->args[0] : mask);
}

Ref sample_of(Ref mask, std::int64_t wanted) {
  // Only the longest axes are thinned, so each of a few channels keeps its share.
  Shape left = mask->shape;
  while (element_count(left) >= 2 * wanted)
    left[static_cast<int>(std::ranges::max_element(left) - left.begin())] /= 2;
  for (int axis = 0; axis < left.rank(); ++axis) {
    std::int64_t step = mask->shape[axis] / left[axis];
    // A step with a small factor could meet only one phase of interleaved data.
    while (step > 1 && mask->shape[axis] >= 64 && std::gcd(step, 2 * 3 * 5 * 7) != 1) ++step;
    mask = slice(mask, axis, step / 2, std::nullopt, step);
  }
  return is_elementwise(*mask) ? mask : Ref{};
}

Ref convert_output(const Ref& x, DType type) {
  if (x->type == type) return convert(x, type);
  const auto arg = [&x](std::size_t i) { return share(x->args[i]); };
  if (x->prim == Prim::select) {
    return make_selection(
        arg(0), convert(is_pair(x->type) ? pair(x->type, arg(1), arg(2)) : arg(1), type), x->shape);
  }
  if (x->prim != Prim::scan) return convert(x, type);
  if (x->type == DType::float64 && type == DType::float32)
    return real_scan(arg(0), arg(1), type, arg(2), x->along);
  if (is_integral(x->type) && is_integral(type) && type != DType::bool_ &&
      itemsize(type) <= itemsize(x->type)) {
    const auto op = static_cast<Op>(as_scalar(*x->args[2]).bits[0] / 2);
    const Ref term = before_widening(arg(0));
    // Sums and products that wrap give the same low bits at any width.
    if (op == Op::add || op == Op::mul) return real_scan(term, arg(1), type, arg(2), x->along);
    // Extremes of what fits need no wider type. The default start is that of the narrower one.
    const Ref start = arg(1)->prim == Prim::literal ? identity(op, type) : before_widening(arg(1));
    if (fits(term->type, type) && fits(start->type, type))
      return real_scan(term, start, type, arg(2), x->along);
  }
  return convert(x, type);
}

}  // namespace lanefold::detail
