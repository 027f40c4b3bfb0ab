#include "tensors.hpp"

#include <unordered_map>
#include <vector>

#include "bindings.hpp"
#include "evaluation.hpp"
#include "foreign.hpp"
#include "lanefold/verbs.hpp"
#include "plans.hpp"
#include "results.hpp"
#include "selections.hpp"

namespace lanefold::python {
namespace {

using namespace nb::literals;

Import is_plain_class{"lanefold._torch", "is_plain_class"};
Import new_tensor{"lanefold._torch", "new_tensor"};
Import strided{"torch", "strided"};

/// `find(key)`, once for each object. The keys are few, and are kept alive.
template <class Find>
auto remembered(nb::handle key, const Find& find) {
  static auto& known = *new std::unordered_map<PyObject*, decltype(find(key))>;
  if (const auto found = known.find(key.ptr()); found != known.end()) return found->second;
  const auto value = find(key);
  return known.emplace(key.inc_ref().ptr(), value).first->second;
}

bool is_plain(nb::handle object) {
  // Tensors' classes have a metaclass, which those of most other arrays lack.
  if (PyType_CheckExact(object.type().ptr())) return false;
  return remembered(object.type(),
                    [](nb::handle type) { return nb::cast<bool>(is_plain_class(type)); });
}

Dims dims_of(const nb::object& tuple) {
  Dims dims;
  for (const nb::handle length : nb::borrow<nb::tuple>(tuple))
    dims.push_back(nb::cast<std::int64_t>(length));
  return dims;
}

/// New tensors on one device. They are used only on the stream that they were made for, which is
/// PyTorch's current one, so they need no `Source`.
class NewTensors {
 public:
  explicit NewTensors(const Device& device) : device_(device) {
    if (device.kind() == "opencl")
      raise(PyExc_ValueError, "to_torch: PyTorch has no tensors on " + device.name());
    release_finished();
  }

  AnyArray add(const AnyExpr& like) {
    static const TensorMember data_ptr("data_ptr");
    const nb::object tensor = new_tensor(from_dims(like.shape()), static_cast<int>(like.dtype()),
                                         device_ == Device() ? -1 : device_.index());
    tensors_.append(tensor);
    void* data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(data_ptr.call(tensor)));
    return AnyArray::borrow(data, like.dtype(), like.shape(), {}, device_);
  }

  /// Gives the tensors, once `fill(stream)` has queued their values.
  template <class Fill>
  nb::tuple filled(const Sources& read, const Fill& fill) const {
    std::vector<HeldStream> current;
    if (device_ != Device()) add_current_streams(torch_library, device_, current);
    const HeldStream* held = current.empty() ? nullptr : current.data();
    evaluate(read, held, Work::queued,
             [&] { fill(held != nullptr ? held->stream : default_stream(device_)); });
    return nb::tuple(tensors_);
  }

 private:
  Device device_;
  nb::list tensors_;
};

nb::object to_torch(const nb::args& given) {
  const auto results = gather_results("to_torch", given);
  Device device;
  for (const AnyExpr& result : results.value) {
    if (result.device() != Device()) device = result.device();
  }
  NewTensors tensors(device);
  std::vector<Assignment> assignments;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (instance<PySelection>(given[i]) != nullptr) refuse_operand("to_torch", given[i]);
    assignments.emplace_back(tensors.add(results.value[i]), results.value[i]);
  }
  const nb::tuple all = tensors.filled(
      results.sources, [&](const Stream& stream) { detail::run(&stream, assignments); });
  return given.size() == 1 ? nb::object(all[0]) : nb::object(all);
}

/// Runs a plan into new tensors in place of its `outputs`. Each of `inputs` is a place in `arrays`,
/// and the plan's array that this replaces.
nb::tuple plan_to_torch(const PyPlan& plan, const nb::list& inputs, const nb::list& outputs,
                        const nb::list& arrays) {
  NewTensors tensors(plan.value.device());
  std::vector<Binding> bindings;
  Sources read;
  for (const nb::handle input : inputs) {
    const auto& given = nb::cast<const PyArray&>(arrays[nb::cast<std::size_t>(input[0])]);
    bindings.push_back(lanefold::bind(nb::cast<const PyArray&>(input[1]).array(), given.array()));
    read += given.sources;
  }
  for (const nb::handle output : outputs) {
    const AnyArray planned = nb::cast<const PyArray&>(output).array();
    bindings.push_back(lanefold::bind(planned, tensors.add(planned)));
  }
  return tensors.filled(read, [&](const Stream& stream) { plan.value.run(stream, bindings); });
}

}  // namespace

std::optional<PyArray> import_plain_tensor(nb::handle object) {
  static const TensorMember layout("layout");
  static const TensorMember is_cuda("is_cuda");
  static const TensorMember is_cpu("is_cpu");
  static const TensorMember is_neg("is_neg");
  static const TensorMember is_conj("is_conj");
  static const TensorMember dtype("dtype");
  static const TensorMember shape("shape");
  static const TensorMember stride("stride");
  static const TensorMember get_device("get_device");
  if (!is_plain(object) || !layout.of(object).is(*strided)) return std::nullopt;
  const bool on_gpu = is_cuda.of(object).is(Py_True);
  if (!(on_gpu || is_cpu.of(object).is(Py_True)) || is_neg.call(object).is(Py_True))
    return std::nullopt;
  const DType type = remembered(dtype.of(object), [](nb::handle own) { return to_dtype(own); });
  if (detail::is_pair(type) && is_conj.call(object).is(Py_True)) return std::nullopt;

  release_finished();
  const std::shared_ptr<const TensorLoan> loan(new TensorLoan(object), DeleteWithGil{});
  return borrow_foreign(
      {.data = loan->first_element(),
       .type = type,
       .shape = dims_of(shape.of(object)),
       .strides = in_bytes(dims_of(stride.call(object)), type),
       .device = on_gpu ? cuda_device(nb::cast<int>(get_device.call(object))) : Device(),
       .owner = loan,
       .writable = true,
       .library = torch_library,
       .tensor = loan});
}

void bind_tensors(nb::module_& module) {
  module.def("_plan_to_torch", plan_to_torch);
  module.def(
      "to_torch", to_torch, "results"_a,
      nb::sig("def to_torch(*results: lanefold._types.Operand) -> typing.Any"),
      "Evaluates the results together into new PyTorch tensors, on PyTorch's current stream\n"
      "and without waiting for a GPU. One comes back bare, several as a tuple. Autograd does\n"
      "not follow them.");
}

}  // namespace lanefold::python
