// Functions by name, and their options.
#include <algorithm>
#include <array>
#include <cstring>
#include <initializer_list>
#include <vector>

#include "boundary.hpp"
#include "lanefold/scan.hpp"
#include "lanefold/statistics.hpp"

using namespace lanefold;
using namespace lanefold::c;

namespace {

// A field that was added in padding would be read from callers that never set it.
static_assert(std::has_unique_object_representations_v<lanefold_options>);

/// The size in the first release, which no caller's can be below.
constexpr size_t least_options_size = offsetof(lanefold_options, ddof) + sizeof(int32_t);

/// The caller's options, whether its header is older or newer than the library.
lanefold_options options_from(const lanefold_options* given) {
  lanefold_options options{};
  if (given == nullptr) return options;
  if (given->size < least_options_size || given->size > 4096)
    refuse("options.size", "must be sizeof(lanefold_options), not " + std::to_string(given->size));
  const size_t known = std::min(given->size, sizeof options);
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  if (std::any_of(bytes + known, bytes + given->size, [](unsigned char byte) { return byte != 0; }))
    refuse("options", "sets a field that this version of the library lacks");
  std::memcpy(&options, given, known);
  return options;
}

struct Call {
  std::string_view name;
  std::vector<AnyExpr> operands;
  lanefold_options options;

  void takes_operands(size_t least, size_t most) const {
    if (operands.size() >= least && operands.size() <= most) return;
    const std::string range = least == most ? "" : std::to_string(least) + " or ";
    refuse(name, "takes " + range + std::to_string(most) + " operands, not " +
                     std::to_string(operands.size()));
  }

  void takes_options(std::initializer_list<std::string_view> taken) const {
    const auto check = [&](std::string_view option, bool set) {
      if (set && std::find(taken.begin(), taken.end(), option) == taken.end())
        refuse(name, std::string("takes no ").append(option));
    };
    check("dtype", options.dtype != nullptr);
    check("mask", options.mask != nullptr);
    check("axis", axis().has_value());
    check("mode", options.mode != nullptr);
    check("op", options.op != nullptr);
    check("keepdims", options.keepdims != 0);
    check("scale", options.scale != 0);
    check("ddof", options.ddof != 0);
    check("exact", options.exact != 0);
  }

  [[nodiscard]] std::optional<DType> dtype() const {
    if (options.dtype == nullptr) return std::nullopt;
    return dtype_from(options.dtype);
  }

  [[nodiscard]] std::optional<Dims> axis() const {
    if (options.axis == nullptr && options.axis_count == 0) return std::nullopt;
    return dims_from(options.axis, options.axis_count, "axis");
  }
};

CrossingMode mode_from(std::string_view mode) {
  if (const auto found = detail::find_mode(mode)) return *found;
  refuse("mode", "is opposite, negative or steps, not \"" + std::string(mode) + '"');
}

AnyExpr statistic(Stat stat, const Call& call) {
  call.takes_options({"dtype", "mask", "axis", "mode", "keepdims", "scale", "ddof", "exact"});
  const lanefold_options& given = call.options;
  StatOptions options{.dtype = call.dtype(),
                      .axis = call.axis(),
                      .keepdims = given.keepdims != 0,
                      .exact = given.exact != 0};
  if (given.mask != nullptr) options.mask = operand_from(given.mask, "mask");
  if (given.scale != 0) options.scale = given.scale;
  if (given.ddof != 0) options.ddof = given.ddof;
  if (given.mode != nullptr) options.mode = mode_from(given.mode);
  return expression(stat, call.operands, options);
}

template <bool Exclusive>
lanefold_expr call_scan(const Call& call) {
  call.takes_operands(1, 2);
  call.takes_options({"dtype", "axis", "op"});
  ScanOptions options{.exclusive = Exclusive, .dtype = call.dtype(), .axis = call.axis()};
  if (call.operands.size() == 2) options.init = call.operands[1];
  if (call.options.op != nullptr) {
    const std::optional<Op> op = find_op(call.options.op);
    if (!op) refuse(call.name, std::string("has no op \"") + call.options.op + '"');
    options.op = *op;
  }
  return lanefold_expr(scan(call.operands[0], options));
}

lanefold_expr call_cast(const Call& call) {
  call.takes_operands(1, 1);
  call.takes_options({"dtype"});
  return lanefold_expr(cast(call.operands[0], dtype_from(call.options.dtype)));
}

lanefold_expr call_saturate_cast(const Call& call) {
  call.takes_operands(1, 1);
  call.takes_options({"dtype", "scale"});
  return lanefold_expr(
      saturate_cast(call.operands[0], dtype_from(call.options.dtype), scale(call.options.scale)));
}

lanefold_expr call_copy_if(const Call& call) {
  call.takes_operands(2, 2);
  call.takes_options({});
  return lanefold_expr(copy_if(call.operands[0], call.operands[1]));
}

lanefold_expr call_nonzero(const Call& call) {
  call.takes_operands(1, 1);
  call.takes_options({});
  return lanefold_expr(nonzero(call.operands[0]));
}

/// A function that is in neither the table of operations nor that of statistics.
struct OtherFunction {
  const char* name;
  lanefold_expr (*build)(const Call&);
};
constexpr std::array<OtherFunction, 6> other_functions{{{"cast", call_cast},
                                                        {"saturate_cast", call_saturate_cast},
                                                        {"inclusive_scan", call_scan<false>},
                                                        {"exclusive_scan", call_scan<true>},
                                                        {"copy_if", call_copy_if},
                                                        {"nonzero", call_nonzero}}};

lanefold_expr build(const Call& call) {
  if (const std::optional<Op> op = find_op(call.name)) {
    call.takes_options({});
    return lanefold_expr(expression(*op, call.operands));
  }
  if (const std::optional<Stat> stat = find_stat(call.name))
    return lanefold_expr(statistic(*stat, call));
  for (const OtherFunction& function : other_functions) {
    if (call.name == function.name) return function.build(call);
  }
  refuse("there is no function", '"' + std::string(call.name) + '"');
}

}  // namespace

const char* lanefold_function_name(size_t index) {
  if (index < all_ops.size()) return name(all_ops[index]).data();
  index -= all_ops.size();
  if (index < all_stats.size()) return name(all_stats[index]).data();
  index -= all_stats.size();
  return index < other_functions.size() ? other_functions[index].name : nullptr;
}

lanefold_status lanefold_call(const char* name, size_t count, lanefold_expr* const* operands,
                              const lanefold_options* options, lanefold_expr** out) {
  for (size_t i = 0; operands != nullptr && i < count; ++i) {
    if (out == operands + i)
      return guarded(__func__, [] { refuse("out", "is among the operands"); });
  }
  return created(__func__, out, [&] {
    Call call{present(name, "name"), {}, options_from(options)};
    for (const lanefold_expr* operand : list(operands, count, "operands"))
      call.operands.push_back(operand_from(operand, "an operand"));
    return build(call);
  });
}
