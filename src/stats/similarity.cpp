#include "stats/similarity.hpp"

#include <bit>
#include <cmath>

#include "ir/lower.hpp"
#include "ir/ranges.hpp"
#include "ir/shorthand.hpp"
#include "stats/signal.hpp"

namespace lanefold::detail {
namespace {

Ref bits_of(const Ref& x) { return make(Prim::bits_of, integer_of(false, itemsize(x->type)), x); }

double least_normal(DType real) {
  return std::ldexp(1.0, format_of(real).finest + format_of(real).digits - 1);
}

/// The distance of two float32, or of two float64, along the numbers of `grid`. The bits of a float
/// rise evenly between two powers of two, so the result has as many bits of fraction as the
/// operands have more digits than the grid.
Ref distance_on(DType grid, const Ref& a, const Ref& b) {
  const DType type = a->type;
  const DType whole = integer_of(false, itemsize(type));
  const auto is_negative = [type](const Ref& bits) {
    return call(Op::signbit, convert(bits, integer_of(true, itemsize(type))));
  };
  // These count from some origin. `excess` is what two of opposite signs have too much in their
  // sum.
  std::array places{bits_of(a), bits_of(b)};
  const Ref opposite = is_negative(call(Op::bitwise_xor, places[0], places[1]));
  std::uint64_t excess = std::uint64_t{1} << (8 * itemsize(type) - 1);
  if (const double edge = least_normal(grid); edge != least_normal(type)) {
    // Below the edge the grid's steps no longer shrink, like those of a sum with the edge. Above it
    // they are like those of twice the size.
    const Ref octave = make_literal(std::uint64_t{1} << (format_of(type).digits - 1), whole);
    const auto place_of = [&](const Ref& x) {
      const Ref size = call(Op::abs, x);
      return call(Op::maximum, call(Op::add, bits_of(size), octave),
                  bits_of(call(Op::add, size, make_literal(edge, type))));
    };
    places = {place_of(a), place_of(b)};
    excess = 2 * (type == DType::float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(edge))
                                         : std::bit_cast<std::uint64_t>(edge));
  }
  const Ref across =
      call(Op::sub, call(Op::add, places[0], places[1]), make_literal(excess, whole));
  const Ref gap = convert(call(Op::sub, places[0], places[1]), integer_of(true, itemsize(type)));
  return call(Op::where, opposite, across, convert(call(Op::abs, gap), whole));
}

Ref real_steps(const Domain& domain, const Ref& a, const Ref& b, DType grid) {
  if (!is_float(grid)) return Signal::difference(a, b).largest(domain).as(DType::float64);
  const DType type =
      promote_real(promote_real(a->type, DType::float32), promote_real(b->type, DType::float32));
  const Ref distance = distance_on(grid, convert(a, type), convert(b, type));
  const double unit = std::ldexp(1.0, format_of(grid).digits - format_of(type).digits);
  return call(Op::mul, float64_of(domain.largest(distance)), make_literal(unit, DType::float64));
}

}  // namespace

Ref cosine_of(const Domain& domain, const Ref& a, const Ref& b) {
  const Signal x(a);
  const Signal y(b);
  const Unrounded first = x.energy(domain);
  const Unrounded second = y.energy(domain);
  Ref cosine;
  if (const Signal gap = Signal::difference(a, b); gap.is_integer() && !gap.im()) {
    // Exact totals do not cancel, and a comparison has this one already.
    const Unrounded twice = first + second - gap.energy(domain);
    cosine = call(Op::mul, twice.over_roots(first, second), number(0.5));
  } else {
    const auto product = [&](const Ref& p, const Ref& q) {
      return x.is_integer() && y.is_integer() ? Unrounded(domain.total(p, q)) : domain.sum(p, q);
    };
    Unrounded dot = product(x.re(), y.re());
    if (x.im() && y.im()) dot = dot + product(x.im(), y.im());
    cosine = dot.over_roots(first, second);
  }
  return call(Op::clip, cosine, number(-1), number(1));
}

Ref largest_steps(const Domain& domain, const Ref& a, const Ref& b, DType grid) {
  if (!is_pair(a->type) && !is_pair(b->type)) return real_steps(domain, a, b, grid);
  const Parts x = split(a);
  const Parts y = split(b);
  return call(Op::maximum, real_steps(domain, x.re, y.re, grid),
              real_steps(domain, x.im, y.im, grid));
}

DType narrower_of(DType a, DType b) {
  const auto width = [](DType type) {
    return std::pair(itemsize(type), is_float(type) ? format_of(type).digits : 64);
  };
  return width(part_of(a)) <= width(part_of(b)) ? part_of(a) : part_of(b);
}

}  // namespace lanefold::detail
