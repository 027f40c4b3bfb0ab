#include "backends/gpu/table_source.hpp"

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"

namespace lanefold::gpu {

using detail::join;

TableSource table_source(const detail::Pass& pass, const Geometry& geometry,
                         const Parameters& parameters, bool probes) {
  TableSource source;
  std::string list = "#define LF_EACH_TABLE(X)";
  for (std::size_t i = 0; i < pass.tables.size(); ++i) {
    const detail::Table& table = pass.tables[i];
    const detail::TableInfo& row = table_info(table.kind);
    const std::string name = join("t", i);
    const std::string run = join("&runs->", name);
    const std::string counters = join("counters + ", i * geometry.table_counters);
    const auto bits = [&](int value) {
      return to_bits(pass.body.code[value].type, join("v", value));
    };
    source.files += with_macros(
        {{"LF_FOLD(name)", name + "_##name"},
         {"LF_VARIANT", join(row.variant)},
         {"LF_TABLE_WORD", join(parameters.word_of_table(i))},
         {"LF_TARGET_WORD", join(parameters.word_of(pass.body.operands[table.target]))}},
        for_type(pass.body.code[table.value].type,
                 join(description(row.file), embedded("backends/gpu/kernels/table.h"))));
    source.runs += join("  ", name, "_run ", name, ";\n");
    source.begin += join("  ", name, "_start(", run, ", a, ", bits(table.parameters[0]), ", ",
                         bits(table.parameters[1]), ", ", counters, ");\n");
    const bool is_probed = probes && row.has_usual_form;
    if (is_probed)
      source.probe += join("  if (!", name, "_is_usual(", run, ".rule)) probe = (f32)LF_NAN;\n");
    source.element += join("  ", name, "_add(", run, ", v", table.value, ", ",
                           table.row < 0 ? "0" : join("v", table.row),
                           is_probed ? ", finite" : ", false", ");\n");
    source.end += join("  ", name, "_end(", run, ", a, ", counters, ");\n");
    list += join(" X(", name, ")");
  }
  if (!pass.tables.empty()) source.files += list + "\n";
  return source;
}

}  // namespace lanefold::gpu
