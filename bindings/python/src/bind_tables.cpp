// The engine's tables, which _tables.py fills.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "evaluation.hpp"
#include "lanefold/tables.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

/// A name that is not UTF-8 goes to and fro as a file's name does.
std::string bytes_of(nb::handle text) {
  const auto bytes = nb::borrow<nb::bytes>(
      checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

/// Each is (name, kind, dtype, shape, reason).
std::vector<ArrayEntry> entries_of(const nb::list& given) {
  std::vector<ArrayEntry> entries;
  entries.reserve(given.size());
  for (const nb::handle each : given) {
    const auto field = [each](int place) { return nb::object(each[place]); };
    ArrayEntry& entry = entries.emplace_back(ArrayEntry{bytes_of(field(0))});
    entry.kind = static_cast<ArrayEntry::Kind>(nb::cast<int>(field(1)));
    entry.reason = bytes_of(field(4));
    if (entry.kind != ArrayEntry::Kind::array) continue;
    entry.dtype = to_dtype(field(2));
    entry.shape = to_dims(field(3));
  }
  return entries;
}

tables::Rules rules_of(const nb::dict& given) {
  tables::Rules rules;
  const auto take = [&]<class T>(T& field, const char* key) {
    if (given.contains(key)) field = nb::cast<T>(given[key]);
  };
  take(rules.include, "include");
  take(rules.exclude, "exclude");
  take(rules.rename, "rename");
  take(rules.atol, "atol");
  take(rules.rtol, "rtol");
  take(rules.quantiles, "quantiles");
  return rules;
}

nb::object from_cell(const tables::Cell& cell) {
  if (const auto* number = std::get_if<Number>(&cell)) return from_number(*number);
  if (const auto* dims = std::get_if<Dims>(&cell)) return from_dims(*dims);
  const auto* text = std::get_if<std::string>(&cell);
  if (text == nullptr) return nb::none();
  return checked(PyUnicode_DecodeUTF8(text->data(), std::ssize(*text), "surrogateescape"));
}

/// Rows share their keys, which are made from the first.
nb::dict from_cells(const tables::Cells& cells, std::vector<nb::str>& keys) {
  const nb::dict row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i == keys.size()) keys.emplace_back(cells[i].first.data(), cells[i].first.size());
    row[keys[i]] = from_cell(cells[i].second);
  }
  return row;
}

template <class Table>
struct Filling {
  using Row = typename Table::Row;
  static constexpr bool compares = std::is_same_v<Table, tables::ComparisonTable>;

  Filling(const nb::list& first, const nb::list& second, const nb::dict& rules)
      : entries{entries_of(first), entries_of(second)}, table(started(rules_of(rules))) {}

  [[nodiscard]] Table started(const tables::Rules& rules) const {
    if constexpr (compares) {
      return {entries[0], entries[1], rules};
    } else {
      return {entries[0], rules};
    }
  }

  /// For each row that is to be measured: its place, and those of its entries.
  nb::list pending() {
    nb::list all;
    for (std::size_t i = 0; i < table.rows().size(); ++i) {
      const Row& row = table.rows()[i];
      if constexpr (compares) {
        if (row.is_pair())
          all.append(nb::make_tuple(i, row.want - entries[0].data(), row.got - entries[1].data()));
      } else if (row.is_array()) {
        all.append(nb::make_tuple(i, row.entry - entries[0].data()));
      }
    }
    return all;
  }

  /// Takes the row's next elements in row-major order, which start at the flat index `first`.
  void add(std::size_t place, const nb::list& blocks, Operand mask, std::int64_t first,
           const HeldStream* stream) {
    Sources sources;
    std::vector<AnyArray> arrays;
    for (const nb::handle block : blocks) {
      const PyArray array = to_array("a table", block);
      sources += array.sources;
      arrays.push_back(array.array());
    }
    std::optional<AnyExpr> keep;
    if (!mask.is_none()) {
      const PyExpr given = to_operand("a table", mask);
      sources += given.sources;
      keep = given.value;
    }
    [[maybe_unused]] const Row& row = table.rows()[place];
    evaluate(sources, stream, Work::finished, [&] {
      const Stream& on = stream != nullptr ? stream->stream : default_stream(arrays[0].device());
      if constexpr (compares) {
        parts.push_back(tables::measure(on, arrays[0], arrays[1], row.atol, row.rtol, keep));
      } else {
        parts.push_back(tables::measure(on, arrays[0], keep));
      }
    });
    release_finished();
    parts.back() = tables::placed(parts.back(), [first](std::int64_t i) { return first + i; });
  }

  void close(std::size_t place, const nb::list& quantiles) {
    Row& row = table.rows()[place];
    row.measured = tables::joined(std::exchange(parts, {}));
    for (const nb::handle each : quantiles) row.quantiles.push_back(to_number("a table", each));
  }

  /// The rows, the totals, the whole text, and that of the first few rows.
  nb::tuple finish(std::size_t few) {
    table.finish();
    nb::list rows;
    std::vector<nb::str> keys;
    for (const Row& row : table.rows()) rows.append(from_cells(table.cells(row), keys));
    keys.clear();
    return nb::make_tuple(rows, from_cells(table.totals(), keys), table.text(), table.text(few));
  }

  std::array<std::vector<ArrayEntry>, 2> entries;
  Table table;
  std::vector<decltype(Row::measured)> parts;
};

template <class Table>
void bind_table(nb::module_& module, const char* name) {
  using Self = Filling<Table>;
  nb::class_<Self>(module, name)
      .def(nb::init<const nb::list&, const nb::list&, const nb::dict&>(),
           nb::sig("def __init__(self, first: list[typing.Any], second: list[typing.Any], "
                   "rules: dict[str, typing.Any], /) -> None"))
      .def("pending", &Self::pending, nb::sig("def pending(self) -> list[tuple[int, ...]]"))
      .def("add", &Self::add, "place"_a, "blocks"_a, "mask"_a.none(), "first"_a, "stream"_a.none())
      .def("close", &Self::close)
      .def("finish", &Self::finish,
           nb::sig("def finish(self, few: int, /) -> tuple[typing.Any, ...]"));
}

}  // namespace

void bind_tables(nb::module_& module) {
  bind_table<tables::ComparisonTable>(module, "_Comparing");
  bind_table<tables::DescriptionTable>(module, "_Describing");
  module.def("_errors", [](const PyExpr& want, const PyExpr& got) {
    PyExpr errors{tables::errors(want.value, got.value), want.sources};
    errors.sources += got.sources;
    return errors;
  });
  // The module that reads files is apart from this one, and hands its arrays over in capsules.
  module.def("_adopt", [](Anything capsule) {
    const void* array = PyCapsule_GetPointer(capsule.object.ptr(), "lanefold.AnyArray");
    if (array == nullptr) throw nb::python_error();
    return PyArray::fresh(*static_cast<const AnyArray*>(array));
  });
}

}  // namespace lanefold::python
