#include "stats/similarity.hpp"

#include <bit>
#include <cmath>

#include "ir/lower.hpp"
#include "ir/ranges.hpp"
#include "stats/signal.hpp"

namespace lanefold::detail {
namespace {

/// Where a float32 or float64 lies among the numbers of `grid`, counted from 0. The bits of a float
/// rise evenly between two powers of two, so the place has as many bits of fraction as `x` has more
/// digits than the grid.
Ref place_on(DType grid, const Ref& x) {
  const DType type = x->type;
  const DType whole = integer_of(true, itemsize(type));
  const auto bits = [&](const Ref& y) {
    return convert(make(Prim::bits_of, integer_of(false, itemsize(type)), y), whole);
  };
  const auto least_normal = [](DType real) {
    return std::ldexp(1.0, format_of(real).finest + format_of(real).digits - 1);
  };
  const Ref size = call(Op::abs, x);
  Ref place = bits(size);
  if (const double edge = least_normal(grid); edge != least_normal(type)) {
    // Below the edge the grid's steps no longer shrink: they are those from the edge to twice that.
    const auto bits_at = [&](double value) {
      return make_literal(type == DType::float32
                              ? std::bit_cast<std::int32_t>(static_cast<float>(value))
                              : std::bit_cast<std::int64_t>(value),
                          whole);
    };
    const Ref start = make_literal(edge, type);
    place = call(Op::where, call(Op::lt, size, start),
                 call(Op::sub, bits(call(Op::add, size, start)), bits_at(edge)),
                 call(Op::sub, place, bits_at(edge / 2)));
  }
  return call(Op::where, call(Op::lt, x, make_literal(0, type)), call(Op::negate, place), place);
}

Ref real_steps(const Domain& domain, const Ref& a, const Ref& b, DType grid) {
  if (!is_float(grid)) return Signal::difference(a, b).largest(domain).as(DType::float64);
  const DType type =
      promote_real(promote_real(a->type, DType::float32), promote_real(b->type, DType::float32));
  const Ref distance =
      call(Op::abs_diff, place_on(grid, convert(a, type)), place_on(grid, convert(b, type)));
  const double unit = std::ldexp(1.0, format_of(grid).digits - format_of(type).digits);
  return call(Op::mul, float64_of(domain.largest(distance)), make_literal(unit, DType::float64));
}

}  // namespace

Ref cosine_of(const Domain& domain, const Ref& a, const Ref& b) {
  const Signal x(a);
  const Signal y(b);
  const auto product = [&](const Ref& p, const Ref& q) {
    return x.is_integer() && y.is_integer() ? Unrounded(domain.total(p, q)) : domain.sum(p, q);
  };
  Unrounded dot = product(x.re(), y.re());
  if (x.im() && y.im()) dot = dot + product(x.im(), y.im());
  return call(Op::clip, dot.over_roots(x.energy(domain), y.energy(domain)),
              make_literal(-1, DType::float64), make_literal(1, DType::float64));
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
