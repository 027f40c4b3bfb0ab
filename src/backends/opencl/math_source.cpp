#include "backends/opencl/math_source.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <span>

#include "backends/cpu/math/coefficients.hpp"
#include "backends/cpu/math/piece_coefficients.hpp"
#include "backends/gpu/embedded.hpp"
#include "ir/fail.hpp"

namespace lanefold::opencl {
namespace {

using detail::join;

struct Table {
  std::string_view name;
  std::span<const double> values;
};

/// Functions that are written in a file of their own, in float64, over these fitted polynomials.
struct Family {
  std::string_view file;
  std::vector<Op> functions;
  std::vector<Table> tables;
  bool built_in_float32 = false;  ///< if not, float32 is the float64 function, rounded
};

const std::vector<Family>& families() {
#define LANEFOLD_TABLE(name) \
  Table { #name, cpu::fitted::name < double> }
  static const auto* const all = new std::vector<Family>{
      {"backends/opencl/math/elementary.cl",
       {Op::rcbrt, Op::cospi, Op::sinpi, Op::lgamma, Op::tgamma},
       {}},
      {"backends/opencl/math/exponential.cl",
       {Op::exp, Op::cosh, Op::sinh},
       {LANEFOLD_TABLE(ln2)},
       true},
      {"backends/opencl/math/error_function.cl",
       {Op::erfcx, Op::normcdf, Op::erfinv, Op::erfcinv, Op::normcdfinv},
       {LANEFOLD_TABLE(erfcx), LANEFOLD_TABLE(erfinv), LANEFOLD_TABLE(erfinv_tail),
        LANEFOLD_TABLE(erfinv_far_tail)}},
      {"backends/opencl/math/bessel.cl",
       {Op::j0, Op::j1, Op::y0, Op::y1},
       {LANEFOLD_TABLE(j0_near), LANEFOLD_TABLE(j1_near), LANEFOLD_TABLE(y0_near),
        LANEFOLD_TABLE(y1_near), LANEFOLD_TABLE(j0_pieces), LANEFOLD_TABLE(j1_pieces),
        LANEFOLD_TABLE(y0_pieces), LANEFOLD_TABLE(y1_pieces), LANEFOLD_TABLE(hankel_p0),
        LANEFOLD_TABLE(hankel_q0), LANEFOLD_TABLE(hankel_p1), LANEFOLD_TABLE(hankel_q1)}}};
#undef LANEFOLD_TABLE
  return *all;
}

std::string definition(const Table& table) {
  std::string text = join("__constant f64 lf_", table.name, "_table[] = {");
  for (const double value : table.values) {
    std::array<char, 32> digits{};
    std::to_chars(digits.begin(), digits.end(), std::fabs(value), std::chars_format::hex);
    text += join(std::signbit(value) ? "-0x" : "0x", digits.data(), ",");
  }
  return text + "};\n";
}

std::string built_in(Op op, std::string_view type) {
  return join("#define lf_", name(op), "_", type, " ", name(op), "\n");
}

std::string through_float64(Op op) {
  const bool binary = arity(op) == 2;
  return join("LF_FN f32 lf_", name(op), binary ? "_f32(f32 a, f32 b)" : "_f32(f32 a)",
              " { return (f32)lf_", name(op), binary ? "_f64((f64)a, (f64)b)" : "_f64((f64)a)",
              "; }\n");
}

}  // namespace

std::string math_source(const detail::Pass& pass) {
  std::set<Op> wanted;
  for (const detail::Stage* stage : {&pass.body, &pass.epilogue}) {
    for (const detail::Instruction& instruction : stage->code) {
      if (is_math(instruction.prim)) wanted.insert(op_of(instruction.prim));
    }
  }
  std::string text;
  for (const Family& family : families()) {
    std::string wrappers;
    for (const Op op : family.functions) {
      if (wanted.erase(op) > 0)
        wrappers += family.built_in_float32 ? built_in(op, "f32") : through_float64(op);
    }
    if (wrappers.empty()) continue;
    if (text.empty()) text = gpu::embedded("backends/opencl/math/polynomial.cl");
    for (const Table& table : family.tables) text += definition(table);
    text += join(gpu::embedded(family.file), wrappers);
  }
  // NVIDIA's float32 pow is off by 5 units in the last place near overflow.
  for (const Op op : wanted)
    text += built_in(op, "f64") + (op == Op::pow ? through_float64(op) : built_in(op, "f32"));
  return text;
}

}  // namespace lanefold::opencl
