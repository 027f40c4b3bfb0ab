#include "backends/gpu/spelling.hpp"

#include "ir/fail.hpp"
#include "ir/ranges.hpp"
#include "planner/finite.hpp"

namespace lanefold::gpu {

using detail::Category;
using detail::join;
using detail::Prim;

namespace {

std::string bound(DType type, bool upper) {
  if (detail::is_float(type)) return upper ? "LF_INFINITY" : "(-LF_INFINITY)";
  const auto bits =
      static_cast<std::uint64_t>(upper ? detail::highest(type) : detail::lowest(type));
  return join("((", type_name(type), ")", bits, "ul)");
}

bool wraps(Prim prim) {
  return prim == Prim::add || prim == Prim::sub || prim == Prim::mul || prim == Prim::negate ||
         prim == Prim::abs;
}

std::string spell_cast(DType to, DType from, const std::string& x) {
  const auto format = [](DType type) {
    if (detail::is_float8(type)) return type == DType::float8_e5m2 ? "e5m2(" : "e4m3(";
    return type == DType::float16 ? "f16(" : "bf16(";
  };
  if (to == detail::wide_type) return join("lf_wide_of_i64(", x, ")");
  if (detail::is_narrow_float(from)) return join("lf_widen_", format(from), x, ")");
  if (detail::is_narrow_float(to)) return join("lf_narrow_", format(to), x, ")");
  if (detail::is_float(from) && !detail::is_float(to)) {
    return join("lf_from_", type_name(from), "_", type_name(to), "(", x, ")");
  }
  return join("(", type_name(to), ")", x);
}

std::string spell_finish(const detail::Instruction& finish) {
  const DType type = finish.type;
  const std::string args =
      join("(v", finish.args[0], ", v", finish.args[1], ", ",
           finish.prim == Prim::root ? "true" : "false", ", v", finish.args[2], ", ");
  if (!detail::is_float(type)) {
    return join("(", type_name(type), ")lf_finish_integer", args, bound(type, false), ", ",
                bound(type, true), ")");
  }
  const detail::FloatFormat format = detail::format_of(type);
  const std::string rounded = join("lf_finish_real", args, format.digits, ", ", format.finest, ")");
  // The value is one of the format's, or beyond them all, so narrowing rounds no further.
  return detail::is_narrow_float(type) ? spell_cast(type, DType::float32, "(f32)" + rounded)
                                       : join("(", type_name(type), ")", rounded);
}

std::string spell_of_states(const detail::Stage& stage, const detail::Instruction& step) {
  const std::string state = state_type(fold_of(stage, step));
  const auto unpacked = [&](std::size_t arg) {
    return join(state, "_unpacked(v", step.args[arg], ")");
  };
  if (step.prim == Prim::state_of)
    return join("lf_one_", prim_name(fold_of(stage, step)), "(v", step.args[0], ", v", step.args[1],
                ")");
  if (step.prim == Prim::finish)
    return join(state, "_", prim_name(static_cast<Prim>(stage.code[step.args[2]].immediate)), "(",
                unpacked(0), ")");
  const std::string other = step.prim == Prim::merge ? unpacked(1) : join("v", step.args[1], ", 1");
  return join(state, "_packed(", state, "_", prim_name(step.prim), "(", unpacked(0), ", ", other,
              "))");
}

}  // namespace

std::string type_name(DType type) {
  if (type == detail::wide_type) return "wide";
  const bool real = detail::is_float(type) && !detail::is_narrow_float(type);
  return join(real ? "f" : detail::is_signed(type) ? "i" : "u", 8 * itemsize(type));
}

std::string from_bits(DType type, std::string_view bits) {
  if (type == DType::float32) return join("lf_f32_of_bits((u32)", bits, ")");
  return type == DType::float64 ? join("lf_f64_of_bits(", bits, ")")
                                : join("(", type_name(type), ")", bits);
}

std::string to_bits(DType type, std::string_view value) {
  const std::string own = type_name(type);
  return own.front() == 'f' ? join("lf_bits_of_", own, "(", value, ")") : join("(u64)", value);
}

std::string spell(const detail::Stage& stage, const detail::Instruction& instruction) {
  const Prim prim = instruction.prim;
  if (prim == Prim::literal) return from_bits(instruction.type, join(instruction.immediate, "ul"));
  std::string args;
  for (std::size_t i = 0; i < instruction.arity(); ++i)
    args += join(i > 0 ? ", v" : "v", instruction.args[i]);
  const DType operand = stage.code[instruction.args[chooses(prim) ? 1 : 0]].type;
  if (is_relative_error(stage.code, instruction)) {
    return join("lf_modest_ratio(v", instruction.args[0], ", v",
                stage.code[instruction.args[1]].args[0], ")");
  }
  const auto called = [&args](const auto&... name) { return join("lf_", name..., "(", args, ")"); };
  switch (category(prim)) {
    case Category::scalar:
      if (instruction.type == DType::int16 && wraps(prim))
        return join("(i16)lf_opaque(", called(prim_name(prim), "_i32"), ")");
      if (prim == Prim::mul_high) return called(prim_name(prim));
      return called(prim_name(chooses(prim) ? Prim::where : prim), "_",
                    type_name(prim == Prim::from_key ? instruction.type : operand));
    case Category::math:
      return join("LF_MATH_", type_name(operand), "(", prim_name(prim), ")(", args, ")");
    case Category::cast:
      return prim == Prim::cast ? spell_cast(instruction.type, operand, args)
                                : called(prim_name(prim));
    case Category::wide:
      return prim == Prim::limb
                 ? join("v", instruction.args[0], ".limb[v", instruction.args[1], "]")
                 : spell_finish(instruction);
    case Category::state: return spell_of_states(stage, instruction);
    case Category::memory:
      return prim == Prim::checked
                 ? called(prim_name(prim), "_", type_name(operand))
                 : from_bits(instruction.type,
                             join("lf_fetch(u", 8 * itemsize(instruction.type), ", ", args, ")"));
    case Category::planned:
    case Category::leaf:
    case Category::sink:
    case Category::result: break;
  }
  detail::impossible(prim_name(prim), " in a kernel");
}

std::string definition(const detail::Stage& stage, std::size_t value,
                       const std::string& expression) {
  return join("  const ", type_name(stage.code[value].type), " v", value, " = ", expression, ";\n");
}

std::string structure(std::string_view name, const std::string& members) {
  return join("typedef struct {\n", members.empty() ? "  char none;\n" : members, "} ", name,
              ";\n");
}

std::string state_type(Prim kind) { return join("lf_", fold_info(kind).state); }

std::string for_type(DType type, std::string_view text) {
  const std::size_t bytes = itemsize(type);
  return with_macros(
      {
          {"T", type_name(type)},
          {"U", join("u", 8 * bytes)},
          {"W", bytes == 8 ? "u64" : "u32"},
          {"LF_BATCH", bytes <= 2 ? "i32" : "i64"},
          {"LF_LOWEST", bound(type, false)},
          {"LF_HIGHEST", bound(type, true)},
          {"LF_NAME(name)", join("lf_##name##_", type_name(type))},
      },
      text);
}

std::string macros(std::initializer_list<std::pair<std::string_view, std::int64_t>> values) {
  std::string text;
  for (const auto& [name, value] : values) text += join("#define LF_", name, " ", value, "\n");
  return text;
}

std::string with_macros(std::initializer_list<std::pair<std::string_view, std::string>> macros,
                        std::string_view text) {
  std::string before;
  std::string after;
  for (const auto& [macro, value] : macros) {
    before += join("#define ", macro, " ", value, "\n");
    after += join("#undef ", macro.substr(0, macro.find('(')), "\n");
  }
  return join(before, text, after);
}

}  // namespace lanefold::gpu
