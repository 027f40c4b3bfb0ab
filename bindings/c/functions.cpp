// The registry's functions by name, and C's spelling of their options.
#include <algorithm>
#include <cstring>
#include <vector>

#include "boundary.hpp"
#include "lanefold/registry.hpp"

using namespace lanefold;
using namespace lanefold::c;

namespace {

namespace field = registry::field;
using registry::Option;

// A field that was added in padding would be read from callers that never set it.
static_assert(std::has_unique_object_representations_v<lanefold_options>);

/// The size in the first release, which no caller's can be below.
constexpr size_t least_options_size = offsetof(lanefold_options, ddof) + sizeof(int32_t);

/// The caller's options, whether its header is older or newer than the library.
lanefold_options in_this_version(const lanefold_options& given) {
  if (given.size < least_options_size || given.size > 4096)
    refuse("options.size", "must be sizeof(lanefold_options), not " + std::to_string(given.size));
  const size_t known = std::min(given.size, sizeof(lanefold_options));
  const auto* bytes = reinterpret_cast<const unsigned char*>(&given);
  if (std::any_of(bytes + known, bytes + given.size, [](unsigned char byte) { return byte != 0; }))
    refuse("options", "sets a field that this version of the library lacks");
  lanefold_options options{};
  std::memcpy(&options, bytes, known);
  return options;
}

const char* name_of(Option option) { return info(option).name.data(); }

// Each kind of option, from its fields in `lanefold_options`. Zero leaves an option out.

void set(field::flag& to, Option /*option*/, int64_t flag) { to = flag != 0; }

void set(field::integer& to, Option /*option*/, int32_t value) {
  if (value != 0) to = value;
}

void set(field::dtype& to, Option /*option*/, const char* dtype) {
  if (dtype != nullptr) to = dtype_from(dtype);
}

void set(field::expression& to, Option option, const lanefold_expr* expr) {
  if (expr != nullptr) to = operand_from(expr, name_of(option));
}

void set(field::dims& to, Option option, const int64_t* values, size_t count) {
  if (values != nullptr || count != 0) to = dims_from(values, count, name_of(option));
}

void set(field::word& to, Option option, const char* word) {
  if (word != nullptr) to = registry::word(option, word);
}

void set(field::operation& to, Option option, const char* word) {
  if (word != nullptr) to = find_op(registry::word(option, word));
}

void set(field::interval& to, Option /*option*/, const double* ends) {
  if (ends != nullptr) to = {ends[0], ends[1]};
}

void set(field::bins& to, Option /*option*/, int64_t bins, const double* edges, size_t count) {
  if (edges == nullptr && count == 0) {
    if (bins != 0) to = bins;
    return;
  }
  if (bins != 0) refuse("options", "sets both bins and edges");
  const std::span<const double> all = list(edges, count, "edges");
  to = std::vector(all.begin(), all.end());
}

void set(field::levels& to, Option option, const double* levels, size_t count) {
  if (count == 0) {
    if (levels != nullptr) to = *levels;
    return;
  }
  const std::span<const double> all = list(levels, count, name_of(option));
  to = std::vector(all.begin(), all.end());
}

void set(field::toggle& to, Option /*option*/, int32_t sign) {
  if (sign != 0) to = sign > 0;
}

#define LANEFOLD_FIELDS_flag(name) given.name
#define LANEFOLD_FIELDS_integer(name) given.name
#define LANEFOLD_FIELDS_dtype(name) given.name
#define LANEFOLD_FIELDS_expression(name) given.name
#define LANEFOLD_FIELDS_dims(name) given.name, given.name##_count
#define LANEFOLD_FIELDS_word(name) given.name
#define LANEFOLD_FIELDS_operation(name) given.name
#define LANEFOLD_FIELDS_interval(name) given.name
#define LANEFOLD_FIELDS_bins(name) given.name, given.edges, given.edges_count
#define LANEFOLD_FIELDS_levels(name) given.name, given.name##_count
#define LANEFOLD_FIELDS_toggle(name) given.name

registry::Options options_from(const lanefold_options* pointer) {
  registry::Options options;
  if (pointer == nullptr) return options;
  const lanefold_options given = in_this_version(*pointer);
#define LANEFOLD_OPTION(name, kind, fallback, summary) \
  set(options.name, Option::name, LANEFOLD_FIELDS_##kind(name));
#include "lanefold/base/options.def"
#undef LANEFOLD_OPTION
  return options;
}

void give(const registry::Result& result, std::span<lanefold_expr*> out) {
  const auto store = [out]<class T>(const T& value) {
    if constexpr (std::same_as<T, std::vector<AnyExpr>>) {
      give_all(value, out);
    } else {
      out[0] = std::make_unique<lanefold_expr>(value).release();
    }
  };
  std::visit(store, result);
}

const registry::Function& function_from(const char* name) {
  const auto* function = registry::find_function(registry::Dialect::c, present(name, "name"));
  if (function == nullptr) refuse("there is no function", '"' + std::string(name) + '"');
  return *function;
}

void call(const char* name, size_t count, lanefold_expr* const* operands,
          const lanefold_options* options, size_t out_count, lanefold_expr** out) {
  const std::span<lanefold_expr*> results = list(out, out_count, "out");
  for (size_t i = 0; operands != nullptr && i < count; ++i) {
    for (lanefold_expr* const& result : results) {
      if (&result == operands + i) refuse("out", "is among the operands");
    }
  }
  std::ranges::fill(results, nullptr);

  const registry::Function& function = function_from(name);
  const size_t given = std::max<size_t>(function.results.size(), 1);
  if (given != out_count) {
    refuse(name, "needs lanefold_call_many with an out_count of " + std::to_string(given) +
                     ", not " + std::to_string(out_count));
  }
  std::vector<AnyExpr> values;
  for (const lanefold_expr* operand : list(operands, count, "operands"))
    values.push_back(operand_from(operand, "an operand"));
  give(registry::call(function, values, options_from(options)), results);
}

}  // namespace

ScanOptions c::scan_options_from(const AnyExpr& x, const lanefold_options* options) {
  const registry::Options given = options_from(options);
  registry::call(function_from("exclusive_scan"), {&x, 1}, given);  // for its refusals
  return registry::scan_options(given);
}

const char* lanefold_function_name(size_t index) {
  const char* name = nullptr;
  guarded(__func__, [&] {
    const auto all = registry::functions(registry::Dialect::c);
    if (index < all.size()) name = all[index].name.data();
  });
  return name;
}

lanefold_status lanefold_call(const char* name, size_t count, lanefold_expr* const* operands,
                              const lanefold_options* options, lanefold_expr** out) {
  return guarded(__func__, [&] { call(name, count, operands, options, 1, out); });
}

lanefold_status lanefold_call_many(const char* name, size_t count, lanefold_expr* const* operands,
                                   const lanefold_options* options, size_t out_count,
                                   lanefold_expr** out) {
  return guarded(__func__, [&] { call(name, count, operands, options, out_count, out); });
}
