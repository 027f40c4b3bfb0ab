// The core's side of lanefold/mpi.py, which brings the collectives. Nothing here knows of MPI.
#include <nanobind/stl/string.h>

#include "accumulators.hpp"
#include "bindings.hpp"
#include "lanefold/mpi/ranks.hpp"
#include "options.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

/// Passes each collective on to the method of that name. The core calls it without the GIL.
class PyRanks final : public detail::Ranks {
 public:
  explicit PyRanks(nb::handle object)
      : Ranks(nb::cast<int>(object.attr("rank")), nb::cast<int>(object.attr("size"))),
        object_(object) {}

  void maximum(Words words) override { call("maximum", words); }
  void broadcast(Words words, int root) override { call("broadcast", words, root); }
  void reduce(Words own, Words all) override { call("reduce", own, all); }
  void exclusive_scan(Words own, Words before) override { call("exclusive_scan", own, before); }

 private:
  static int argument(int value) { return value; }
  static nb::object argument(Words words) {
    return checked(PyMemoryView_FromMemory(reinterpret_cast<char*>(words.data()),
                                           static_cast<Py_ssize_t>(words.size_bytes()),
                                           PyBUF_WRITE));
  }

  template <class... Arguments>
  void call(const char* method, Arguments... arguments) {
    const TakenGil taken;
    call_python(nb::getattr(object_, method), argument(arguments)...);
  }

  nb::handle object_;
};

/// The memory of an object that outlives the use of it.
void* address_of(nb::handle buffer) {
  Py_buffer view{};
  if (PyObject_GetBuffer(buffer.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
  void* address = view.buf;
  PyBuffer_Release(&view);
  return address;
}

void join_messages(nb::handle earlier, nb::handle later) {
  without_gil([first = address_of(earlier), second = address_of(later)] {
    detail::join_messages(first, second);
  });
}

PyAccumulator* merge_over(nb::handle object, PyAccumulator& own) {
  PyRanks ranks(object);
  const Accumulator seen = own.snapshot();
  return new PyAccumulator(without_gil([&] { return detail::merge_over(ranks, seen); }));
}

nb::tuple offset_over(nb::handle object, Operand x, const ScanOptions& options,
                      const HeldStream* stream) {
  PyRanks ranks(object);
  const PyExpr operand = to_operand("offset", x);
  nb::list both;
  std::optional<std::array<AnyArray, 2>> arrays;
  evaluate(operand.sources, stream, Work::finished,
           [&] { arrays = detail::offset_over(ranks, stream_of(stream), operand.value, options); });
  for (const AnyArray& array : *arrays) both.append(PyArray::fresh(array));
  return nb::tuple(both);
}

void fail_over(nb::handle object, const std::string& reason, bool is_out_of_memory) {
  PyRanks ranks(object);
  const ErrorCode code = is_out_of_memory ? ErrorCode::out_of_memory : ErrorCode::invalid_argument;
  without_gil([&] { detail::fail_over(ranks, Error(code, reason)); });
}

}  // namespace

void bind_ranks(nb::module_& module) {
  module.def("_join_messages", join_messages);
  module.def("_merge_over", merge_over, nb::rv_policy::take_ownership);
  module.def(
      "_offset_over",
      [home = nb::handle(module)](nb::handle ranks, Operand x, Anything axis, Anything op,
                                  DTypeLike dtype, const HeldStream* stream) {
        PyOptions options;
        options.set(home, registry::Option::axis, axis);
        options.set(home, registry::Option::op, op);
        options.set(home, registry::Option::dtype, dtype);
        return offset_over(ranks, x, registry::scan_options(options.value), stream);
      },
      "ranks"_a, "x"_a.none(), "axis"_a.none(), "op"_a.none(), "dtype"_a.none(), "stream"_a.none());
  module.def("_fail_over", fail_over);
}

}  // namespace lanefold::python
