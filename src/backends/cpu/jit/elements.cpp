#include "backends/cpu/jit/elements.hpp"

#include <algorithm>
#include <limits>

#include "ir/fail.hpp"

namespace lanefold::cpu::jit {
namespace {

using detail::Category;
using detail::Instruction;
using detail::is_float;
using detail::is_signed;
using detail::Prim;
using detail::ScalarPrim;
using InputForm = Source::Input::Form;

/// In the order of the rounding modes of vroundps.
constexpr std::array roundings{Prim::rint, Prim::floor, Prim::ceil, Prim::trunc};
/// The other math functions whose results are exact or rounded once, so that any code agrees.
constexpr std::array exact_functions{Prim::sqrt, Prim::fabs, Prim::copysign, Prim::fmin,
                                     Prim::fmax};

/// Each operation of a chain takes about 1 KiB of the stack while it is compiled.
constexpr int deepest_chain = 16;

bool is_among(Prim prim, const auto& prims) { return std::ranges::count(prims, prim) > 0; }

bool is_test(const Instruction& step) {
  return is_among(step.prim, std::array{Prim::lt, Prim::lte, Prim::eq, Prim::ne, Prim::signbit});
}

/// Whether it makes a bool from bools, lane by lane.
bool is_logic(const Instruction& step) {
  return step.type == DType::bool_ &&
         (chooses(step.prim) ||
          is_among(step.prim, std::array{Prim::bitwise_and, Prim::bitwise_or, Prim::bitwise_xor}));
}

/// The floats a and b of ((a < 0) ^ (b < 0)) & ((0 < a) ^ (0 < b)).
std::optional<std::array<int, 2>> opposite_signs(const std::vector<Instruction>& code,
                                                 const Instruction& step) {
  if (step.prim != Prim::bitwise_and) return std::nullopt;
  std::array<std::array<int, 2>, 2> tested{};
  for (std::size_t side = 0; side < 2; ++side) {
    const Instruction& either = code[step.args[side]];
    for (std::size_t i = 0; i < 2; ++i) {
      if (either.prim != Prim::bitwise_xor || code[either.args[i]].prim != Prim::lt)
        return std::nullopt;
      const std::array<int, 3>& sides = code[either.args[i]].args;
      const Instruction& bound = code[sides[1 - side]];
      if (bound.prim != Prim::literal || bound.immediate != 0) return std::nullopt;
      tested[side][i] = sides[side];
    }
  }
  const DType type = code[tested[0][0]].type;
  const bool fits = tested[0] == tested[1] && is_float(type) && code[tested[0][1]].type == type;
  return fits ? std::optional(tested[0]) : std::nullopt;
}

Opcode bitwise(Prim prim) {
  return prim == Prim::bitwise_and  ? Opcode::vandps
         : prim == Prim::bitwise_or ? Opcode::vorps
                                    : Opcode::vxorps;
}

}  // namespace

bool can_inline(const std::vector<Instruction>& code, const Instruction& step) {
  if (step.arity() == 0 || step.type == detail::wide_type) return false;
  if (step.prim == Prim::cast) return Vectors::can_cast(code[step.args[0]].type, step.type);
  if (is_math(step.prim))
    return is_among(step.prim, roundings) || is_among(step.prim, exact_functions);
  return category(step.prim) == Category::scalar &&
         !is_among(step.prim, std::array{Prim::div_whole, Prim::pow_whole, Prim::from_key});
}

std::vector<int> mask_sizes(const std::vector<Instruction>& code) {
  std::vector<int> sizes;
  for (const Instruction& step : code) {
    int size = step.arity() == 0 ? 0 : is_test(step) ? size_of(code[step.args[0]].type) : 1;
    if (is_logic(step)) {
      size = 0;
      for (std::size_t i = 0; i < step.arity(); ++i) size = std::max(size, sizes[step.args[i]]);
    }
    sizes.push_back(size);
  }
  return sizes;
}

Elements::Elements(const Source& source, Vectors& vectors)
    : source_(source), v_(vectors), mask_sizes_(mask_sizes(source.code)) {
  scalars_.assign(source.inputs.size(), no_vec);
  for (const InputForm form : {InputForm::scalar, InputForm::column}) {
    v_.enter(form == InputForm::scalar ? start : row_start);
    for (int input = 0; input < std::ssize(source.inputs); ++input) {
      if (source.inputs[input].form != form) continue;
      const int size = size_of(source.inputs[input].type);
      scalars_[input] = v_.saved(v_.emit_with(sized(Opcode::vpbroadcastb, size), v_.lanes(size),
                                              v_.at({Address::Base::pointer, 0, input, 0})));
    }
  }
  std::vector<int> depths;  // since the last anchor
  for (const Instruction& step : source.code) {
    const auto value = static_cast<int>(depths.size());
    int depth = 0;
    for (std::size_t i = 0; i < step.arity(); ++i)
      depth = std::max(depth, depths[step.args[i]] + 1);
    depths.push_back(depth % deepest_chain);
    if (depth < deepest_chain) continue;
    anchors_.push_back(value);
    mask_sizes_[value] = mask_size(value);
  }
}

void Elements::compute_anchors(int first, int end) {
  for (const int value : anchors_) {
    const DType type = (*this)[value].type;
    const int size = type == DType::bool_ ? mask_size(value) : size_of(type);
    for (int lane = first; lane < end; lane += v_.lanes(size))
      type == DType::bool_ ? mask(value, size, lane) : number(value, lane);
  }
}

int Elements::fewest_lanes() const {
  int narrowest = 8;
  for (std::size_t value = 0; value < source_.code.size(); ++value) {
    const Instruction& step = source_.code[value];
    const int size = step.type == DType::bool_ ? mask_sizes_[value] : size_of(step.type);
    if (size > 0) narrowest = std::min(narrowest, size);
  }
  for (const Source::Output& output : source_.outputs)
    narrowest = std::min(narrowest, size_of((*this)[output.values[0]].type));
  for (const Reduction& reduction : source_.reductions) {
    const int value = unwidened(reduction.value);
    if ((*this)[value].type == DType::bool_) narrowest = std::min(narrowest, mask_size(value));
  }
  return v_.lanes(narrowest);
}

int Elements::unwidened(int value) const {
  const Instruction& step = (*this)[value];
  if (step.prim != Prim::cast || is_float(step.type)) return value;
  const DType from = (*this)[step.args[0]].type;
  const bool widens =
      from == DType::bool_ || (!is_float(from) && size_of(from) < size_of(step.type) &&
                               (is_signed(step.type) || !is_signed(from)));
  return widens ? unwidened(step.args[0]) : value;
}

template <class Compute>
Vec Elements::remembered(int value, int size, int lane, const Compute& compute) {
  const int key = (value * 16 + size) * 64 + lane;
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const Vec made = compute();
  return known_[key] = made;
}

Vec Elements::number(int value, int lane) {
  return remembered(value, 0, lane, [&] { return compute_number(value, lane); });
}

Vec Elements::mask(int value, int size, int lane) {
  return remembered(value, size, lane, [&] { return compute_mask(value, size, lane); });
}

Vec Elements::load(const Instruction& step, int lane) {
  const auto input = static_cast<int>(step.immediate);
  const int size = size_of(step.type);
  const Source::Input& from = source_.inputs[input];
  if (scalars_[input] != no_vec) return scalars_[input];
  if (from.form == InputForm::tile)
    return v_.at({Address::Base::pointer, lane * size, input, size});
  if (from.spacing != 2 || from.parts != 2) return load_part(step, lane);
  const Vec low = v_.at({Address::Base::pointer, 2 * lane * size, input, 2 * size});
  return v_.deinterleave(size, low, v_.further(low, v_.code.vector_bytes()), step.part);
}

/// Shuffles stay within pieces of 16 bytes. Each piece of the result comes from `spacing` pieces of
/// memory, and the last of those start early, so as to end with the last number that may be read.
Vec Elements::load_part(const Instruction& step, int lane) {
  const auto input = static_cast<int>(step.immediate);
  const int size = size_of(step.type);
  const int record = source_.inputs[input].spacing * size;
  const int latest = (16 / size - 1) * record + source_.inputs[input].parts * size - 16;
  const auto place_of = [&](int byte) {
    return byte / size * record + step.part * size + byte % size;
  };
  const auto start_of = [&](int byte) { return std::min(place_of(byte) / 16 * 16, latest); };
  const auto pieces_of = [&](int byte) {
    return pieces({Address::Base::pointer, lane * record + start_of(byte), input, record});
  };
  if (size >= 4) {
    // One shuffle takes two words from each of two vectors.
    const auto word = [&](int byte) { return (place_of(byte) - start_of(byte)) / 4; };
    const auto half = [&](int byte) -> std::pair<Vec, int> {
      const Vec first = pieces_of(byte);
      if (start_of(byte) == start_of(byte + 4)) return {first, word(byte) | word(byte + 4) << 2};
      return {v_.emit_with(Opcode::vshufps, word(byte) | word(byte + 4) << 4, first,
                           pieces_of(byte + 4)),
              2 << 2};
    };
    const auto [low, low_words] = half(0);
    const auto [high, high_words] = half(8);
    return v_.emit_with(Opcode::vshufps, low_words | high_words << 4, low, high);
  }
  Vec found = no_vec;
  for (int byte = 0; byte < 16;) {
    const int first = start_of(byte);
    const Vec all = pieces_of(byte);
    Constant order{};
    order.bytes.fill(0x80);  // gives 0
    for (; byte < 16 && place_of(byte) < first + 16; ++byte) {
      for (std::size_t piece = 0; piece < sizeof order; piece += 16)
        order.bytes[piece + byte] = static_cast<std::uint8_t>(place_of(byte) - first);
    }
    const Vec some = v_.emit(Opcode::vpshufb, all, v_.constant(order));
    found = found == no_vec ? some : v_.either(found, some);
  }
  return found;
}

/// A vector of pieces that lie as far apart as the records that one piece of a part comes from.
Vec Elements::pieces(Address first) {
  const auto [entry, is_new] = pieces_.try_emplace({first.pointer, first.offset});
  if (!is_new) return entry->second;
  Vec all = v_.emit(Opcode::load_piece, v_.at(first));
  for (int piece = 1; piece < v_.lanes(16); ++piece) {
    first.offset += 16 * source_.inputs[first.pointer].spacing;
    all = v_.emit_with(Opcode::insert_piece, piece, all, v_.at(first));
  }
  return entry->second = all;
}

Vec Elements::compute_mask(int value, int size, int lane) {
  const Instruction& step = (*this)[value];
  const int own = mask_sizes_[value];
  if (step.prim == Prim::literal) return step.immediate != 0 ? v_.ones() : v_.zero();
  if (own != 0 && own != size) {
    return v_.resize_mask(
        [this, value](int first) { return mask(value, mask_sizes_[value], first); }, own, size,
        lane);
  }
  const auto [a, b, c] = step.args;
  if (const auto signs = opposite_signs(source_.code, step)) {
    // This product cannot underflow, and is NaN if a factor is zero.
    const DType type = (*this)[(*signs)[0]].type;
    const Vec infinity = v_.number(std::numeric_limits<double>::infinity(), type);
    const Vec sign = v_.mul(type, number((*signs)[0], lane), infinity);
    return v_.test(Test::lt, type, v_.mul(type, sign, number((*signs)[1], lane)), v_.zero());
  }
  if (is_logic(step)) {
    const Vec first = mask(a, size, lane);
    const Vec second = mask(b, size, lane);
    return chooses(step.prim) ? v_.where(first, second, mask(c, size, lane))
                              : v_.emit(bitwise(step.prim), first, second);
  }
  if (!is_test(step)) {
    if (size == 1) return v_.test(Test::ne, DType::uint8, number(value, lane), v_.zero());
    return v_.emit(sized(Opcode::vpcmpgtb, size), v_.resize(parts(value), 1, size, false, lane),
                   v_.zero());
  }
  const Vec x = number(a, lane);
  if (step.prim == Prim::signbit) return v_.negative(size, x);
  const Test test = step.prim == Prim::lt    ? Test::lt
                    : step.prim == Prim::lte ? Test::lte
                    : step.prim == Prim::eq  ? Test::eq
                                             : Test::ne;
  return v_.test(test, (*this)[a].type, x, number(b, lane));
}

Vec Elements::compute_number(int value, int lane) {
  const Instruction& step = (*this)[value];
  const DType type = step.type;
  const int size = size_of(type);
  if (step.prim == Prim::literal) return v_.splat(step.immediate, size);
  if (step.prim == Prim::array) return load(step, lane);
  if (is_test(step) || is_logic(step)) return v_.both(mask(value, 1, lane), v_.splat(1, 1));
  const auto [first, second, third] = step.args;
  const DType operand = (*this)[first].type;
  if (step.prim == Prim::cast) {
    return operand == DType::bool_ ? v_.both(mask(first, size, lane), v_.number(1, type))
                                   : v_.cast(parts(first), operand, type, lane);
  }
  const Vec a = chooses(step.prim) ? mask(first, size, lane) : number(first, lane);
  const Vec b = second < 0 ? no_vec : number(second, lane);
  const Vec c = third < 0 ? no_vec : number(third, lane);
  if (is_math(step.prim)) return math(step, a, b);
  switch (static_cast<ScalarPrim>(step.prim)) {
    case ScalarPrim::add: return v_.add(type, a, b);
    case ScalarPrim::sub: return v_.sub(type, a, b);
    case ScalarPrim::mul: return product(step, a, b);
    case ScalarPrim::mul_high: return v_.mul_high(a, b);
    case ScalarPrim::div: return v_.emit(real(Opcode::vdivps, type), a, b);
    case ScalarPrim::ratio: {
      // Only a relative error of float32 is known to be finite. Its divisor is 0 only with `a`, and
      // otherwise far too large for 2^-400 to change it.
      if (source_.finite[value]) {
        const Vec tiny = v_.number(0x1p-200, type);
        return v_.emit(Opcode::vdivpd, a, v_.fma(type, tiny, tiny, b));
      }
      const Vec quotient = v_.emit(real(Opcode::vdivps, type), a, b);
      return v_.unless(v_.test(Test::eq, type, a, v_.zero()), quotient);
    }
    case ScalarPrim::bits_of: return a;
    case ScalarPrim::negate: return v_.negate(type, a);
    case ScalarPrim::fma: return v_.fma(type, a, b, c);
    case ScalarPrim::abs: return v_.abs(type, a);
    case ScalarPrim::minimum:
    case ScalarPrim::maximum: {
      const Vec beyond = v_.extreme(type, step.prim == Prim::maximum, a, b);
      if (!is_float(type) || source_.finite[first]) return beyond;
      return v_.where(v_.test(Test::unordered, type, a, a), a, beyond);
    }
    case ScalarPrim::abs_diff: {
      const Vec larger = v_.extreme(operand, true, a, b);
      return v_.sub(type, larger, v_.extreme(operand, false, a, b));
    }
    case ScalarPrim::where:
    case ScalarPrim::mostly: return v_.where(a, b, c);
    case ScalarPrim::bitwise_and:
    case ScalarPrim::bitwise_or:
    case ScalarPrim::bitwise_xor: return v_.emit(bitwise(step.prim), a, b);
    case ScalarPrim::left_shift:
    case ScalarPrim::right_shift: return shifted(step, a, lane);
    case ScalarPrim::lt:
    case ScalarPrim::lte:
    case ScalarPrim::eq:
    case ScalarPrim::ne:
    case ScalarPrim::signbit:
    case ScalarPrim::div_whole:
    case ScalarPrim::pow_whole:
    case ScalarPrim::from_key: break;
  }
  detail::impossible(prim_name(step.prim), " in a loop");
}

/// A product of 64 bits takes one instruction if the factors have 32.
Vec Elements::product(const Instruction& step, Vec a, Vec b) {
  const auto both_fit = [&](DType word) {
    return std::ranges::all_of(std::span(step.args).first(2), [&](int factor) {
      const DType type = (*this)[unwidened(factor)].type;
      return type == word || (size_of(type) < 4 && (is_signed(word) || !is_signed(type)));
    });
  };
  if (!is_float(step.type) && size_of(step.type) == 8) {
    if (both_fit(DType::int32)) return v_.emit(Opcode::vpmuldq, a, b);
    if (both_fit(DType::uint32)) return v_.emit(Opcode::vpmuludq, a, b);
  }
  return v_.mul(step.type, a, b);
}

Vec Elements::shifted(const Instruction& step, Vec x, int lane) {
  const int size = size_of(step.type);
  const bool left = step.prim == Prim::left_shift;
  const Instruction& count = (*this)[step.args[1]];
  if (count.prim == Prim::array && source_.inputs[count.immediate].form == InputForm::scalar)
    return v_.shift_all(size, is_signed(step.type), left, x, number(step.args[1], lane));
  if (count.prim != Prim::literal || count.immediate >= 8U * size)
    return v_.shift_by(size, is_signed(step.type), left, x, number(step.args[1], lane));
  const auto bits = static_cast<int>(count.immediate);
  return left ? v_.shift_left(size, x, bits) : v_.shift_right(size, is_signed(step.type), x, bits);
}

Vec Elements::math(const Instruction& step, Vec a, Vec b) {
  const DType type = step.type;
  if (step.prim == Prim::sqrt) return v_.emit(real(Opcode::vsqrtps, type), a);
  if (step.prim == Prim::fabs) return v_.abs(type, a);
  if (step.prim == Prim::copysign) {
    const Vec size = v_.abs(type, a);
    return v_.either(size, v_.both(b, v_.sign_bits(size_of(type))));
  }
  if (step.prim == Prim::fmin || step.prim == Prim::fmax) {
    const Vec beyond = v_.extreme(type, step.prim == Prim::fmax, a, b);
    return v_.where(v_.test(Test::unordered, type, b, b), a, beyond);
  }
  constexpr int no_exceptions = 8;
  const auto mode = static_cast<int>(std::ranges::find(roundings, step.prim) - roundings.begin());
  return v_.emit_with(real(Opcode::vroundps, type), mode | no_exceptions, a);
}

}  // namespace lanefold::cpu::jit
