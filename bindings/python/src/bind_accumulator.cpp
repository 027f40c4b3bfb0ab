#include "accumulators.hpp"
#include "bindings.hpp"
#include "results.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

Import new_object{"copyreg", "__newobj__"};
Import seal{"lanefold._pickles", "seal"};
Import unseal{"lanefold._pickles", "unseal"};

/// A list would become an array, for which each of its statistics would be evaluated.
void refuse_container(nb::handle given) {
  const bool is_dict = PyDict_Check(given.ptr());
  if (!is_dict && !PyList_Check(given.ptr()) && !PyTuple_Check(given.ptr())) return;
  raise(PyExc_TypeError, "update takes each statistic as an argument, not a " + class_name(given) +
                             "; write update(*statistics" + (is_dict ? ".values()" : "") +
                             "), where each is like lanefold.mean(block)");
}

PyExpr to_block(std::string_view caller, nb::handle given) {
  if (PyDict_Check(given.ptr()))
    raise(PyExc_TypeError,
          std::string(caller) + " takes no dict; keep an Accumulator for each of its arrays");
  return to_operand(caller, given);
}

void update(PyAccumulator& self, const nb::args& given, const HeldStream* stream) {
  for (const nb::handle each : given) refuse_container(each);
  const auto results = gather_results("update", given);
  self.apply(results.sources, stream,
             [&](Accumulator& own, const auto&... on) { own.update(on..., results.value); });
}

void update_description(PyAccumulator& self, Operand block, const HeldStream* stream) {
  const PyExpr x = to_block("update_description", block);
  self.apply(x.sources, stream,
             [&](Accumulator& own, const auto&... on) { own.update_description(on..., x.value); });
}

void update_comparison(PyAccumulator& self, Operand want, Operand got, double atol, double rtol,
                       const HeldStream* stream) {
  const PyExpr a = to_block("update_comparison", want);
  const PyExpr b = to_block("update_comparison", got);
  Sources sources = a.sources;
  sources += b.sources;
  self.apply(sources, stream, [&](Accumulator& own, const auto&... on) {
    own.update_comparison(on..., a.value, b.value, atol, rtol);
  });
}

void merge(PyAccumulator& self, PyAccumulator& later, const HeldStream* stream) {
  const Accumulator other = later.snapshot();
  self.apply({}, stream, [&](Accumulator& own, const auto&... on) { own.merge(on..., other); });
}

nb::tuple results(PyAccumulator& self) {
  nb::list all;
  for (const AnyExpr& result : self.snapshot().results()) all.append(PyExpr{result});
  return nb::tuple(all);
}

template <auto Finish>
nb::object report(PyAccumulator& self) {
  const Accumulator seen = self.snapshot();
  return from_report(without_gil([&seen] { return (seen.*Finish)(); }));
}

nb::tuple reduce(PyAccumulator& self) {
  const Accumulator seen = self.snapshot();
  const std::vector<std::byte> bytes = without_gil([&seen] { return detail::stored_form(seen); });
  return nb::make_tuple(*new_object, nb::make_tuple(nb::type<PyAccumulator>()),
                        seal(nb::bytes(bytes.data(), bytes.size())));
}

void set_state(PyAccumulator* self, Anything state) {
  const nb::bytes bytes(unseal(state.object, "Accumulator"));
  new (self) PyAccumulator(
      detail::from_stored_form({static_cast<const std::byte*>(bytes.data()), bytes.size()}));
}

}  // namespace

PyAccumulator::Turn::Turn(PyAccumulator& of) {
  // The thread that held the lock during a fork is not in the child.
  if (!of.lock_ || of.lock_->process != getpid()) of.lock_ = std::make_shared<Lock>();
  lock_ = of.lock_;
  if (lock_->holder == std::this_thread::get_id())
    raise(PyExc_RuntimeError, "a signal's handler cannot change an accumulator during its update");
  for (bool mine = lock_->mutex.try_lock(); !mine;) {
    handle_signals();
    mine = without_gil([this] { return lock_->mutex.try_lock_for(std::chrono::milliseconds(50)); });
  }
  lock_->holder = std::this_thread::get_id();
}

PyAccumulator::Turn::~Turn() {
  lock_->holder = {};
  lock_->mutex.unlock();
}

void bind_accumulator(nb::module_& module) {
  nb::class_<PyAccumulator>(
      module, "Accumulator",
      "Statistics, or one report, of data that comes in blocks. Their states stay on the device.\n"
      "Each block's elements follow the earlier ones, so indices run on; along axes, they extend\n"
      "each line. An empty block adds nothing.")
      .def(nb::init<>())
      .def("__reduce__", reduce, nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"))
      .def("__setstate__", set_state)
      .def("update", update, "results"_a, "stream"_a = nb::none(),
           nb::sig("def update(self, *results: Expr, stream: Stream | None = None) -> None"),
           "Appends a block, read once. Each result is a statistic of the block, or arithmetic\n"
           "on statistics and numbers; every update must ask for the same ones.")
      .def("update_description", update_description, "block"_a, nb::kw_only(),
           "stream"_a = nb::none(), "Appends a block for the fields of `describe`.")
      .def("update_comparison", update_comparison, "want"_a, "got"_a, nb::kw_only(), "atol"_a = 0.0,
           "rtol"_a = 0.0, "stream"_a = nb::none(),
           "Appends a pair of blocks for the fields of `compare`.")
      .def("merge", merge, "later"_a, nb::kw_only(), "stream"_a = nb::none(),
           "Appends all the blocks that `later` has seen, on any device.")
      .def("results", results, nb::sig("def results(self) -> tuple[Expr, ...]"),
           "What `update` asked for, over the blocks so far, as expressions for any verb.")
      .def(
          "read",
          [](PyAccumulator& self) {
            return read_results(nb::borrow<nb::args>(results(self)), nullptr);
          },
          nb::sig("def read(self) -> typing.Any"),
          "Waits, and gives those results as `lanefold.read` does. Updates may go on.")
      .def("description", report<&Accumulator::description>,
           nb::sig("def description(self) -> Description"),
           "Waits, and gives the description of the blocks so far.")
      .def("comparison", report<&Accumulator::comparison>,
           nb::sig("def comparison(self) -> Comparison"),
           "Waits, and gives the comparison of the blocks so far.");
}

}  // namespace lanefold::python
