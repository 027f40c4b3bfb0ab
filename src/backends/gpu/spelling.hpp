// How types and primitives are written in kernel source.
#pragma once

#include <string>
#include <string_view>

#include "planner/pass.hpp"

namespace lanefold::gpu {

/// "i16", "f32", "wide"; bool is "u8" and the 16-bit floats are "u16".
std::string type_name(DType type);

/// A value of `type` from an expression for its bits, and back.
std::string from_bits(DType type, std::string_view bits);
std::string to_bits(DType type, std::string_view value);

/// The expression of an element-wise primitive or a literal, over variables called v0, v1 and so
/// on.
std::string spell(const detail::Stage& stage, const detail::Instruction& instruction);

/// The statement that defines such a variable.
std::string definition(const detail::Stage& stage, std::size_t value,
                       const std::string& expression);

/// `text`, with the macros of portable/scalar/ set for `type`.
std::string for_type(DType type, std::string_view text);

/// A typedef of a struct, which may have no members.
std::string structure(std::string_view name, const std::string& members);

/// Lines that define LF_name as each value.
std::string macros(std::initializer_list<std::pair<std::string_view, std::int64_t>> values);

/// `text`, with these macros defined around it.
std::string with_macros(std::initializer_list<std::pair<std::string_view, std::string>> macros,
                        std::string_view text);

/// The type of a described fold's state.
std::string state_type(detail::Prim kind);

}  // namespace lanefold::gpu
