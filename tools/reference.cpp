// Prints docs/reference.md from the registry and the tables of types and report fields.
//
// Usage: lanefold_reference FOLDER, where FOLDER has what lanefold_worst_errors
// printed on each back end. scripts/update-reference runs it.
#include <algorithm>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "lanefold/registry.hpp"

namespace lanefold {
namespace {

using detail::OperandType;
using detail::OpRule;
using Cells = std::vector<std::string>;
using Rule = std::function<std::optional<DType>(DType)>;

std::string code(std::string_view text) { return "`" + std::string(text) + "`"; }

void row(const Cells& cells) {
  for (const std::string& cell : cells) {
    std::cout << "| ";
    for (const char c : cell) std::cout << (c == '|' || c == '*' ? "\\" : "") << c;
    std::cout << ' ';
  }
  std::cout << "|\n";
}

void table(std::string_view title, std::string_view introduction, const Cells& header) {
  std::cout << "\n## " << title << "\n\n" << introduction << "\n\n";
  row(header);
  row(Cells(header.size(), "---"));
}

std::string short_name(DType type) {
  const std::string_view full = name(type);
  if (detail::is_float8(type)) return std::string(full.substr(full.find('_') + 1, 4));
  const std::size_t digits = std::min(full.find_first_of("1368"), full.size());
  const std::map<std::string_view, std::string> stems{
      {"bool", "bool"}, {"int", "i"},     {"uint", "u"}, {"float", "f"},
      {"bfloat", "bf"}, {"complex", "c"}, {"cint", "ci"}};
  return stems.at(full.substr(0, digits)) + std::string(full.substr(digits));
}

Cells results(const std::string& first, const Rule& rule) {
  Cells cells{first};
  for (const DType type : all_dtypes) cells.push_back(rule(type) ? short_name(*rule(type)) : "");
  return cells;
}

Cells type_header() {
  return results("", [](DType type) { return type; });
}

/// One row for each set of names that give the same types.
void grouped(const std::vector<std::pair<std::string, Rule>>& rules) {
  std::vector<std::pair<std::string, Cells>> groups;
  for (const auto& [names, rule] : rules) {
    const Cells types = results("", rule);
    auto group = groups.begin();
    while (group != groups.end() && group->second != types) ++group;
    if (group == groups.end()) {
      groups.emplace_back(names, types);
    } else {
      group->first += " " + names;
    }
  }
  for (auto& [names, cells] : groups) {
    cells.front() = names;
    row(cells);
  }
}

const registry::Function& function_named(std::string_view name) {
  return *registry::find_function(registry::Dialect::c, name);
}

/// The name and the parameters that may be passed by place.
std::string call(std::string_view name) {
  const std::string whole = registry::signature(function_named(name));
  return code(whole.substr(0, std::min(whole.find(", *"), whole.size() - 1)) + ")");
}

/// The rows after the header, by their first `key_columns` fields.
std::map<Cells, Cells> read_table(const std::string& path, std::ptrdiff_t key_columns) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) throw std::runtime_error("cannot read " + path);
  std::map<Cells, Cells> rows;
  while (std::getline(file, line)) {
    Cells fields;
    std::istringstream stream(line);
    for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
    rows[{fields.begin(), fields.begin() + key_columns}] = {fields.begin() + key_columns,
                                                            fields.end()};
  }
  return rows;
}

void print_operations() {
  table("Element-wise operations",
        "Operands broadcast as in NumPy. If one is an array or an expression, the others may be "
        "plain numbers.",
        {"Function", "Gives"});
  std::vector<std::pair<std::string, Rule>> rules;
  bool math_listed = false;
  for (const Op op : all_ops) {
    const Rule rule = [op](DType type) {
      if (detail::is_float8(type))
        type = detail::common_type(op, std::array<detail::OperandType, 2>{{{type}, {type}}});
      return detail::result_type(op, type);
    };
    if (detail::info(op).rule != OpRule::math) {
      row({call(name(op)), std::string(summary(op))});
    }
    if (detail::info(op).rule != OpRule::math || detail::exact_type(op, DType::int8) ||
        detail::takes_complex(op)) {
      rules.emplace_back(code(name(op)), rule);
    } else if (!std::exchange(math_listed, true)) {
      rules.emplace_back("other math functions", rule);
    }
  }
  table("Result types of operations",
        "Find the operation's row, and the column of its operands' [promoted "
        "type](#promotion).\nAn empty cell means that the operation refuses that type. In the "
        "short names, `i`, `u`, `f`, `bf`,\n`c` and `ci` stand for int, uint, float, bfloat, "
        "complex and cint, and `e4m3` and `e5m2` are float8.\n\nFor `pow`, use the column of the "
        "base. Its row applies if the exponent is unsigned, or is a plain\ninteger of 0 or more. "
        "Other powers of integers are floats, as for the other math functions.",
        type_header());
  grouped(rules);
}

void print_math(const std::string& folder) {
  const Cells backends{"baseline", "avx2", "avx512", "cuda"};
  Cells header{"Function", "Gives", "Bound"};
  header.insert(header.end(), backends.begin(), backends.end());
  table("Math functions",
        "An entry of 2 / 1 means that a float32 result is at most 2 representable values (ulps) "
        "from the\ncorrectly rounded one, and a float64 result at most 1. 16-bit floats are "
        "computed in float32.\n\nThe tests enforce the column Bound. The other columns give the "
        "worst errors that were measured on\neach CPU instruction set and on an H100, for "
        "`tests/data/math/reference.tsv` and for random\narguments that were checked against MPFR. "
        "They leave out the Bessel functions of large arguments,\nand `lgamma` between -10 and -2, "
        "where the tests bound the absolute error instead.",
        header);
  std::vector<std::map<Cells, Cells>> measured;
  for (const std::string& backend : backends) {
    measured.push_back(read_table((folder + "/").append(backend).append(".tsv"), 2));
  }
  for (const Op op : all_ops) {
    if (detail::info(op).rule != OpRule::math) continue;
    Cells cells{call(name(op)), std::string(summary(op))};
    const auto add = [&](const std::map<Cells, Cells>& rows, std::size_t field) {
      const auto of = [&](const char* type) {
        return rows.at({std::string(name(op)), type}).at(field);
      };
      cells.push_back(of("float32") + " / " + of("float64"));
    };
    add(measured.front(), 1);
    for (const auto& rows : measured) add(rows, 0);
    row(cells);
  }
}

void print_statistics() {
  const auto is_common = [](detail::Option option) {
    return std::ranges::all_of(all_stats, [option](Stat stat) { return takes(stat, option); });
  };
  const auto options_that = [](const auto& holds) {
    std::string names;
    for (const detail::Option option : detail::all_options) {
      if (holds(option)) names += (names.empty() ? "" : ", ") + code(info(option).name);
    }
    return names;
  };
  table("Statistics",
        "Every statistic takes these [options](#options-of-statistics): " +
            options_that(is_common) + ".",
        {"Function", "Gives", "Also takes"});
  std::vector<std::pair<std::string, Rule>> rules;
  for (const Stat stat : all_stats) {
    row({call(name(stat)), std::string(summary(stat)), options_that([&](detail::Option option) {
           return takes(stat, option) && !is_common(option);
         })});
    rules.emplace_back(code(name(stat)), [stat](DType type) {
      return detail::result_type(stat, std::array{OperandType{type}});
    });
  }
  table("Options of statistics",
        "Options are keywords in Python and on the command line, and fields of `lanefold_options` "
        "in C.\nIn C++, write them as in `sum<double>(x, axis(0), keepdims)`, as the "
        "[guide](guide.md#statistics) shows.",
        {"Option", "Default", "Meaning"});
  for (const detail::Option option : detail::all_options) {
    const auto taker =
        std::ranges::find_if(all_stats, [=](Stat stat) { return takes(stat, option); });
    if (taker == all_stats.end()) continue;
    const auto& parameter = *find_parameter(function_named(name(*taker)), info(option).name);
    row({code(parameter.name), code(parameter.fallback), registry::explanation(parameter)});
  }
  table("Result types of statistics",
        "A statistic gives these types unless you pass `dtype`. Use the column of its operands' "
        "promoted type.",
        type_header());
  grouped(rules);
}

void print_other_functions() {
  std::cout << "\n## Other functions\n\nThe calls are written as in Python. In C++, `reshape`, "
               "`transpose` and `broadcast_to` are member\nfunctions, and `flatnonzero` is called "
               "`nonzero`.\n";
  for (const registry::Function& function : registry::functions(registry::Dialect::c)) {
    if (function.op || function.stat) continue;
    std::cout << "\n### " << function.name << "\n\n"
              << code(registry::signature(function)) << "\n\n"
              << function.summary << '.' << (function.details.empty() ? "" : "\n")
              << function.details << '\n';
    const auto& numpys = *registry::find_function(registry::Dialect::numpy, function.name);
    if (!numpys.restriction.empty())
      std::cout << "In Python and the command line, " << numpys.restriction << ".\n";
    const char* gap = "\n";
    for (const registry::Parameter& parameter : function.parameters) {
      if (parameter.summary.empty()) continue;
      std::cout << std::exchange(gap, "") << "- " << code(parameter.name)
                << (parameter.option ? " (option): " : ": ") << registry::explanation(parameter)
                << ".\n";
    }
  }
}

void print_reports() {
#define LANEFOLD_FIELD(name, type, summary) row({code(#name), summary});
  table("Fields of describe", "`describe` reports these fields for one array.",
        {"Field", "Meaning"});
#define LANEFOLD_DESCRIPTION LANEFOLD_FIELD
#include "lanefold/base/reports.def"
  table("Fields of compare",
        "`compare` reports these fields for two arrays of the same shape. `want` is the "
        "reference,\nand `got` is the array to check.",
        {"Field", "Meaning"});
#define LANEFOLD_COMPARISON LANEFOLD_FIELD
#include "lanefold/base/reports.def"
#undef LANEFOLD_FIELD
}

void print_promotion() {
  table("Promotion",
        "Two operands of different types are promoted to the type in this table. A plain "
        "number,\nsuch as the `2` in `2 * x`, takes the array's type if it can.",
        type_header());
  for (const DType type : all_dtypes)
    row(results(code(name(type)), [type](DType other) { return promote(type, other); }));
  for (const auto& [label, type] :
       {std::pair{"plain integer", DType::int64}, std::pair{"plain float", DType::float64},
        std::pair{"plain complex", DType::complex128}}) {
    row(results(label, [plain = OperandType{type, true}](DType other) {
      return promote(plain, OperandType{other}).type;
    }));
  }
}

}  // namespace
}  // namespace lanefold

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: lanefold_reference FOLDER");
  std::cout
      << "# Reference\n\nThis page lists every function. The names are the same in C++, C, Python "
         "and the command line,\nand [What results mean](semantics.md) has the rules that they "
         "share. `scripts/update-reference`\ngenerates this page from the library's tables.\n";
  lanefold::print_operations();
  lanefold::print_math(argv[1]);
  lanefold::print_statistics();
  lanefold::print_other_functions();
  lanefold::print_reports();
  lanefold::print_promotion();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
