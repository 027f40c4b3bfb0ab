#include "npp/recorded.hpp"

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace lanefold::npp {
namespace {

using nlohmann::json;

std::vector<std::string> split(std::istream&& text, char separator) {
  std::vector<std::string> pieces;
  for (std::string piece; std::getline(text, piece, separator);) pieces.push_back(piece);
  return pieces;
}

std::vector<std::string> lines_of(const std::string& file) {
  const char* folder = std::getenv("LANEFOLD_TEST_DATA");
  const std::string path = (folder != nullptr ? folder : LANEFOLD_TEST_DATA) + ("/npp/" + file);
  std::vector<std::string> lines = split(std::ifstream(path), '\n');
  if (lines.empty()) throw std::runtime_error("cannot read " + path);
  return lines;
}

Real number(const json& value) {
  if (value.is_string()) return std::stold(value.get<std::string>());
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  return value.get<double>();
}

std::vector<Real> numbers(const json& list) {
  std::vector<Real> all;
  if (!list.is_array()) return all;
  for (const json& value : list) all.push_back(number(value));
  return all;
}

Bytes signal(DType type, std::size_t n, const json& source) {
  if (source.is_array()) {
    Bytes listed(n * itemsize(type));
    for (std::size_t k = 0; k < source.size(); ++k) store(type, listed, k, number(source[k]));
    return listed;
  }
  Bytes made = generate(type, n, source.at("state"), number(source.at("lo")),
                        number(source.at("hi")), source.value("shift", 0));
  for (const json& change : source.value("set", json::array()))
    store(type, made, change.at(0), number(change.at(1)));
  return made;
}

}  // namespace

std::vector<std::map<std::string, std::string>> recorded_functions() {
  const std::vector<std::string> lines = lines_of("functions.tsv");
  const std::vector<std::string> columns = split(std::istringstream(lines[0]), '\t');
  std::vector<std::map<std::string, std::string>> rows(lines.size() - 1);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::vector<std::string> cells = split(std::istringstream(lines[row + 1]), '\t');
    for (std::size_t i = 0; i < columns.size(); ++i) rows[row][columns[i]] = cells.at(i);
  }
  return rows;
}

void for_each_recorded_case(const Symbol& symbol, const std::function<void(const Case&)>& visitor) {
  static const std::vector<std::string> lines = lines_of("cases.jsonl");
  const std::string quoted = '"' + std::string(symbol.name) + '"';
  for (std::size_t line = 0; line < lines.size(); ++line) {
    if (lines[line].find(quoted) == std::string::npos) continue;
    const json row = json::parse(lines[line]);
    Case each;
    each.status = row.at("status");
    if (each.status == 0 && (row.at("exact").is_null() || row.contains("optional"))) continue;
    each.symbol = &symbol;
    each.label = "line " + std::to_string(line + 1) + ", " + row.at("tag").get<std::string>();
    each.n = row.at("n");
    each.a = signal(symbol.a, each.n, row.at("a"));
    if (row.contains("b")) each.b = signal(symbol.b, each.n, row.at("b"));
    const json params = row.value("params", json::object());
    each.scale = params.value("scale", 0);
    each.mode = params.value("mode", 0);
    each.lower = params.value("lower", 0);
    each.upper = params.value("upper", 0);
    each.null = row.value("null", "");
    if (each.null == "b_inout") each.null = "out";
    if (each.null == "buf") each.null = "buffer";
    each.exact = numbers(row.at("exact"));
    each.tolerance = numbers(row.at("tol"));
    visitor(each);
  }
}

}  // namespace lanefold::npp
