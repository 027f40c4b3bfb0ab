// The members of `Expr` and `Array` that NumPy's users expect. lanefold/_methods.py has their
// bodies; they are declared here so that the stubs have them.
#include <array>
#include <string>

#include "bindings.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

struct Member {
  const char* name;
  const char* parameters;  ///< after `self`; null for a property
  const char* result;
  const char* help;
};

#define LANEFOLD_AXIS ", axis: lanefold._types.ShapeLike | None = None"
#define LANEFOLD_OPTIONS ", **options: typing.Any"
#define LANEFOLD_REDUCTION(method, function) \
  Member { method, LANEFOLD_AXIS LANEFOLD_OPTIONS, "Expr", "`lanefold." function "` of it." }

constexpr std::array of_expressions{
    LANEFOLD_REDUCTION("all", "all"),
    LANEFOLD_REDUCTION("any", "any"),
    LANEFOLD_REDUCTION("argmax", "argmax"),
    LANEFOLD_REDUCTION("argmin", "argmin"),
    LANEFOLD_REDUCTION("max", "max"),
    LANEFOLD_REDUCTION("mean", "mean"),
    LANEFOLD_REDUCTION("min", "min"),
    LANEFOLD_REDUCTION("prod", "prod"),
    LANEFOLD_REDUCTION("std", "stddev"),
    LANEFOLD_REDUCTION("sum", "sum"),
    LANEFOLD_REDUCTION("var", "var"),
    LANEFOLD_REDUCTION("cumsum", "inclusive_scan"),
    Member{"cumprod", LANEFOLD_AXIS LANEFOLD_OPTIONS, "Expr", "The running products."},
    Member{"argsort", ", axis: int | None = -1" LANEFOLD_OPTIONS, "Expr",
           "`lanefold.argsort` of it."},
    Member{"astype", ", dtype: lanefold._types.DTypeLike, *, copy: bool = False", "Expr",
           "`lanefold.cast` of it, which `copy` evaluates at once."},
    Member{
        "clip",
        ", min: lanefold._types.Operand | None = None, max: lanefold._types.Operand | None = None",
        "Expr", "Each element, brought within the bounds that are given."},
    Member{"conj", "", "Expr", "The complex conjugate."},
    Member{"conjugate", "", "Expr", "The complex conjugate."},
    Member{"copy", "", "Array", "A new array with its elements as they are now."},
    Member{"dot", ", other: lanefold._types.Operand", "Expr", "`lanefold.dot` of two vectors."},
    Member{"flatten", "", "Array", "A copy with one axis."},
    Member{"ravel", "", "Expr", "Its elements along one axis; a view, if an array allows one."},
    Member{"round", ", decimals: int = 0", "Expr",
           "Rounded to that many decimals, halves to even."},
    Member{"squeeze", LANEFOLD_AXIS, "Expr", "A view without axes of length 1."},
    Member{"swapaxes", ", axis1: int, axis2: int", "Expr", "A view with two axes exchanged."},
    Member{"take", ", indices: lanefold._types.Operand, axis: int | None = None", "Expr",
           "`lanefold.take` of it."},
    Member{"item", "", "typing.Any", "Evaluates it, and gives the only element as a number."},
    Member{"tolist", "", "typing.Any", "Evaluates it, and gives nested lists of numbers."},
    Member{"real", nullptr, "Expr", "The real part."},
    Member{"imag", nullptr, "Expr", "The imaginary part."},
    Member{"itemsize", nullptr, "int", "Bytes per element."},
    Member{"nbytes", nullptr, "int", "The bytes that its elements take."},
    Member{"__bool__", "", "bool", ""},
    Member{"__int__", "", "int", ""},
    Member{"__index__", "", "int", ""},
    Member{"__float__", "", "float", ""},
    Member{"__complex__", "", "complex", ""},
    Member{"__round__", ", ndigits: int | None = None, /", "typing.Any", ""},
    Member{"__divmod__", ", other: lanefold._types.Operand, /", "tuple[Expr, Expr]", ""},
    Member{"__rdivmod__", ", other: lanefold._types.Operand, /", "tuple[Expr, Expr]", ""},
    Member{"__contains__", ", value: lanefold._types.Operand, /", "bool", ""},
    Member{"__matmul__", ", other: lanefold._types.Operand, /", "typing.Any", ""},
    Member{"__format__", ", spec: str, /", "str", ""},
    Member{"__str__", "", "str", ""},
    Member{"__iter__", "", "typing.Iterator[Expr]", ""},
    Member{"__setitem__", ", key: object, value: lanefold._types.Operand, /", "None", ""},
    Member{"__array__", ", dtype: typing.Any = None, copy: bool | None = None",
           "lanefold._types.NumPyArray", ""},
    Member{"__array_ufunc__", ", *args: typing.Any" LANEFOLD_OPTIONS, "typing.Any", ""},
    Member{"__array_function__", ", *args: typing.Any", "typing.Any", ""},
};

constexpr std::array of_arrays{
    Member{"fill", ", value: lanefold._types.Operand", "None", "Writes the value to each element."},
    Member{"__copy__", "", "Array", ""},
    Member{"__deepcopy__", ", memo: object, /", "Array", ""},
};

#undef LANEFOLD_REDUCTION
#undef LANEFOLD_OPTIONS
#undef LANEFOLD_AXIS

Import bodies{"lanefold._methods", "Methods"};

template <class Class>
void define(Class type, const Member& member) {
  const bool is_property = member.parameters == nullptr;
  const std::string signature = std::string("def ") + member.name + "(self" +
                                (is_property ? "" : member.parameters) + ") -> " + member.result;
  const auto body = [name = member.name](nb::handle self, const nb::args& args,
                                         const nb::kwargs& kwargs) {
    return apply_python(nb::object((*bodies).attr(name)), nb::make_tuple(self) + args, kwargs);
  };
  if (is_property) {
    const auto get = [name = member.name](nb::handle self) {
      return call_python(nb::object((*bodies).attr(name)), self);
    };
    type.def_prop_ro(member.name, get, nb::sig(signature.c_str()), member.help);
  } else {
    type.def(member.name, body, nb::sig(signature.c_str()), member.help);
  }
}

}  // namespace

void bind_methods(nb::module_& /*module*/) {
  for (const Member& member : of_expressions)
    define(nb::borrow<nb::class_<PyExpr>>(nb::type<PyExpr>()), member);
  for (const Member& member : of_arrays)
    define(nb::borrow<nb::class_<PyArray, PyExpr>>(nb::type<PyArray>()), member);
}

}  // namespace lanefold::python
