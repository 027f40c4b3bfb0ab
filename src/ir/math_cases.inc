// A `case Op::name:` for each math function, for a switch that must name every other operation.
#define LANEFOLD_SECOND(first, second, ...) second
#define LANEFOLD_PICK(...) LANEFOLD_SECOND(__VA_ARGS__)
// Only this rule has a macro, whose comma makes the label the second argument.
#define LANEFOLD_IF_math(label) , label
#define LANEFOLD_OPERATION(name, arity, rule, summary) \
  LANEFOLD_PICK(LANEFOLD_IF_##rule(case Op::name:), , )
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION
#undef LANEFOLD_IF_math
#undef LANEFOLD_PICK
#undef LANEFOLD_SECOND
