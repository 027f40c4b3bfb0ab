// lanefold::io for _load.py. It is apart from `_core`, so that only `load` brings in the codecs.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "../src/interpreter.hpp"
#include "lanefold/io.hpp"

namespace lanefold::python {
namespace {

using Path = std::filesystem::path;
using Lengths = std::vector<std::int64_t>;
using TypeName = std::optional<std::string_view>;

std::optional<DType> opaque_type(TypeName given) { return find_dtype(given.value_or("")); }
Lengths lengths_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

nb::object part_of(const io::Reader& file, const Lengths& start, const Lengths& extent) {
  const AnyArray part = without_gil([&] { return file.read(Dims(start), Shape(extent)); });
  return nb::capsule(new AnyArray(part), "lanefold.AnyArray",
                     [](void* array) noexcept { delete static_cast<AnyArray*>(array); });
}

nb::list entries_of(const io::Archive& archive) {
  nb::list all;
  for (const ArrayEntry& entry : archive.entries()) {
    all.append(nb::make_tuple(nb::bytes(entry.name.data(), entry.name.size()),
                              static_cast<int>(entry.kind), name(entry.dtype),
                              lengths_of(entry.shape), std::string_view(entry.reason)));
  }
  return all;
}

void bind_files(nb::module_& module) {
  nb::class_<io::Reader>(module, "Reader")
      .def_prop_ro("dtype", [](const io::Reader& file) { return name(file.dtype()); })
      .def_prop_ro("shape", [](const io::Reader& file) { return lengths_of(file.shape()); })
      .def_prop_ro("chunks",
                   [](const io::Reader& file) {
                     return lengths_of(file.is_column_major() ? file.shape() : file.chunk_shape());
                   })
      .def("read", part_of);
  nb::class_<io::Archive>(module, "Archive")
      .def("entries", entries_of)
      .def("open", [](const io::Archive& archive, const nb::bytes& name) {
        const std::string_view wanted(name.c_str(), name.size());
        return without_gil([&] { return archive.open(wanted); });
      });
  module.def(
      "open",
      [](const Path& path, TypeName opaque) -> nb::object {
        if (without_gil([&] { return io::is_archive(path); }))
          return nb::cast(without_gil([&] { return io::Archive(path, opaque_type(opaque)); }));
        return nb::cast(without_gil([&] { return io::Reader::open(path, opaque_type(opaque)); }));
      },
      nb::arg(), nb::arg().none());
}

}  // namespace
}  // namespace lanefold::python

NB_MODULE(_files, module) {  // NOLINT(performance-unnecessary-value-param)
  nanobind::set_leak_warnings(false);
  lanefold::python::bind_files(module);
}
