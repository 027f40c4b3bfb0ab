#include "gpu/chain_source.hpp"

#include <utility>

#include "core/fail.hpp"
#include "gpu/spelling.hpp"

namespace lanefold::gpu {
namespace {

using detail::join;
using detail::Target;

/// The `bytes` and `parts` of lf_read and lf_write.
std::string format(DType type) {
  return join(itemsize(detail::part_of(type)), ", ", detail::is_pair(type) ? 2 : 1);
}

std::string arithmetic(const detail::Pass& pass) {
  const detail::Chain& chain = *pass.chain;
  const DType term = pass.body.code[chain.term].type;
  const DType carry = chain.selects ? DType::int64 : pass.body.code[chain.init].type;
  const char* identity = chain.op == Op::add       ? "0"
                         : chain.op == Op::mul     ? "1"
                         : chain.op == Op::minimum ? "LF_HIGHEST"
                                                   : "LF_LOWEST";
  return join(
      "#define LF_SELECTS ", int{chain.selects}, "\n#define LF_EXCLUSIVE ", int{chain.exclusive},
      "\n#define LF_STASHED_BYTES ", stashed_bytes(pass), "\ntypedef ", type_name(term),
      " lf_term;\n", "LF_FN lf_term lf_term_of_bits(u64 bits) { return ", from_bits(term, "bits"),
      "; }\n",
      for_type(
          carry,
          join("typedef T lf_carry;\n", "LF_FN T lf_identity(void) { return ", identity, "; }\n",
               "LF_FN T lf_combine(T a, T b) { return LF_NAME(", name(chain.op), ")(a, b); }\n",
               "LF_FN u64 lf_carry_bits(T x) { return ", to_bits(carry, "x"), "; }\n",
               "LF_FN T lf_carry_of_bits(u64 bits) { return ", from_bits(carry, "bits"), "; }\n")));
}

std::string word(std::size_t index) { return join("(i64)a->word[", index, "]"); }

/// The offset of the target's `k`th element; `first` is the word with its address.
std::string offset(const detail::Pass& pass, const Target& target, std::size_t first) {
  if (target.shape.rank() == 1 && target.operand.strides[0] == 1) return "k";
  std::string sum = "0";
  std::string rest = "k";
  for (int axis = target.shape.rank() - 1; axis >= 0; --axis) {
    const std::string length = word(first + 2 + 2 * axis);
    // The targets of a pass of several lines have its shape.
    const std::string index = pass.line_rank > 0 ? join("lf_locate(a, k).along[", axis, "]")
                                                 : join(rest, axis > 0 ? " % " + length : "");
    sum += join(" + ", index, " * ", word(first + 3 + 2 * axis));
    rest += " / " + length;
  }
  return sum;
}

}  // namespace

ChainSource chain_source(const detail::Pass& pass, const Geometry& geometry,
                         const Parameters& parameters, const Alignment& aligned) {
  const detail::Chain& chain = *pass.chain;
  ChainSource source;
  std::string stash;
  std::string deliver;
  std::size_t home = 0;
  const auto hold = [&](DType type, std::array<int, 2> values) {
    const std::string name = join("s", home);
    const DType part = detail::part_of(type);
    source.outputs += join("  u32 ", name, "[", (itemsize(type) * geometry.width + 3) / 4, "];\n");
    for (int i = 0; i < 2 && values[i] >= 0; ++i) {
      source.element +=
          join("  lf_pack(out->", name, ", ", itemsize(part), ", lane * ", values[1] < 0 ? 1 : 2,
               " + ", i, ", ", to_bits(part, join("v", values[i])), ");\n");
    }
    stash += join("  lf_write(out->", name, ", stash + ", home, ", position, 1, ", format(type),
                  ", lanes, true);\n");
    return std::exchange(
        home, home + itemsize(type) * geometry.threads * geometry.depth * geometry.width);
  };
  hold(pass.body.code[chain.term].type, {chain.term, -1});

  std::size_t index = pass.body.operands.size();
  for (const Target& target : chain.targets) {
    const DType type = target.operand.type;
    const std::size_t first = parameters.word_of(target.operand);
    const std::string place = join("LF_ADDRESS(", first, "), ", offset(pass, target, first), ", ",
                                   word(first + 3), ", ", format(type));
    if (chain.selects) {
      deliver += join("  if (k < ", word(first + 1), ") {\n    lf_read(words, stash + ",
                      hold(type, target.values), ", position, 1, ", format(type),
                      ", 1, true);\n    lf_write(words, ", place, ", 1, false);\n  }\n");
    } else {
      deliver +=
          join("#pragma unroll\n  for (int i = 0; i < lanes; ++i) lf_pack(words, ", itemsize(type),
               ", i, ", to_bits(type, join("(", type_name(type), ")results[i]")),
               ");\n  lf_write(words, ", place, ", lanes, ", aligned[index++] ? "true" : "false",
               ");\n");
    }
  }
  source.functions = join(
      arithmetic(pass),
      "LF_FN void lf_stash(LF_GLOBAL char* stash, const lf_outputs* out, int position, int lanes) "
      "{\n",
      stash, "}\n",
      chain.selects
          ? "LF_FN void lf_move(const lf_arguments* a, const LF_GLOBAL char* stash, int position, "
            "i64 k) {\n"
          : "LF_FN void lf_emit(const lf_arguments* a, const lf_carry* results, i64 k, int lanes) "
            "{\n",
      "  u32 words[4];\n", deliver, "}\n");
  return source;
}

}  // namespace lanefold::gpu
