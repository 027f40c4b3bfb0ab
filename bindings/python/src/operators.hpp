#pragma once

#include <array>
#include <string_view>

#include "lanefold/base/operations.hpp"

namespace lanefold::python {

struct Operator {
  std::string_view stem;  ///< "add", for `__add__`, `__radd__` and `__iadd__`
  Op op;
};

/// Those that have a reflected form and an in-place one.
inline constexpr std::array arithmetic_operators{Operator{"add", Op::add},
                                                 Operator{"sub", Op::sub},
                                                 Operator{"mul", Op::mul},
                                                 Operator{"truediv", Op::div},
                                                 Operator{"mod", Op::mod},
                                                 Operator{"pow", Op::pow},
                                                 Operator{"and", Op::bitwise_and},
                                                 Operator{"or", Op::bitwise_or},
                                                 Operator{"xor", Op::bitwise_xor},
                                                 Operator{"lshift", Op::left_shift},
                                                 Operator{"rshift", Op::right_shift},
                                                 Operator{"floordiv", Op::floor_divide}};

}  // namespace lanefold::python
