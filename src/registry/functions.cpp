// Every function. Operations and statistics follow from their tables; the rest are listed here.
#include "registry/functions.hpp"

#include <algorithm>

#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "lanefold/histogram.hpp"
#include "lanefold/indexing.hpp"
#include "lanefold/order.hpp"
#include "lanefold/softmax.hpp"
#include "lanefold/statistics.hpp"
#include "runtime/access.hpp"

namespace lanefold::registry {
namespace {

using Operands = Function::Operands;

constexpr std::string_view required;

Parameter operand(std::string_view name, Passing passing = Passing::by_place_or_name) {
  return {name, passing};
}

Parameter option(Option which, Passing passing = Passing::by_name) {
  const detail::OptionInfo& row = detail::info(which);
  return {row.name, passing, which, row.fallback, row.summary};
}

/// An option that means something more particular for one function.
Parameter option(Option which, Passing passing, std::string_view fallback,
                 std::string_view summary) {
  return {detail::info(which).name, passing, which, fallback, summary};
}

Parameter required_option(Option which) {
  return option(which, Passing::by_place_or_name, required, detail::info(which).summary);
}

Parameter type_option(std::string_view fallback) {
  return option(Option::dtype, Passing::by_place_or_name, fallback, "the type of the result");
}

std::vector<Parameter> lettered_operands(int count) {
  std::vector<Parameter> list;
  for (const std::string_view letter : {"a", "b", "c"}) {
    if (std::ssize(list) < count) list.push_back(operand(letter, Passing::by_place));
  }
  return list;
}

Function operation(Op op) {
  return {.name = name(op),
          .summary = summary(op),
          .parameters = lettered_operands(arity(op)),
          .op = op,
          .build = [](const Function& self, Operands x, const Options&) -> Result {
            return expression(*self.op, x);
          }};
}

/// The interfaces pass groups on as their labels, with a note of the count.
Result build_groups(const Function& /*self*/, Operands x, const Options& given) {
  using namespace detail;
  const Ref labels = strong(Access::node(x[0]));
  return AnyExpr(with_note(make(Prim::expand, labels->type, labels, make_iota(labels->shape)),
                           Note::groups, {}, make_constant(*given.count, DType::int64)));
}

std::optional<Groups> groups_of(const Function& self, const Options& given) {
  if (!given.by) return std::nullopt;
  const detail::Node& node = *detail::Access::node(*given.by);
  if (node.note != detail::Note::groups) {
    detail::fail(ErrorCode::invalid_argument, self.name,
                 ": by takes groups(labels, count), not the labels alone");
  }
  return Groups{AnyExpr(detail::share(node.args[0])),
                static_cast<std::int64_t>(detail::as_scalar(*node.args[2]).bits[0])};
}

std::vector<Function> groupings() {
  return {
      {.name = "groups",
       .summary = "A division of the elements into groups, which you pass to a statistic as by=",
       .details = "The labels are integers in any order, with the shape of the axes that are "
                  "reduced. The label -1 leaves an element out. Any other label outside 0 to count "
                  "- 1 is an error.",
       .parameters = {operand("labels"), required_option(Option::count)},
       .build = build_groups},
      {.name = "bincount",
       .summary = "How often each label occurs, from 0 to the largest",
       .details = "It reads the labels as soon as you call it, to find the length of the result.",
       .parameters = {operand("labels"),
                      option(Option::weights, Passing::by_place_or_name, "None",
                             "real numbers to add up in place of counting, which gives float64"),
                      option(Option::minlength, Passing::by_place_or_name)},
       .reads = true,
       .build = [](const Function&, Operands x, const Options& given) -> Result {
         return bincount(x[0], given.weights, given.minlength.value_or(0));
       }}};
}

Function statistic(Stat stat) {
  std::vector<Parameter> parameters = lettered_operands(arity(stat));
  for (const Option each : detail::all_options) {
    const Passing passing = each == Option::axis ? Passing::by_place_or_name : Passing::by_name;
    if (detail::takes(stat, each)) parameters.push_back(option(each, passing));
  }
  return {.name = name(stat),
          .summary = summary(stat),
          .parameters = parameters,
          .stat = stat,
          .build = [](const Function& self, Operands x, const Options& given) -> Result {
            return expression(*self.stat, x,
                              {.dtype = given.dtype,
                               .mask = given.mask,
                               .scale = given.scale,
                               .ddof = given.ddof,
                               .mode = given.mode ? detail::find_mode(*given.mode) : std::nullopt,
                               .axis = given.axis,
                               .keepdims = given.keepdims,
                               .exact = given.exact,
                               .by = groups_of(self, given),
                               .window = given.window,
                               .step = given.step,
                               .partial = given.partial,
                               .weights = given.weights});
          }};
}

/// Null unless `x` is a plain number.
const Number* plain_number(const AnyExpr& x) {
  const detail::Ref& node = detail::Access::node(x);
  return node->weak ? &detail::as_scalar(*node).number : nullptr;
}

Result build_cast(const Function& /*self*/, Operands x, const Options& given) {
  // `cast` would first give a plain integer a 64-bit type, which may not hold it.
  const Number* number = plain_number(x[0]);
  if (number != nullptr && number->is_integer() && !number->is_complex() &&
      detail::is_float(detail::part_of(*given.dtype))) {
    return AnyExpr(*number, *given.dtype);
  }
  return cast(x[0], *given.dtype);
}

std::vector<Function> conversions() {
  return {{.name = "cast",
           .summary = "Each element converted to another type",
           .details = "Integers wrap. A float is truncated to an integer and saturates, and NaN "
                      "gives 0. A cast from a complex type to a real one keeps the real part.",
           .parameters = {operand("x"), type_option(required)},
           .build = build_cast},
          {.name = "saturate_cast",
           .summary = "Each element scaled, rounded to nearest with ties to even, and saturated",
           .parameters = {operand("x"), type_option(required),
                          option(Option::scale, Passing::by_name, "0",
                                 "multiplies by 2^-scale before the one rounding")},
           .build = [](const Function&, Operands x, const Options& given) -> Result {
             return saturate_cast(x[0], *given.dtype, scale(given.scale.value_or(0)));
           }}};
}

Result build_full(const Function& /*self*/, Operands x, const Options& given) {
  if (!given.dtype) return full(*given.shape, x[0]);
  // A plain integer or complex number that the type cannot hold is an error, as in NumPy.
  const Number* number = plain_number(x[0]);
  const bool must_fit = number != nullptr && (number->is_integer() || number->is_complex());
  return full(*given.shape, must_fit ? AnyExpr(*number, *given.dtype) : cast(x[0], *given.dtype));
}

std::vector<Function> generators() {
  return {{.name = "full",
           .summary = "One value repeated to fill a shape, without storing the copies",
           .parameters = {required_option(Option::shape), operand("value"), type_option("None")},
           .build = build_full},
          {.name = "iota",
           .summary = "The numbers 0, 1, 2 and so on in row-major order, without storing them",
           .parameters = {required_option(Option::shape), type_option("'int64'")},
           .build = [](const Function&, Operands, const Options& given) -> Result {
             return iota(*given.shape, given.dtype.value_or(DType::int64));
           }}};
}

template <bool Exclusive>
Function scan_function(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .details =
              "With no axis, the elements are taken in row-major order, and the result has "
              "one axis.",
          .parameters = {operand("x", Passing::by_place),
                         {.name = "init",
                          .passing = Passing::by_place_or_name,
                          .fallback = "None",
                          .summary = "a scalar that comes before the first element; by default, "
                                     "one that changes nothing"},
                         option(Option::axis, Passing::by_name, "None",
                                "scans each line along this one axis, and keeps the shape of x"),
                         option(Option::op),
                         option(Option::dtype, Passing::by_name, "None",
                                "the type of the result; by default the type that sum would give, "
                                "or a wider one if init needs it")},
          .build = [](const Function&, Operands x, const Options& given) -> Result {
            ScanOptions options = scan_options(given);
            options.exclusive = Exclusive;
            if (x.size() > 1) options.init = x[1];
            return scan(x[0], options);
          }};
}

std::vector<Function> scans() {
  return {
      scan_function<false>(
          "inclusive_scan",
          "Running results, such as a cumulative sum, each of which includes its own element"),
      scan_function<true>(
          "exclusive_scan",
          "Running results, such as a cumulative sum, each of which stops before its own element")};
}

Function flat_indices(std::string_view name) {
  return {.name = name,
          .summary = "The flat indices at which the mask is not zero",
          .parameters = {operand("mask")},
          .gives = Gives::selection,
          .build = [](const Function&, Operands x, const Options&) -> Result {
            return AnySelection(nonzero(x[0]));
          }};
}

std::vector<Function> selections() {
  return {{.name = "copy_if",
           .summary = "The elements of x where the mask is not zero, in their original order",
           .details = "If the mask has one axis and x has more, it picks whole rows. Otherwise the "
                      "result has one axis.",
           .parameters = {operand("x"), operand("mask")},
           .gives = Gives::selection,
           .build = [](const Function&, Operands x, const Options&) -> Result {
             return copy_if(x[0], x[1]);
           }},
          flat_indices("nonzero"),
          flat_indices("flatnonzero")};
}

Result build_histogram(const Function& /*self*/, Operands x, const Options& given) {
  HistogramOptions options{.range = given.range, .mask = given.mask, .axis = given.axis};
  if (given.bins) {
    if (const auto* count = std::get_if<std::int64_t>(&*given.bins)) {
      options.bins = *count;
    } else {
      options.edges = std::get<std::vector<double>>(*given.bins);
    }
  }
  if (given.weights) {
    const WeightedHistogram result = histogram(x[0], options, *given.weights);
    return std::vector<AnyExpr>{result.sums, result.edges};
  }
  const AnyHistogram result = histogram(x[0], options);
  return std::vector<AnyExpr>{result.counts, result.edges};
}

std::vector<Function> distributions() {
  return {{.name = "histogram",
           .summary = "How many elements fall in each bin, and the edges of the bins",
           .details =
               "A bin includes its lower edge, and the last bin also its upper edge. NaN and "
               "values outside the edges are left out.",
           .parameters = {operand("x"), option(Option::bins, Passing::by_place_or_name),
                          option(Option::range, Passing::by_place_or_name),
                          option(Option::weights, Passing::by_name, "None",
                                 "real numbers to add up in place of counting"),
                          option(Option::mask),
                          option(Option::axis, Passing::by_name, "None",
                                 "the axis or axes to count along, or all of them. The bins "
                                 "become the last axis")},
           .gives = Gives::several,
           .results = {"counts", "edges"},
           .build = build_histogram}};
}

Result build_quantile(const Function& /*self*/, Operands x, const Options& given) {
  QuantileOptions options{.mask = given.mask, .axis = given.axis, .keepdims = given.keepdims};
  if (!given.q) return median(x[0], options);
  const auto& names = detail::method_names;
  options.method = static_cast<QuantileMethod>(
      std::ranges::find(names, given.method.value_or(names[0])) - names.begin());
  return std::visit([&](const auto& q) { return quantile(x[0], q, options); }, *given.q);
}

Result build_top_k(const Function& /*self*/, Operands x, const Options& given) {
  const AnyTopK result = top_k(
      x[0], *given.k,
      TopKOptions{.largest = given.largest.value_or(true), .mask = given.mask, .axis = given.axis});
  return std::vector<AnyExpr>{result.values, result.indices};
}

template <bool Indices>
Function sort_function(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .details = "Equal elements keep their order. NaN counts as largest, and -0 equals +0.",
          .parameters = {operand("x"),
                         option(Option::axis, Passing::by_place_or_name, "-1",
                                "the axis to sort along. None flattens the array first"),
                         option(Option::descending)},
          .build = [](const Function&, Operands x, const Options& given) -> Result {
            SortOptions options{.descending = given.descending};
            if (given.axis || given.none.contains(Option::axis)) options.axis = given.axis;
            return Indices ? AnyExpr(argsort(x[0], options)) : sort(x[0], options);
          }};
}

std::vector<Function> orders() {
  const Parameter mask = option(Option::mask);
  const Parameter axis =
      option(Option::axis, Passing::by_name, "None", "the axis or axes to reduce, or all of them");
  const Parameter keepdims = option(Option::keepdims);
  return {{.name = "quantile",
           .summary = "The value below which the fraction q of the elements lies, found exactly",
           .details = "Any NaN makes the result NaN. Integers give float64, unless the method is "
                      "lower, higher or nearest.",
           .parameters = {operand("x"), required_option(Option::q),
                          option(Option::method, Passing::by_place_or_name), axis, keepdims, mask},
           .build = build_quantile},
          {.name = "median",
           .summary = "The middle element, or the mean of the two middle ones",
           .parameters = {operand("x"),
                          option(Option::axis, Passing::by_place_or_name, "None", axis.summary),
                          keepdims, mask},
           .build = build_quantile},
          {.name = "top_k",
           .summary = "The k largest elements, largest first, and their indices",
           .details = "Equal elements keep their order, and NaN counts as largest. If the mask "
                      "keeps fewer than k elements, the remaining values are NaN (0 for integers), "
                      "and their indices are -1.",
           .parameters = {operand("x"), required_option(Option::k),
                          option(Option::largest, Passing::by_place_or_name),
                          option(Option::axis, Passing::by_name, "None",
                                 "the axis to search along; by default, the whole array is "
                                 "searched in row-major order"),
                          mask},
           .gives = Gives::several,
           .results = {"values", "indices"},
           .build = build_top_k},
          sort_function<false>("sort", "The elements in rising order"),
          sort_function<true>("argsort", "The indices that put the elements in rising order")};
}

/// An array, if `operand` is one and the view needs no copy of it.
Result as_view(const AnyExpr& operand, const AnyExpr& view) {
  return detail::is_array(operand) && detail::is_array(view) ? Result(AnyArray(view))
                                                             : Result(view);
}

std::vector<Function> views() {
  return {{.name = "reshape",
           .summary = "The same elements in row-major order, in another shape",
           .details =
               "For an array, this gives a view of it, or an expression if a view is impossible.",
           .parameters = {operand("x"), option(Option::shape, Passing::by_place_or_name, required,
                                               "the new shape, of which one length may be -1")},
           .gives = Gives::view,
           .build = [](const Function&, Operands x,
                       const Options& given) { return as_view(x[0], x[0].reshape(*given.shape)); }},
          {.name = "transpose",
           .summary = "The same elements, with the axes in another order",
           .parameters = {operand("x"), option(Option::axes, Passing::by_place_or_name)},
           .gives = Gives::view,
           .build = [](const Function&, Operands x,
                       const Options& given) { return as_view(x[0], x[0].transpose(given.axes)); }},
          {.name = "broadcast_to",
           .summary = "The elements repeated to fill a shape, by NumPy's broadcasting",
           .parameters = {operand("x"), required_option(Option::shape)},
           .gives = Gives::view,
           .build = [](const Function&, Operands x, const Options& given) {
             return as_view(x[0], x[0].broadcast_to(*given.shape));
           }}};
}

std::vector<Function> normalisations() {
  return {{.name = "softmax",
           .summary = "exp(x) / sum(exp(x)), which does not overflow on the way",
           .details =
               "If some elements are +inf, they share 1 equally. A row of only -inf gives zeros, "
               "and a NaN makes its whole row NaN. The result has the type that exp would give.",
           .parameters = {operand("x"),
                          option(Option::axis, Passing::by_place_or_name, "None",
                                 "the axis or axes along which the results add up to 1, or all of "
                                 "them"),
                          option(Option::mask, Passing::by_name, "None",
                                 "where it is zero, an element counts as -inf")},
           .build = [](const Function&, Operands x, const Options& given) -> Result {
             return softmax(x[0], {.mask = given.mask, .axis = given.axis});
           }}};
}

/// `usual` if the caller has left the axis out, and nothing for None.
std::optional<Axis> axis_in(const Options& given, std::optional<Axis> usual = {}) {
  if (given.axis) return Axis{*given.axis};
  return given.none.contains(Option::axis) ? std::nullopt : usual;
}

std::vector<Function> indexings() {
  const auto along = [](std::string_view fallback, std::string_view summary) {
    return option(Option::axis, Passing::by_place_or_name, fallback, summary);
  };
  return {
      {.name = "take",
       .summary = "The elements of x at the given indices",
       .details = "A negative index counts from the end, and one that is out of range is an error.",
       .parameters =
           {operand("x"), operand("indices"),
            along("None",
                  "the axis to take along, which the axes of the indices replace in the result; by "
                  "default, indices count through the whole array in row-major order")},
       .build = [](const Function&, Operands x, const Options& given) -> Result {
         return take(x[0], x[1], axis_in(given));
       }},
      {.name = "take_along_axis",
       .summary = "The elements of x at the given indices, where each row along the axis has its "
                  "own indices",
       .details =
           "x and the indices must have the same number of axes, and their other axes broadcast.",
       .parameters = {operand("x"), operand("indices"),
                      along("-1",
                            "the axis to take along. With None, indices count through the whole "
                            "array in row-major order")},
       .build = [](const Function&, Operands x, const Options& given) -> Result {
         return take_along_axis(x[0], x[1], axis_in(given, axis(-1)));
       }},
      {.name = "searchsorted",
       .summary = "The index at which each value would go to keep an array sorted",
       .details = "The array must have one axis and be in rising order, with any NaN last.",
       .parameters = {operand("sorted"), operand("values"),
                      option(Option::side, Passing::by_place_or_name)},
       .build = [](const Function&, Operands x, const Options& given) -> Result {
         return AnyExpr(searchsorted(x[0], x[1], given.side == "right" ? Side::right : Side::left));
       }},
      {.name = "concat",
       .summary = "A list of arrays, joined along one of their axes",
       .details = "In C, pass each array as an operand.",
       .parameters = {{.name = "arrays", .passing = Passing::by_place, .is_list = true},
                      along("0", "the axis to join along. None flattens each array first")},
       .build = [](const Function&, Operands x, const Options& given) -> Result {
         return concat(x, axis_in(given, axis(0)));
       }}};
}

}  // namespace

ScanOptions scan_options(const Options& options) {
  return {.op = options.op.value_or(Op::add), .dtype = options.dtype, .axis = options.axis};
}

std::vector<Function> c_functions() {
  std::vector<Function> all;
  all.reserve(all_ops.size() + all_stats.size());
  for (const Op op : all_ops) all.push_back(operation(op));
  for (const Stat stat : all_stats) all.push_back(statistic(stat));
  for (const auto& family : {conversions(), generators(), scans(), selections(), distributions(),
                             views(), normalisations(), orders(), groupings(), indexings()})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

}  // namespace lanefold::registry
