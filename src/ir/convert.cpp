#include "ir/convert.hpp"

#include <algorithm>

#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "ir/ranges.hpp"

namespace lanefold::detail {
namespace {

/// Whether the float32 `x` is seen, within `depth` steps, to be a number of the `narrow` type.
bool is_held_by(DType narrow, const Node& x, int depth = 3) {
  if (x.prim == Prim::cast) return x.args[0]->type == narrow;
  const auto is_held = [&](std::size_t arg) { return is_held_by(narrow, *x.args[arg], depth - 1); };
  if (depth == 0) return false;
  if (x.prim == Prim::abs || x.prim == Prim::negate) return is_held(0);
  if (x.prim == Prim::minimum || x.prim == Prim::maximum) return is_held(0) && is_held(1);
  return x.prim == Prim::where && is_held(1) && is_held(2);
}

/// A choice among narrow floats, such as a mask's, need not be rounded and widened again.
Ref widened(const Ref& x) {
  const bool is_undone = x->prim == Prim::cast && is_held_by(x->type, *x->args[0]);
  return is_undone ? share(x->args[0]) : make(Prim::cast, DType::float32, x);
}

Ref convert_real(const Ref& x, DType type) {
  const DType from = x->type;
  if (from == type) return x;
  if (is_narrow_float(from)) return convert_real(widened(x), type);
  if (is_narrow_float(type) && from != DType::float32) {
    const Ref single = itemsize(from) <= 2
                           ? convert_real(x, DType::float32)
                           : make(Prim::round_to_odd, DType::float32, float64_for_narrowing(x));
    return make(Prim::cast, type, single);
  }
  if (type == DType::bool_) return make(Prim::ne, type, x, make_literal(0, from));
  return make(Prim::cast, type, x);
}

/// x / 2^bits, rounded to nearest with ties to even, for bits > 0.
Ref shift_rounding(Ref x, int bits) {
  if (bits >= 8 * static_cast<int>(itemsize(x->type)) || x->type == DType::bool_) {
    x = convert(x, integer_of(is_signed(x->type), 8));
  }
  if (bits > 64) return call(Op::mul, x, make_weak(0));
  const DType natural = integer_of(false, itemsize(x->type));
  const Int128 unit = Int128{1} << bits;
  const Ref floor = call(Op::right_shift, x, make_weak(bits));
  const Ref rest = call(Op::bitwise_and, convert(x, natural), make_weak(number_of(unit - 1)));
  // An odd floor lowers the bar by one, so that a tie goes up.
  const Ref odd = call(Op::bitwise_and, convert(floor, natural), make_literal(1, natural));
  const Ref bar = call(Op::sub, make_weak(number_of(unit / 2)), odd);
  return call(Op::add, floor, call(Op::gt, rest, bar));
}

Ref saturate_integer(const Ref& x, DType type, int scale) {
  const Ref value = scale > 0 ? shift_rounding(x, scale) : x;
  const int up = std::clamp(-scale, 0, 64);
  const auto bound = [](Int128 limit) { return make_weak(number_of(limit)); };
  Ref result = convert(value, type);
  if (up > 0 && type != DType::bool_) result = call(Op::left_shift, result, make_weak(up));
  result = call(Op::where, call(Op::gt, value, bound(highest(type) >> up)),
                convert(bound(highest(type)), type), result);
  return call(Op::where, call(Op::lt, value, bound(-(-lowest(type) >> up))),
              convert(bound(lowest(type)), type), result);
}

}  // namespace

Ref convert(const Ref& x, DType type) {
  if (x->weak) {
    const bool exact = stores_into(x->type, type) && type != DType::bool_;
    return exact ? make_constant(as_scalar(*x).number, type) : convert(strong(x), type);
  }
  if (x->type == type) return x;
  if (!is_pair(x->type) && !is_pair(type)) return convert_real(x, type);
  if (type == DType::bool_) return truth(x);
  const Parts parts = split(x);
  Ref re = convert_real(parts.re, part_of(type));
  if (!is_pair(type)) return re;
  return pair(type, re,
              is_pair(x->type) ? convert_real(parts.im, re->type) : make_literal(0, re->type));
}

Ref strong(const Ref& x) {
  if (!x->weak) return x;
  const Number& number = as_scalar(*x).number;
  const bool beyond = x->type == DType::int64 && exact_value(number) > highest(DType::int64);
  return make_constant(number, beyond ? DType::uint64 : x->type);
}

Ref truth(const Ref& x) {
  if (!is_pair(x->type)) return convert_real(strong(x), DType::bool_);
  const Parts parts = split(x);
  return make(Prim::bitwise_or, DType::bool_, truth(parts.re), truth(parts.im));
}

Parts split(const Ref& x) {
  if (x->weak) return split(strong(x));
  if (!is_pair(x->type)) return {x, make_literal(0, x->type)};
  if (x->prim == Prim::make_complex) return {share(x->args[0]), share(x->args[1])};
  if (x->prim == Prim::expand) {
    const Parts parts = split(share(x->args[0]));
    return {expand(parts.re, x->shape), expand(parts.im, x->shape)};
  }
  return {make(Prim::real, part_of(x->type), x), make(Prim::imag, part_of(x->type), x)};
}

Ref pair(DType type, const Ref& re, const Ref& im) {
  // Both parts get the pair's shape and device, so that either can stand alone.
  const Ref both = make(Prim::make_complex, type, re, im);
  const auto whole = [&both](const Ref& part, const Ref& other) {
    if (part->shape == both->shape && part->place == both->place) return part;
    return make(Prim::expand, part->type, part, other);
  };
  return make(Prim::make_complex, type, whole(re, im), whole(im, re));
}

void check_scale(std::string_view caller, int scale) {
  if (scale < -max_scale || scale > max_scale) {
    fail(ErrorCode::invalid_argument, caller, ": scale ", scale, " is outside ", -max_scale, " to ",
         max_scale);
  }
}

Ref saturate(const Ref& x, DType type, int scale) {
  if (x->weak) return saturate(strong(x), type, scale);
  if (is_pair(x->type) || is_pair(type)) {
    const Parts parts = split(x);
    const Ref re = saturate(parts.re, part_of(type), scale);
    return is_pair(type) ? pair(type, re, saturate(parts.im, re->type, scale)) : re;
  }
  if (is_integral(x->type) && is_integral(type)) return saturate_integer(x, type, scale);

  const bool single =
      scale == 0 && is_float(x->type) && itemsize(x->type) <= 4 && is_integral(type);
  Ref value = single                   ? convert(x, DType::float32)
              : type == DType::float64 ? convert(x, type)
                                       : float64_for_narrowing(x);
  if (scale != 0) value = call(Op::mul, value, make_weak(std::ldexp(1.0, -scale)));
  if (type == DType::bool_) return call(Op::gt, value, make_literal(0.5, value->type));
  if (is_integral(type)) return convert(call(Op::rint, value), type);
  const double largest = format_of(type).largest;
  return convert(call(Op::clip, value, make_literal(-largest, value->type),
                      make_literal(largest, value->type)),
                 type);
}

}  // namespace lanefold::detail
